//! The time that each stage of a call takes, for those who ask.

use std::cell::RefCell;
use std::time::{Duration, Instant};

/// The name of each stage that ended, and the time since the one before did.
pub type Laps = Vec<(&'static str, Duration)>;

thread_local!(static TIMED: RefCell<Option<(Instant, Laps)>> = const { RefCell::new(None) });

/// Marks the end of a stage. It does nothing outside [`with_laps`].
pub fn lap(stage: &'static str) {
    TIMED.with_borrow_mut(|timed| {
        if let Some((last, laps)) = timed {
            let now = Instant::now();
            laps.push((stage, now - std::mem::replace(last, now)));
        }
    });
}

/// Runs `work`, and collects the laps that it marks on this thread.
///
/// ```
/// let ((), laps) = ddcore_host::with_laps(|| ["read", "write"].into_iter().for_each(ddcore_host::lap));
/// assert_eq!([laps[0].0, laps[1].0], ["read", "write"]);
/// ```
pub fn with_laps<T>(work: impl FnOnce() -> T) -> (T, Laps) {
    struct Stop;
    impl Drop for Stop {
        fn drop(&mut self) {
            TIMED.set(None);
        }
    }
    TIMED.set(Some((Instant::now(), Laps::new())));
    let _stop = Stop;
    (work(), TIMED.take().map(|(_, laps)| laps).unwrap_or_default())
}
