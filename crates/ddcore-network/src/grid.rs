//! A map of vectors over an image: the network's outputs and all of its activations.

use std::ops::Range;

/// One vector for each square of `stride` by `stride` pixels.
///
/// Cell `(row, column)` covers the pixels from `(row * stride, column * stride)`. The last row and
/// column of cells may reach past the image.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Grid {
    /// The side of a cell, in pixels.
    pub stride: usize,
    /// Cells per row.
    pub width: usize,
    /// Rows of cells.
    pub height: usize,
    /// Values per cell.
    pub depth: usize,
    /// The values, as `height` x `width` x `depth`.
    pub data: Vec<f32>,
}

impl Grid {
    /// The vector of one cell.
    #[inline]
    pub fn cell(&self, row: usize, column: usize) -> &[f32] {
        &self.row(row)[column * self.depth..][..self.depth]
    }

    /// The vectors of one row of cells, end to end.
    #[inline]
    pub fn row(&self, row: usize) -> &[f32] {
        let length = self.width * self.depth;
        &self.data[row * length..][..length]
    }
}

/// Some rows of a map.
#[derive(Default)]
pub(crate) struct Band {
    pub grid: Grid,
    /// The map's row that comes first here.
    pub top: usize,
}

impl Band {
    /// Makes room for other rows. The values are stale: the caller must overwrite them all.
    pub fn reset(&mut self, width: usize, depth: usize, rows: Range<usize>) {
        let grid = &mut self.grid;
        (self.top, grid.width, grid.height, grid.depth) = (rows.start, width, rows.len(), depth);
        grid.data.resize(width * rows.len() * depth, 0.0);
    }
}
