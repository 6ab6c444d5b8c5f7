//! How maps are laid out, and where an element may move.

use std::array;

use ddcore_host::Lazy;
use ddcore_image::gabor::normal;
use rayon::prelude::*;

use crate::{CELL, ORIENTATIONS};

/// The most cells that an element may shift either way.
pub const MAX_SHIFT: usize = 3;
/// The cells that are worth handing to another thread.
const TASK_CELLS: usize = 50_000;

/// The rows and columns of each orientation's shifts, the shortest first.
static SHIFTS: Lazy<[[(isize, isize); 2 * MAX_SHIFT + 1]; ORIENTATIONS]> = Lazy::new(|| {
    array::from_fn(|orientation| {
        let (x, y) = normal(orientation as f32);
        array::from_fn(|index| {
            let length = index.div_ceil(2) as f32 * if index % 2 == 0 { 1.0 } else { -1.0 };
            ((length * y).round() as isize, (length * x).round() as isize)
        })
    })
});

/// The moves along an orientation's normal of up to `shift` cells, the shortest first.
pub(crate) fn shifts(orientation: usize, shift: usize) -> &'static [(isize, isize)] {
    &SHIFTS[orientation][..=2 * shift]
}

/// An orientation and its two neighbours.
pub(crate) fn turns(orientation: usize) -> [usize; 3] {
    [0, ORIENTATIONS - 1, 1].map(|turn| (orientation + turn) % ORIENTATIONS)
}

/// The orientation in a left-right mirror.
pub(crate) fn mirrored(orientation: usize) -> usize {
    (ORIENTATIONS - orientation) % ORIENTATIONS
}

/// The cells that cover a size in pixels.
pub(crate) fn cells((height, width): (usize, usize)) -> (usize, usize) {
    (height.div_ceil(CELL), width.div_ceil(CELL))
}

/// A plane for each orientation, with a margin of zeros that makes every shift a fixed offset.
#[derive(Debug, Clone, Copy, PartialEq)]
pub(crate) struct Lattice {
    pub rows: usize,
    pub columns: usize,
}

impl Lattice {
    pub fn of(size: (usize, usize)) -> Self {
        let (rows, columns) = cells(size);
        Self { rows, columns }
    }

    /// The distance between rows. Each row's right margin is the next one's left.
    pub fn pitch(self) -> usize {
        self.columns + MAX_SHIFT
    }

    pub fn plane_len(self) -> usize {
        (self.rows + 2 * MAX_SHIFT) * self.pitch() + MAX_SHIFT
    }

    pub fn len(self) -> usize {
        ORIENTATIONS * self.plane_len()
    }

    #[inline]
    pub fn index(self, orientation: usize, row: usize, column: usize) -> usize {
        orientation * self.plane_len() + (row + MAX_SHIFT) * self.pitch() + column + MAX_SHIFT
    }

    /// The index of a cell, if it is on the lattice.
    #[inline]
    pub fn find(self, orientation: usize, row: isize, column: isize) -> Option<usize> {
        let (row, column) = (row as usize, column as usize);
        (row < self.rows && column < self.columns).then(|| self.index(orientation, row, column))
    }

    /// The change of index that moves by these rows and columns.
    #[inline]
    pub fn offset(self, (rows, columns): (isize, isize)) -> isize {
        rows * self.pitch() as isize + columns
    }

    /// Each orientation and its plane, in tasks that are worth a thread.
    pub fn planes(self, map: &mut [u8]) -> impl ParallelIterator<Item = (usize, &mut [u8])> {
        map.par_chunks_mut(self.plane_len()).enumerate().with_min_len(TASK_CELLS / self.plane_len())
    }
}
