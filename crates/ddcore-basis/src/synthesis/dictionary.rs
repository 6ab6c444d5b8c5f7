//! The elements that images are made of: Gabor pairs and a difference of Gaussians, an octave apart.

use std::array;
use std::ops::Range;

use ddcore_host::{Lazy, checkpoint, checkpoint_at};
use ddcore_image::Plane;
use ddcore_image::gabor::{GaborBank, Kernel, SIDE};
use ddcore_image::math::{add_scaled, update};

use super::patch::{crop, within};
use crate::lattice::cells;
use crate::sums::dot;
use crate::{CELL, ORIENTATIONS, Place};

/// The kind of a difference of Gaussians. Lower kinds are the orientations of Gabor pairs.
pub const BLOB: usize = ORIENTATIONS;
pub(super) const KINDS: usize = BLOB + 1;
/// The pixels by which a filter starts before its cell.
const BEFORE: isize = ((SIDE - CELL) / 2) as isize;
/// The cells by which a filter reaches past its own.
const REACH: usize = SIDE / 2 / CELL;

/// Saved coefficients refer to these filters, so they do not follow those of the templates.
static BANK: Lazy<GaborBank> = Lazy::new(|| GaborBank::new(5.0, 2.0, 4.0));

/// A centre and a surround of equal mass. The difference of their outer products has unit norm.
static GAUSSIANS: Lazy<[[f32; SIDE]; 2]> = Lazy::new(|| {
    let [centre, surround] = [1.3, 2.6].map(|deviation: f32| {
        let offset = |index: usize| index as f32 - (SIDE - 1) as f32 / 2.0;
        let taps: [f32; SIDE] = array::from_fn(|i| (-0.5 * (offset(i) / deviation).powi(2)).exp());
        taps.map(|tap| tap / taps.iter().sum::<f32>())
    });
    let square = |a: &[f32], b: &[f32]| dot(a, b).powi(2);
    let energy =
        square(&centre, &centre) + square(&surround, &surround) - 2.0 * square(&centre, &surround);
    [centre, surround].map(|taps| taps.map(|tap| tap / energy.sqrt().sqrt()))
});

static DIFFERENCE: Lazy<Kernel> = Lazy::new(|| {
    let [centre, surround] = &*GAUSSIANS;
    array::from_fn(|y| array::from_fn(|x| centre[y] * centre[x] - surround[y] * surround[x]))
});

/// An element of the dictionary.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub struct Wavelet {
    /// It is `2^level` times the size of a template's element, and so are its cells.
    pub level: usize,
    /// An orientation, or [`BLOB`].
    pub kind: usize,
    /// Its cell's row.
    pub row: usize,
    /// And column.
    pub column: usize,
}

/// The height and width of each level of an image's pyramid, down to a few pixels.
pub(super) fn level_sizes(size: (usize, usize)) -> Vec<(usize, usize)> {
    let coarser = |&(height, width): &(usize, usize)| {
        (height.max(width) > 6).then(|| (height.div_ceil(2), width.div_ceil(2)))
    };
    std::iter::successors(Some(size), coarser).collect()
}

impl Wavelet {
    /// Whether it lies in a pyramid of these sizes.
    pub(super) fn fits(self, sizes: &[(usize, usize)]) -> bool {
        let inside = |(rows, columns)| self.row < rows && self.column < columns;
        self.kind < KINDS && sizes.get(self.level).is_some_and(|&size| inside(cells(size)))
    }

    /// The first row and column of its filters on its own level.
    pub(super) fn corner(self) -> Place {
        ((CELL * self.row) as isize - BEFORE, (CELL * self.column) as isize - BEFORE)
    }

    /// The cosine and the sine, or the one blob.
    pub(super) fn filters(self) -> Vec<Plane> {
        let kernels = match self.kind {
            BLOB => std::slice::from_ref(&*DIFFERENCE),
            orientation => BANK.pair(orientation),
        };
        kernels.iter().map(|kernel| Plane::new(SIDE, SIDE, kernel.concat())).collect()
    }

    /// The sum of those, with these coefficients.
    pub(super) fn weighted(self, coefficients: [f32; 2]) -> Plane {
        let mut sum = Plane::filled(SIDE, SIDE, 0.0);
        for (filter, coefficient) in self.filters().iter().zip(coefficients) {
            add_scaled(&mut sum.data, &filter.data, coefficient);
        }
        sum
    }
}

/// The cells, of this many, whose filters see some of these pixels.
pub(super) fn cells_seeing(pixels: Range<isize>, cells: usize) -> Range<usize> {
    let first = (pixels.start + BEFORE - SIDE as isize).div_euclid(CELL as isize) + 1;
    within(first..(pixels.end - 1 + BEFORE).div_euclid(CELL as isize) + 1, cells)
}

/// Writes the energy of each kind at some cells of a plane that is 0 past its borders.
/// In each of `energies`, the first cell is at `margin`.
pub(super) fn measure(
    plane: &Plane,
    (rows, columns): (Range<usize>, Range<usize>),
    energies: &mut [Plane],
    margin: usize,
) {
    let start = |cells: &Range<usize>| CELL as isize * (cells.start as isize - REACH as isize);
    let side = |cells: &Range<usize>| CELL * (cells.len() + 2 * REACH);
    let around = crop(plane, (start(&rows), start(&columns)), (side(&rows), side(&columns)));
    checkpoint();
    let gabors = BANK.energies(&around);
    let first_tap = |cell: usize| CELL * (cell + REACH) - BEFORE as usize;
    let mut blurred = [0; 2].map(|_| vec![0.0; around.width]);
    for (y, row) in rows.enumerate() {
        checkpoint_at(y);
        let targets = energies
            .iter_mut()
            .map(|plane| &mut plane.row_mut(margin + row)[margin..][columns.clone()]);
        for (kind, target) in targets.enumerate() {
            if kind < BLOB {
                update(target, &gabors.row(kind, y + REACH)[REACH..], |_, energy| energy.get());
                continue;
            }
            for (blurred, taps) in blurred.iter_mut().zip(&*GAUSSIANS) {
                blurred.fill(0.0);
                for (source, &tap) in (first_tap(y)..).zip(taps) {
                    add_scaled(blurred, around.row(source), tap);
                }
            }
            for (x, energy) in target.iter_mut().enumerate() {
                let [centre, surround] =
                    [0, 1].map(|which| dot(&GAUSSIANS[which], &blurred[which][first_tap(x)..]));
                *energy = (centre - surround).powi(2);
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use ddcore_image::math::jitter;

    use super::super::{patch, render};
    use super::*;

    #[test]
    fn energies_in_the_pyramid_are_those_of_the_drawn_wavelets() {
        let image = Plane::from_fn(45, 38, |x, y| jitter((45 * y + x) as u32));
        let sizes = level_sizes((38, 45));
        let mut reduced = image.clone();
        for (level, &size) in sizes.iter().enumerate() {
            if level > 0 {
                reduced = patch::reduced(&reduced, size);
            }
            let (rows, columns) = cells(size);
            let mut energies = vec![Plane::filled(columns, rows, 0.0); KINDS];
            measure(&reduced, (0..rows, 0..columns), &mut energies, 0);
            for kind in 0..KINDS {
                for (row, column) in [(0, 0), (rows / 2, columns / 3), (rows - 1, columns - 1)] {
                    let wavelet = Wavelet { level, kind, row, column };
                    let drawn = |phase| render(sizes[0], &[(wavelet, phase)]).unwrap();
                    let response = |phase| dot(&drawn(phase).data, &image.data);
                    let direct = response([1.0, 0.0]).hypot(response([0.0, 1.0])).powi(2);
                    let error = (energies[kind][(column, row)] - direct).abs();
                    assert!(error < 0.005 * direct + 1e-6, "{level} {kind} {row} {column}");
                }
            }
        }
    }
}
