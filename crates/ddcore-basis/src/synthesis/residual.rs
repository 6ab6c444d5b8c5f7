//! What is left to explain of one image, and every wavelet's energy in it.

use std::ops::Range;

use ddcore_image::Plane;

use super::dictionary::{KINDS, Wavelet, cells_seeing, measure};
use super::patch::Patch;
use super::{TILE, Term};
use crate::MAX_SHIFT;
use crate::lattice::cells;
use crate::sums::long_dot;

/// Some rows and columns of cells.
pub(super) type Area = (Range<usize>, Range<usize>);

pub(super) struct Residual<'a> {
    sizes: &'a [(usize, usize)],
    pyramid: Vec<Plane>,
    /// By level and kind, in whole tiles with a margin of [`MAX_SHIFT`] cells.
    pub energies: Vec<Vec<Plane>>,
}

impl<'a> Residual<'a> {
    /// With no energy measured yet.
    pub fn new(image: Plane, sizes: &'a [(usize, usize)]) -> Self {
        let blank = |&size: &(usize, usize)| {
            let padded = |cells: usize| cells.next_multiple_of(TILE) + 2 * MAX_SHIFT;
            vec![Plane::filled(padded(cells(size).1), padded(cells(size).0), 0.0); KINDS]
        };
        let pyramid = sizes.iter().map(|&(height, width)| Plane::filled(width, height, 0.0));
        let mut residual =
            Self { sizes, pyramid: pyramid.collect(), energies: sizes.iter().map(blank).collect() };
        residual.add(Patch { top: 0, left: 0, pixels: image }, 1.0);
        residual
    }

    /// Fits a wavelet by least squares, and takes it off. Tells the cells that see it on each level.
    pub fn explain(&mut self, wavelet: Wavelet) -> (Term, Vec<Area>) {
        let mut patches = wavelet.patches(self.sizes);
        // Enlarged or cut by a border, the filters are no longer orthonormal.
        let gram = |a: usize, b: usize| match (patches.get(a), patches.get(b)) {
            (Some(a), Some(b)) => long_dot(&a.pixels.data, &b.pixels.data),
            _ => 0.0,
        };
        let ridge = 1e-5 * (gram(0, 0) + gram(1, 1)) + 1e-12;
        let (even, odd, cross) = (gram(0, 0) + ridge, gram(1, 1) + ridge, gram(0, 1));
        let [a, b] =
            [0, 1].map(|i| patches.get(i).map_or(0.0, |patch| patch.dot(&self.pyramid[0])));
        let determinant = even * odd - cross * cross;
        let coefficients = [odd * a - cross * b, even * b - cross * a].map(|n| n / determinant);
        let energy = coefficients[0] * a + coefficients[1] * b;

        let mut fitted = patches.swap_remove(0);
        fitted.pixels.data.iter_mut().for_each(|pixel| *pixel *= coefficients[0]);
        if let Some(sine) = patches.pop() {
            Patch { top: 0, left: 0, ..sine }.add_to(&mut fitted.pixels, coefficients[1]);
        }
        (Term { wavelet, coefficients, energy }, self.add(fitted, -1.0))
    }

    /// Adds a multiple of a patch to each level, and tells which cells see it.
    fn add(&mut self, mut patch: Patch, factor: f32) -> Vec<Area> {
        let update = |(level, &size): (usize, &(usize, usize))| {
            if level > 0 {
                patch = patch.reduced(size);
            }
            patch.add_to(&mut self.pyramid[level], factor);
            let (rows, columns) = cells(size);
            (cells_seeing(patch.rows(), rows), cells_seeing(patch.columns(), columns))
        };
        self.sizes.iter().enumerate().map(update).collect()
    }

    /// Brings the energies of some cells up to date.
    pub fn measure(&mut self, level: usize, area: Area) {
        measure(&self.pyramid[level], area, &mut self.energies[level], MAX_SHIFT);
    }
}
