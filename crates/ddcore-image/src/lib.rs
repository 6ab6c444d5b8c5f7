//! The front end: from pixels to colour planes, filter responses, edge cues and atoms.
//!
//! ```
//! use ddcore_image::{FilterBank, Image, Samples, Working, atoms, classic_cues};
//!
//! let pixels: Vec<u8> = (0..64 * 48).map(|i| if i % 64 < 30 { 40 } else { 200 }).collect();
//! let image = Image::new(Samples::U8(&pixels), 64, 48, 1)?;
//! let working = Working::new(&image, 64, 48)?;
//! let cues = classic_cues(&working, &FilterBank::new(&working));
//! let (labels, _count) = atoms(&cues.edges, None, 8.0);
//! assert_ne!(labels[(29, 20)], labels[(30, 20)]);
//! # Ok::<(), ddcore_image::ImageError>(())
//! ```

mod atoms;
mod basins;
mod colour;
mod components;
mod crop;
mod cues;
mod error;
mod features;
mod fill;
mod filter;
mod frame;
mod image;
mod labels;
mod levels;
mod lightness;
pub mod math;
mod plane;
mod reduce;
mod scaling;
mod texture;
mod upscale;
mod working;

pub use atoms::atoms;
pub use crop::Crop;
pub use cues::{Cues, Measurements, classic_cues, edges_from_map, with_colour_floor};
pub use error::ImageError;
pub use features::{Features, MAX_FEATURES};
pub use filter::{FilterBank, gabor};
pub use image::{Image, MAX_BANDS, MAX_PIXELS, Samples};
pub use labels::{MASKED, connected_labels};
pub use lightness::lightness;
pub use plane::Plane;
pub use scaling::{Kind, Scaling};
pub use texture::{TEXTURE_BINS, TEXTURE_FILTERS, texture_codes};
pub use upscale::{upscale, upscale_classes};
pub use working::Working;
