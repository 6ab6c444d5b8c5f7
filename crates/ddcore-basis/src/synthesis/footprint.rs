//! What a filter on one level of the pyramid amounts to on every level.
//!
//! Passing between levels is separable. So a filter `K` becomes `D K A'`, where the thin matrices `D`
//! and `A` say what each of its rows and columns becomes, and no large picture of it is ever drawn.

use std::ops::Range;

use ddcore_host::checkpoint_at;
use ddcore_image::Plane;
use ddcore_image::gabor::SIDE;
use ddcore_image::math::vectorised;

use super::dictionary::Wavelet;
use super::patch::{Patch, transposed, within};

/// For each level, `D` and `A`: a row for each row or column of pixels, and a column for each tap.
pub(super) struct Footprint {
    down: Vec<Patch>,
    across: Vec<Patch>,
}

impl Footprint {
    pub fn of(wavelet: Wavelet, sizes: &[(usize, usize)]) -> Self {
        let (heights, widths): (Vec<_>, Vec<_>) = sizes.iter().copied().unzip();
        let (top, left) = wavelet.corner();
        Self {
            down: axis(top, wavelet.level, &heights),
            across: axis(left, wavelet.level, &widths),
        }
    }

    /// The rows and columns of pixels that it covers on a level.
    pub fn pixels(&self, level: usize) -> (Range<isize>, Range<isize>) {
        (self.down[level].rows(), self.across[level].rows())
    }

    /// `D'D K A'A` of each filter: its inner product with another is theirs in the image.
    pub fn seen_back(&self, filters: &[Plane]) -> Vec<Plane> {
        let [down, across] = [&self.down, &self.across]
            .map(|levels| product(&transposed(&levels[0].pixels), &levels[0].pixels));
        filters.iter().map(|filter| product(&product(&down, filter), &across)).collect()
    }

    /// Adds a filter to every level.
    pub fn add(&self, filter: &Plane, pyramid: &mut [Plane]) {
        let turned = transposed(filter);
        for ((plane, down), across) in pyramid.iter_mut().zip(&self.down).zip(&self.across) {
            let stretched = transposed(&product(&across.pixels, &turned));
            add_product(plane, (down.top, across.top), &down.pixels, &stretched);
        }
    }
}

/// One axis of a filter that starts at `first` on `level`, in a pyramid whose levels have these lengths.
fn axis(first: isize, level: usize, lengths: &[usize]) -> Vec<Patch> {
    let inside = within(first..first + SIDE as isize, lengths[level]);
    let skipped = (-first).max(0) as usize;
    let pixels = Plane::from_fn(SIDE, inside.len(), |tap, y| f32::from(tap == skipped + y));
    let own = Patch { top: inside.start, pixels };
    let mut levels =
        vec![lengths[..level].iter().rev().fold(own, |own, &length| own.taller(length))];
    for (finer, &length) in lengths[1..].iter().enumerate() {
        levels.push(levels[finer].shorter(length));
    }
    levels
}

fn product(left: &Plane, right: &Plane) -> Plane {
    let mut product = Plane::filled(right.width, left.height, 0.0);
    add_product(&mut product, (0, 0), left, right);
    product
}

vectorised! {
    /// Adds the product of two matrices to a plane from a row and a column. Most of `left` may be 0.
    fn add_product(plane: &mut Plane, corner: (usize, usize), left: &Plane, right: &Plane) {
        for (y, factors) in left.rows().enumerate() {
            checkpoint_at(y);
            let sums = &mut plane.row_mut(corner.0 + y)[corner.1..];
            for (&factor, values) in factors.iter().zip(right.rows()).filter(|pair| *pair.0 != 0.0) {
                for (sum, value) in sums.iter_mut().zip(values) {
                    *sum += factor * value;
                }
            }
        }
    }
}
