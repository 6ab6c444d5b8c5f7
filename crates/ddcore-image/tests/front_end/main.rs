//! The front end through its public interface.

mod atoms;
mod common;
mod cues;
mod texture;
mod upscale;
mod whole;
mod working;
