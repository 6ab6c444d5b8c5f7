//! Band-pass planes of the luminance, shared by the texture codes and the classic cues.

use super::separable::{NARROW, WIDE, weighted_sum};
use crate::math::{jitter, vectorised};
use crate::{Plane, Working};

/// The number of band-pass scales.
pub(crate) const SCALES: usize = 3;
/// The squared angular frequency that each scale passes best. A squared gradient divided by it
/// complements the squared value, so that their sum hardly depends on phase.
const FREQUENCY_SQUARED: [f32; SCALES] = [0.75, 0.6, 0.22];
/// The width of the uniform dither in quantisation steps: a deviation of nearly one step.
const DITHER: f32 = 3.0;
/// The pixels over which the slope at a border is fitted.
const SLOPE_SPAN: usize = 16;

/// Laplacians of Gaussians that peak at wavelengths of about 4, 7 and 13 pixels.
#[derive(Debug, Clone)]
pub struct FilterBank {
    bands: [Plane; SCALES],
}

impl FilterBank {
    /// Filters the luminance, dithered by one quantisation step so that flat and banded areas look
    /// like white noise.
    pub fn new(working: &Working) -> Self {
        let luminance = &working.colour[0];
        let dithered = Plane::from_rows(luminance.size(), 0, |y, row, _| {
            dither(row, luminance.row(y), (y * luminance.width) as u32, DITHER * working.step);
        });
        let fine = laplacian(&dithered).blurred(NARROW, 1);
        let middle = fine.blurred(WIDE, 1);
        let coarse = middle.blurred(WIDE, 2);
        Self { bands: [fine, middle, coarse] }
    }

    pub(crate) fn size(&self) -> (usize, usize) {
        self.bands[0].size()
    }

    /// One row of a scale's local energy, and of its gradient as a vector of twice the angle and
    /// the squared length.
    pub(crate) fn respond(&self, scale: usize, y: usize, [energy, cosine, sine]: [&mut [f32]; 3]) {
        let band = &self.bands[scale];
        band.gradient_row(y, cosine, sine);
        square(band.row(y), 1.0 / FREQUENCY_SQUARED[scale], energy, cosine, sine);
    }
}

vectorised! {
    fn dither(out: &mut [f32], values: &[f32], first: u32, amplitude: f32) {
        for (x, (out, value)) in out.iter_mut().zip(values).enumerate() {
            *out = value + amplitude * jitter(first.wrapping_add(x as u32));
        }
    }

    fn square(values: &[f32], weight: f32, energy: &mut [f32], cosine: &mut [f32], sine: &mut [f32]) {
        for (((value, energy), cosine), sine) in values.iter().zip(energy).zip(cosine).zip(sine) {
            let (x, y) = (*cosine, *sine);
            *energy = value * value + weight * (x * x + y * y);
            (*cosine, *sine) = (weight * (x * x - y * y), weight * 2.0 * x * y);
        }
    }
}

/// The five-point Laplacian. Past a border the plane goes on at its fitted slope: a mirror would
/// crease ramps, and the last two pixels' slope would amplify noise.
fn laplacian(plane: &Plane) -> Plane {
    let (width, height) = plane.size();
    Plane::from_rows(plane.size(), width + 2, |y, row, padded| {
        let [above, centre, below] = plane.rows_around(y);
        padded[1..=width].copy_from_slice(centre);
        padded[0] = centre[0] - slope(width, |x| centre[x]);
        padded[width + 1] = centre[width - 1] - slope(width, |x| centre[width - 1 - x]);
        weighted_sum(row, [centre, above, below, padded, &padded[2..]], [-4.0, 1.0, 1.0, 1.0, 1.0]);
        if y == 0 || y == height - 1 {
            for (x, value) in row.iter_mut().enumerate() {
                *value -= slope(height, |depth| plane[(x, y.abs_diff(depth))]);
            }
        }
    })
}

/// The least-squares slope over the first few of `len` values.
fn slope(len: usize, value: impl Fn(usize) -> f32) -> f32 {
    let len = len.min(SLOPE_SPAN);
    let centre = (len - 1) as f32 / 2.0;
    let moment: f32 = (0..len).map(|index| (index as f32 - centre) * value(index)).sum();
    12.0 * moment / (len * (len * len - 1)).max(1) as f32
}
