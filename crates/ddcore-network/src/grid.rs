//! A map of vectors over an image: the network's outputs and all of its activations.

/// One vector for each square of `stride` by `stride` pixels.
///
/// Cell `(row, column)` covers the pixels from `(row * stride, column * stride)`. The last row and
/// column of cells may reach past the image.
#[derive(Clone, Debug, PartialEq)]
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
