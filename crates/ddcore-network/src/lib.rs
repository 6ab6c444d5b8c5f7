//! The cue network: boundary evidence, a region embedding and inner features for an image.
//!
//! The weights are part of the crate. Work runs on the caller's rayon pool, and the result does
//! not depend on the number of threads.
//!
//! ```
//! let (width, height) = (64, 48);
//! let grey = vec![0.5; width * height];
//! let cues = ddcore_network::infer(&[&grey], width, height);
//! assert_eq!(cues.edges.len(), width * height);
//! assert_eq!((cues.embedding.width, cues.embedding.height), (16, 12));
//! ```

mod arithmetic;
mod buffers;
mod dense;
mod depthwise;
mod filter;
mod grid;
mod head;
mod model;
mod perceptron;
#[cfg(test)]
mod reference;
mod resample;
mod stem;
#[cfg(test)]
mod testing;
mod words;

use arithmetic::Arithmetic;
use buffers::Buffers;
use ddcore_host::Lazy;
pub use grid::Grid;
use model::Network;
pub use perceptron::{Layer, Perceptron};

/// What the network makes of one image.
#[derive(Clone, Debug, PartialEq)]
pub struct Inference {
    /// For each pixel, row by row, the probability that it touches a boundary between regions.
    /// A sharp boundary marks the pixels on both of its sides.
    pub edges: Vec<f32>,
    /// 16 values at stride 4. Two cells a distance `d` apart in this space share a region with
    /// probability about `exp(-d * d / 2)`.
    pub embedding: Grid,
    /// 64 values at stride 8, from which the other outputs are decoded.
    pub features: Grid,
    /// The encoder's maps at strides 16 and 32. Their cells are centred on multiples of the stride.
    pub encoded: [Grid; 2],
}

static NETWORK: Lazy<Network> = Lazy::new(|| Network::load(Arithmetic::fastest()));

/// Runs the network on one grey plane, or on red, green and blue planes, each row by row.
///
/// Values are gamma-coded, with white at 1. Those outside `0..=1` are clamped, and NaN counts as 0.
///
/// # Panics
///
/// Unless there are one or three planes of `width * height` values, with at least one pixel.
pub fn infer(planes: &[&[f32]], width: usize, height: usize) -> Inference {
    let rgb = match *planes {
        [grey] => [grey; 3],
        [red, green, blue] => [red, green, blue],
        _ => panic!("planes: expected 1 (grey) or 3 (RGB), got {}", planes.len()),
    };
    assert!(width > 0 && height > 0, "width and height must be at least 1");
    assert!(
        rgb.iter().all(|plane| Some(plane.len()) == width.checked_mul(height)),
        "planes: each must hold width * height = {width} * {height} values"
    );
    // Entering the pool once spares each layer a hand-over between threads.
    rayon::scope(|_| Buffers::with(|buffers| NETWORK.run(rgb, width, height, buffers)))
}
