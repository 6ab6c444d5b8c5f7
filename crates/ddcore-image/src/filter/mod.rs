//! The filter bank: every linear filter of a plane.
//!
//! The band-pass planes of the texture cue and the Gabor energies of templates have the same mirrored
//! borders, and are smoothed by the same separable convolution.

mod bank;
mod energies;
pub mod gabor;
mod resize;
mod separable;

pub use bank::FilterBank;
pub(crate) use bank::SCALES;
pub(crate) use separable::{NARROW, WIDE};
