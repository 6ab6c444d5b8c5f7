//! Carries texture measurements across a mask's border.
//!
//! The working image's fill is smooth, which beside a textured area is itself a change of texture.

use crate::fill::fill_masked;
use crate::{Plane, Working};

/// The cells at half and quarter size that the mask hardly touches. Empty without a mask.
pub(super) struct Interior(Vec<Plane<bool>>);

impl Interior {
    pub fn new(working: &Working) -> Self {
        let Some(valid) = &working.valid else { return Self(Vec::new()) };
        let half = valid.map(f32::from).halved();
        let quarter = half.halved();
        // Relative to the typical valid cell, so that a mask speckled all over leaves an interior.
        let inside = |shares: Plane| {
            let typical = shares.map(|share| share * share).mean() / shares.mean().max(1e-20);
            shares.map(|share| share > 0.9 * typical)
        };
        Self(vec![inside(half), inside(quarter)])
    }

    /// Fills a half- or quarter-size plane outside the interior from within it.
    pub fn extend(&self, mut plane: Plane) -> Plane {
        if let Some(inside) = self.0.iter().find(|inside| inside.size() == plane.size()) {
            fill_masked(std::slice::from_mut(&mut plane), inside);
        }
        plane
    }
}
