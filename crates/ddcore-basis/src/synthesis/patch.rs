//! Rows of pixels, and their passage between the levels of a pyramid.
//!
//! Reducing is the transpose of enlarging. So a filter's response on a reduced image is the inner
//! product of the image itself with the enlarged filter.

use std::f32::consts::FRAC_1_SQRT_2;
use std::ops::Range;

use ddcore_host::checkpoint_at;
use ddcore_image::Plane;
use ddcore_image::math::add_scaled;

use crate::Place;

/// Cubic interpolation, in 128ths. Coarse pixel `j` goes to the fine ones from `2 j - 3`.
const TAPS: [f32; 8] = [-3.0, -9.0, 29.0, 111.0, 111.0, 29.0, -9.0, -3.0];
/// The factor on the taps that keeps a smooth patch's norm.
const GAIN: f32 = FRAC_1_SQRT_2 / 128.0;

/// Some rows of an image, which is 0 elsewhere.
#[derive(Debug, Clone)]
pub(super) struct Patch {
    pub top: usize,
    pub pixels: Plane,
}

/// The part of a range that lies in `0..len`.
pub(super) fn within(range: Range<isize>, len: usize) -> Range<usize> {
    let clamp = |end: isize| end.clamp(0, len as isize) as usize;
    clamp(range.start)..clamp(range.end)
}

/// The rectangle with this corner, height and width, with 0 past the plane's borders.
pub(super) fn crop(plane: &Plane, (top, left): Place, (height, width): (usize, usize)) -> Plane {
    let mut cropped = Plane::filled(width, height, 0.0);
    let columns = within(left..left + width as isize, plane.width);
    for y in within(top..top + height as isize, plane.height) {
        let row = cropped.row_mut((y as isize - top) as usize);
        row[(-left).max(0) as usize..][..columns.len()]
            .copy_from_slice(&plane.row(y)[columns.clone()]);
    }
    cropped
}

impl Patch {
    pub fn rows(&self) -> Range<isize> {
        self.top as isize..(self.top + self.pixels.height) as isize
    }

    /// This with the rows of the next finer level, which has this height.
    pub fn taller(&self, height: usize) -> Self {
        let rows = within(2 * self.rows().start - 3..2 * self.rows().end + 3, height);
        let mut pixels = Plane::filled(self.pixels.width, rows.len(), 0.0);
        for (coarse, source) in self.rows().zip(self.pixels.rows()) {
            for (fine, tap) in links(coarse, &rows) {
                add_scaled(pixels.row_mut(fine), source, tap);
            }
        }
        Self { top: rows.start, pixels }
    }

    /// Likewise for the next coarser one.
    pub fn shorter(&self, height: usize) -> Self {
        let rows = within((self.rows().start - 3) >> 1..(self.rows().end + 4) >> 1, height);
        let mut pixels = Plane::filled(self.pixels.width, rows.len(), 0.0);
        for (index, coarse) in rows.clone().enumerate() {
            for (fine, tap) in links(coarse as isize, &(self.top..self.top + self.pixels.height)) {
                add_scaled(pixels.row_mut(index), self.pixels.row(fine), tap);
            }
        }
        Self { top: rows.start, pixels }
    }
}

/// A whole level of a pyramid on the next finer one, which has this height and width.
pub(super) fn enlarged(plane: &Plane, (height, width): (usize, usize)) -> Plane {
    let turned = |plane: &Plane| Patch { top: 0, pixels: transposed(plane) };
    turned(&turned(plane).taller(width).pixels).taller(height).pixels
}

/// Likewise on the next coarser one.
pub(super) fn reduced(plane: &Plane, (height, width): (usize, usize)) -> Plane {
    let shorter =
        |pixels: Plane, height| transposed(&Patch { top: 0, pixels }.shorter(height).pixels);
    shorter(shorter(plane.clone(), height), width)
}

pub(super) fn transposed(plane: &Plane) -> Plane {
    Plane::from_fn(plane.height, plane.width, |x, y| plane[(y, x)])
}

/// The fine rows that a coarse one touches, counted from the first of `rows`, and their weights.
fn links(coarse: isize, rows: &Range<usize>) -> impl Iterator<Item = (usize, f32)> {
    checkpoint_at(coarse as usize);
    let taps = (2 * coarse - 3 - rows.start as isize..).zip(TAPS);
    taps.map(|(fine, tap)| (fine as usize, tap * GAIN)).filter(|link| link.0 < rows.len())
}
