//! Feature vectors on a grid of cells, for the likelihood of a region.

use crate::components::{self, Components, project};
use crate::levels::extremes;
use crate::reduce::Reduction;
use crate::{Image, ImageError, Plane, Samples};

/// The greatest depth of [`Features`].
pub const MAX_FEATURES: usize = components::MOST;

/// A vector per cell. Cell `(row, column)` covers the working pixels from `stride` times those.
#[derive(Debug, Clone, PartialEq)]
pub struct Features {
    /// Working pixels along a cell's side.
    pub stride: usize,
    /// Columns of cells.
    pub width: usize,
    /// Rows of cells.
    pub height: usize,
    /// Values per cell.
    pub depth: usize,
    /// Height x width x depth.
    pub data: Vec<f32>,
}

impl Features {
    pub(crate) fn from_planes(stride: usize, planes: &[Plane]) -> Self {
        let ((width, height), depth) = (planes[0].size(), planes.len());
        let mut data = vec![0.0; width * height * depth];
        for (index, plane) in planes.iter().enumerate() {
            for (cell, &value) in data.chunks_exact_mut(depth).zip(&plane.data) {
                cell[index] = value;
            }
        }
        Self { stride, width, height, depth, data }
    }

    /// Reduces the caller's own planes (height x width x depth, at image size) to the working size,
    /// to at most [`MAX_FEATURES`] principal components and to a total variance of 1.
    pub fn from_interleaved(
        data: &[f32],
        width: usize,
        height: usize,
        depth: usize,
        mask: Option<&[bool]>,
        working_width: usize,
        working_height: usize,
    ) -> Result<Self, ImageError> {
        let image = Image::named("features", Samples::F32(data), (width, height), depth, mask)?;
        let reduction = Reduction::new(&image, working_width, working_height)?;
        let (lowest, highest) = extremes(&image, 1, 1);
        let magnitude = (lowest.abs().max(highest.abs()) as f32).max(f32::MIN_POSITIVE);
        let convert = |value| value / magnitude;
        let count = depth.min(MAX_FEATURES);
        let sample: Vec<_> = image.sample(2048).into_iter().map(convert).collect();
        let components = Components::fit(&sample, depth, count, 1.0);
        let planes =
            reduction.average(convert, count, |means, rows| project(&components, means, 0.0, rows));
        let valid = reduction.valid();
        let deviation =
            planes.iter().map(|plane| variance(plane, valid.as_ref())).sum::<f64>().sqrt();
        // Less than this is the rounding error of constant planes.
        let gain = if deviation > 1e-6 { deviation.recip() as f32 } else { 0.0 };
        let mut features = Self::from_planes(1, &planes);
        features.data.iter_mut().for_each(|value| *value *= gain);
        Ok(features)
    }
}

fn variance(plane: &Plane, valid: Option<&Plane<bool>>) -> f64 {
    let (mut count, mut sum, mut squares) = (0.0f64, 0.0, 0.0);
    for (pixel, &value) in plane.data.iter().enumerate() {
        if valid.is_none_or(|valid| valid.data[pixel]) {
            let value = f64::from(value);
            (count, sum, squares) = (count + 1.0, sum + value, squares + value * value);
        }
    }
    let count = count.max(1.0);
    (squares / count - (sum / count).powi(2)).max(0.0)
}
