//! Active basis (Wu, Si, Gong and Zhu, IJCV 2010): a template is a few dozen Gabor elements, each
//! free to shift along its normal and to turn a little.
//!
//! ```
//! use ddcore_basis::{Grey, Scoring, Search, detect, shared_sketch};
//! use ddcore_image::{Image, Samples};
//!
//! let disc = |side: usize, (x, y): (f32, f32), radius: f32| {
//!     let inside = |i: usize| ((i % side) as f32 - x).hypot((i / side) as f32 - y) < radius;
//!     let pixels: Vec<u8> = (0..side * side).map(|i| if inside(i) { 200 } else { 40 }).collect();
//!     Grey::new(&Image::new(Samples::U8(&pixels), side, side, 1)?)
//! };
//! let examples = [disc(48, (24.0, 24.0), 15.0)?.filter(1), disc(48, (24.0, 24.0), 17.0)?.filter(1)];
//! let template = shared_sketch(&[&examples[0], &examples[1]], &[1.0; 2], 12, Scoring::Likelihood)?;
//!
//! let found = detect(&[&template], &disc(128, (80.0, 50.0), 16.0)?, &Search::default())?;
//! let (row, column) = found[0].centre;
//! assert!((row - 50.0).hypot(column - 80.0) < 4.0);
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```
//!
//! Maps and elements lie on a lattice of *cells* of [`CELL`] x [`CELL`] pixels. Rows, columns,
//! shapes and shifts count cells, and only a `size` and a [`Detection`] count pixels.
//! Pairs are (row, column).

mod background;
mod detect;
mod drawing;
mod error;
mod filtered;
mod grey;
mod lattice;
mod layer;
mod margin;
mod motion;
mod moves;
mod moving;
mod normalise;
mod parts;
mod pose;
mod search;
mod sketch;
mod sums;
mod suppress;
pub mod synthesis;
mod template;
mod words;

pub use background::Scoring;
pub use ddcore_image::gabor::{CELL, ORIENTATIONS};
pub use detect::detect;
pub use drawing::draw_strokes;
pub use error::BasisError;
pub use filtered::{Filtered, SATURATION};
pub use grey::{Grey, bank};
pub use lattice::MAX_SHIFT;
pub use layer::{Layer, describe, vote};
pub use margin::widest_margin;
pub use motion::filter_clip;
pub use moves::{Moves, Place};
pub use moving::Moving;
pub use parts::{Parts, align_part};
pub use pose::Pose;
pub use search::{Composite, Detection, Search};
pub use sketch::shared_sketch;
pub use template::{Element, Stroke, Template, for_each_pair};
pub use words::TILE;
