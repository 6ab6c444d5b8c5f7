//! What is left to explain of one image, and every wavelet's energy in it.

use std::ops::Range;

use ddcore_image::Plane;
use ddcore_image::gabor::SIDE;

use super::dictionary::{KINDS, Wavelet, cells_seeing, measure};
use super::footprint::Footprint;
use super::patch::{crop, reduced};
use super::{TILE, Term};
use crate::MAX_SHIFT;
use crate::lattice::cells;
use crate::sums::dot;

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
        let mut pyramid = vec![image];
        for (finer, &size) in sizes[1..].iter().enumerate() {
            pyramid.push(reduced(&pyramid[finer], size));
        }
        Self { sizes, pyramid, energies: sizes.iter().map(blank).collect() }
    }

    /// Fits a wavelet by least squares, and takes it off. Tells the cells that see it on each level.
    pub fn explain(&mut self, wavelet: Wavelet) -> (Term, Vec<Area>) {
        let (filters, footprint) = (wavelet.filters(), Footprint::of(wavelet, self.sizes));
        let times = |phase: usize, other: Option<&Plane>| {
            filters.get(phase).zip(other).map_or(0.0, |(own, other)| dot(&own.data, &other.data))
        };
        // Enlarged or cut by a border, the filters are no longer orthonormal.
        let seen = footprint.seen_back(&filters);
        let gram = |a: usize, b: usize| times(a, seen.get(b));
        let ridge = 1e-5 * (gram(0, 0) + gram(1, 1)) + 1e-12;
        let (even, odd, cross) = (gram(0, 0) + ridge, gram(1, 1) + ridge, gram(0, 1));
        let under = crop(&self.pyramid[wavelet.level], wavelet.corner(), (SIDE, SIDE));
        let [a, b] = [0, 1].map(|phase| times(phase, Some(&under)));
        let determinant = even * odd - cross * cross;
        let coefficients = [odd * a - cross * b, even * b - cross * a].map(|n| n / determinant);
        let energy = coefficients[0] * a + coefficients[1] * b;

        footprint.add(&wavelet.weighted(coefficients.map(|each| -each)), &mut self.pyramid);
        let seeing = |(level, &size): (usize, &(usize, usize))| {
            let (pixels, (rows, columns)) = (footprint.pixels(level), cells(size));
            (cells_seeing(pixels.0, rows), cells_seeing(pixels.1, columns))
        };
        (
            Term { wavelet, coefficients, energy },
            self.sizes.iter().enumerate().map(seeing).collect(),
        )
    }

    /// Brings the energies of some cells up to date.
    pub fn measure(&mut self, level: usize, area: Area) {
        measure(&self.pyramid[level], area, &mut self.energies[level], MAX_SHIFT);
    }
}
