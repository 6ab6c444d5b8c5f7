//! Chain graphs: their components, sampling, and the gradients by which their tables are learnt.

mod contrast;
mod gibbs;
mod sampling;
mod structure;

pub use contrast::Examples;
pub use gibbs::{Field, Links};
pub use sampling::Impossible;
pub use structure::{Cycle, Structure};
