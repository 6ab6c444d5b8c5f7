//! Boundary probabilities and region features: the classic ones, or the caller's own.

mod floor;
mod interior;
mod measure;
mod score;
mod tensor;

pub use floor::with_colour_floor;
pub use measure::Measurements;

use crate::levels::extremes;
use crate::reduce::Reduction;
use crate::{Features, FilterBank, Image, ImageError, Plane, Samples, Working};

/// What the data suggest about boundaries and regions.
#[derive(Debug, Clone)]
pub struct Cues {
    /// Boundary probability at working size.
    pub edges: Plane,
    /// Vectors that are about constant within a region.
    pub features: Features,
}

/// Multi-scale colour and texture edges, and texture features at stride 4.
pub fn classic_cues(working: &Working, bank: &FilterBank) -> Cues {
    let measurements = Measurements::new(working, bank);
    Cues { edges: score::edges(&measurements, working.kind), features: measurements.features }
}

/// Reduces the caller's own edge map to the working size, by maxima so that thin lines survive.
/// A map with values over 1 is divided by a robust maximum.
pub fn edges_from_map(
    data: &[f32],
    width: usize,
    height: usize,
    mask: Option<&[bool]>,
    working_width: usize,
    working_height: usize,
) -> Result<Plane, ImageError> {
    let image = Image::named("edges", Samples::F32(data), (width, height), 1, mask)?;
    let reduction = Reduction::new(&image, working_width, working_height)?;
    let (lowest, highest) = extremes(&image, 1, 1);
    if lowest < 0.0 {
        return Err(ImageError::NegativeEdges);
    }
    let edges = reduction.maximum();
    if highest <= 1.0 {
        return Ok(edges);
    }
    // Zeros are left out, since lines may cover very little of the map.
    let mut strengths: Vec<_> = edges.data.iter().copied().filter(|&edge| edge > 0.0).collect();
    let rank = strengths.len() - 1 - strengths.len() / 200;
    let top = strengths.select_nth_unstable_by(rank, f32::total_cmp).1.max(1.0);
    Ok(edges.map(|edge| (edge / top).min(1.0)))
}
