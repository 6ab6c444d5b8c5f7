//! Lets the process that hosts ddcore interrupt it, time it, or fork while it runs.
//!
//! A loop that can take over some milliseconds calls [`checkpoint`] for each chunk of its work, or
//! [`checkpoint_at`] for each small step. Both do nothing unless the host has set a [`watch`].
//!
//! ```
//! use ddcore_host::{Interrupted, checkpoint, watch};
//!
//! let outcome = std::panic::catch_unwind(|| watch(|| false, || loop { checkpoint() }));
//! assert!(outcome.is_err_and(|cause| cause.is::<Interrupted>()));
//! checkpoint();
//! ```

mod interrupt;
mod laps;
mod lazy;

pub use interrupt::{Interrupted, checkpoint, checkpoint_at, watch};
pub use laps::{Laps, lap, with_laps};
pub use lazy::Lazy;
