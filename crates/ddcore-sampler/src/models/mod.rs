//! The region models: each is a density over the same observations of a pixel.

pub mod ascent;
pub mod features;
pub mod gaussian;
pub mod histogram;
pub mod mixture;
pub mod shading;
pub mod texture;

use std::sync::Arc;

use crate::codebook::CELLS;
use mixture::Mixture;

/// A family of region models.
#[derive(
    Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord, serde::Serialize, serde::Deserialize,
)]
pub enum ModelKind {
    /// One colour with Gaussian noise.
    Gaussian,
    /// Any distribution of colours: clutter.
    Histogram,
    /// Gaussian colour, and histograms of filter responses.
    Texture,
    /// A bicubic Bezier surface with Gaussian noise.
    Shading,
    /// A mixture of two Gaussians.
    Mixture,
}

impl ModelKind {
    /// Every family, in the order of their discriminants.
    pub const ALL: [Self; 5] =
        [Self::Gaussian, Self::Histogram, Self::Texture, Self::Shading, Self::Mixture];

    /// The name that users know.
    pub fn name(self) -> &'static str {
        ["gaussian", "histogram", "texture", "shading", "mixture"][self as usize]
    }

    /// The model, for a family whose parameters are integrated out.
    pub fn conjugate(self) -> Option<Model> {
        match self {
            Self::Gaussian => Some(Model::Gaussian),
            Self::Histogram => Some(Model::Histogram),
            Self::Texture => Some(Model::Texture),
            Self::Shading => Some(Model::Shading),
            Self::Mixture => None,
        }
    }

    /// The number of free parameters.
    pub fn parameter_count(self, channels: usize) -> usize {
        let covariance = channels * (channels + 1) / 2;
        match self {
            Self::Gaussian => channels + covariance,
            Self::Histogram => CELLS - 1,
            Self::Texture => channels + covariance + texture::FILTERS * (texture::BINS - 1),
            Self::Shading => shading::TERMS * channels + covariance,
            Self::Mixture => mixture::parameter_count(channels),
        }
    }
}

/// A region's model, with the parameters that cannot be integrated out.
#[derive(Clone, Debug, Default)]
pub enum Model {
    /// See [`gaussian`].
    #[default]
    Gaussian,
    /// See [`histogram`].
    Histogram,
    /// See [`texture`].
    Texture,
    /// See [`shading`].
    Shading,
    /// See [`mixture`].
    Mixture(Arc<Mixture>),
}

impl Model {
    /// The model's family.
    pub fn kind(&self) -> ModelKind {
        match self {
            Self::Gaussian => ModelKind::Gaussian,
            Self::Histogram => ModelKind::Histogram,
            Self::Texture => ModelKind::Texture,
            Self::Shading => ModelKind::Shading,
            Self::Mixture(_) => ModelKind::Mixture,
        }
    }
}
