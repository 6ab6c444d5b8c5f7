//! The SUM1 and MAX1 maps of an image, computed once for any number of templates.

use ddcore_host::checkpoint;
use ddcore_image::math::{update, vectorised};
use rayon::prelude::*;

use crate::lattice::{Lattice, mirrored, shifts, turns};
use crate::{CELL, MAX_SHIFT, ORIENTATIONS, Place, Stroke};

/// The level at which responses saturate.
pub const SATURATION: f32 = 6.0;
/// The code of that level: maps hold bytes.
pub(crate) const TOP: f32 = 255.0;
/// The code that stands in for cells past the image's border: neither an edge nor the lack of one.
pub(crate) const UNSEEN: u8 = 80;

/// The response that a code stands for.
#[inline(always)]
pub(crate) fn decode(code: u8) -> f32 {
    f32::from(code) * (SATURATION / TOP)
}

/// Saturated, locally normalised Gabor energies (SUM1), and their maxima over an element's moves (MAX1).
#[derive(Debug, Clone, PartialEq)]
pub struct Filtered {
    size: (usize, usize),
    shift: usize,
    pub(crate) lattice: Lattice,
    pub(crate) sum1: Vec<u8>,
    pub(crate) max1: Vec<u8>,
}

impl Filtered {
    pub(crate) fn new(size: (usize, usize), sum1: Vec<u8>, shift: usize) -> Self {
        assert!(shift <= MAX_SHIFT, "elements shift by at most {MAX_SHIFT} cells");
        let lattice = Lattice::of(size);
        let mut max1 = vec![0; sum1.len()];
        let (first, len) = (lattice.index(0, 0, 0), lattice.rows * lattice.pitch() - MAX_SHIFT);
        lattice.planes(&mut max1).for_each(|(orientation, plane)| {
            checkpoint();
            let [own, before, after] =
                turns(orientation).map(|turn| &sum1[turn * plane.len()..][..plane.len()]);
            let mut turned = own.to_vec();
            update(&mut turned, before, u8::max);
            update(&mut turned, after, u8::max);
            for &step in shifts(orientation, shift) {
                let source = first.wrapping_add_signed(lattice.offset(step));
                update(&mut plane[first..][..len], &turned[source..], u8::max);
            }
        });
        Self { size, shift, lattice, sum1, max1 }
    }

    /// The image's height and width in pixels.
    pub fn size(&self) -> (usize, usize) {
        self.size
    }

    /// The rows and columns of cells.
    pub fn shape(&self) -> (usize, usize) {
        (self.lattice.rows, self.lattice.columns)
    }

    /// The cells by which elements may move either way.
    pub fn shift(&self) -> usize {
        self.shift
    }

    /// The largest value of SUM1.
    pub fn strongest(&self) -> f32 {
        decode(largest(&self.sum1))
    }

    /// The same SUM1 with another MAX1.
    ///
    /// # Panics
    /// If `shift` is over [`MAX_SHIFT`].
    pub fn with_shift(&self, shift: usize) -> Self {
        Self::new(self.size, self.sum1.clone(), shift)
    }

    /// The part with this top left cell and shape. It may reach past the borders.
    ///
    /// # Panics
    /// If the shape is empty.
    pub fn window(&self, (top, left): (isize, isize), (rows, columns): (usize, usize)) -> Self {
        let first = (-left).clamp(0, columns as isize);
        let len = ((self.lattice.columns as isize - left).min(columns as isize) - first).max(0);
        self.remapped((CELL * rows, CELL * columns), |orientation, row, codes| {
            codes.fill(UNSEEN);
            if let Some(start) = self.lattice.find(orientation, top + row as isize, left + first) {
                codes[first as usize..][..len as usize]
                    .copy_from_slice(&self.sum1[start..][..len as usize]);
            }
        })
    }

    /// The maps of the left-right mirror image.
    pub fn mirrored(&self) -> Self {
        self.remapped(self.size, |orientation, row, codes| {
            codes.copy_from_slice(self.row(&self.sum1, mirrored(orientation), row));
            codes.reverse();
        })
    }

    fn remapped(&self, size: (usize, usize), fill: impl Fn(usize, usize, &mut [u8])) -> Self {
        let lattice = Lattice::of(size);
        let mut sum1 = vec![0; lattice.len()];
        for orientation in 0..ORIENTATIONS {
            for row in 0..lattice.rows {
                let start = lattice.index(orientation, row, 0);
                fill(orientation, row, &mut sum1[start..][..lattice.columns]);
            }
        }
        Self::new(size, sum1, self.shift)
    }

    /// SUM1 by orientation, row and column, from 0 to [`SATURATION`].
    pub fn sum1(&self) -> Vec<f32> {
        self.decoded(&self.sum1)
    }

    /// MAX1, likewise.
    pub fn max1(&self) -> Vec<f32> {
        self.decoded(&self.max1)
    }

    fn decoded(&self, map: &[u8]) -> Vec<f32> {
        let (rows, columns) = self.shape();
        let mut values = vec![0.0; ORIENTATIONS * rows * columns];
        for (index, values) in values.chunks_mut(columns).enumerate() {
            update(values, self.row(map, index / rows, index % rows), |_, code| decode(code));
        }
        values
    }

    #[inline]
    pub(crate) fn row<'a>(&self, map: &'a [u8], orientation: usize, row: usize) -> &'a [u8] {
        &map[self.lattice.index(orientation, row, 0)..][..self.lattice.columns]
    }

    /// MAX1 at any cell.
    pub fn response(&self, orientation: usize, (row, column): Place) -> f32 {
        decode(self.best(orientation, row, column))
    }

    /// Its code.
    #[inline]
    pub(crate) fn best(&self, orientation: usize, row: isize, column: isize) -> u8 {
        self.lattice.find(orientation, row, column).map_or(UNSEEN, |index| self.max1[index])
    }

    /// Where an element moves to: the least move that attains MAX1. Past the border it stays.
    pub(crate) fn trace(&self, orientation: usize, row: isize, column: isize) -> Stroke {
        let best = self.best(orientation, row, column);
        let stroke = |turn: usize, (down, right): (isize, isize)| Stroke {
            row: (row + down) as f32,
            column: (column + right) as f32,
            orientation: turn as f32,
            response: decode(best),
        };
        if self.lattice.find(orientation, row, column).is_some() {
            for &(down, right) in shifts(orientation, self.shift) {
                for turn in turns(orientation) {
                    let index = self.lattice.find(turn, row + down, column + right);
                    if index.is_some_and(|index| self.sum1[index] == best) {
                        return stroke(turn, (down, right));
                    }
                }
            }
        }
        stroke(orientation, (0, 0))
    }
}

vectorised! {
    fn largest(codes: &[u8]) -> u8 {
        codes.iter().copied().fold(0, u8::max)
    }
}
