//! Bilinear enlargement of a map to the next finer stride.

use ddcore_host::checkpoint;
use rayon::prelude::*;

use crate::{Grid, buffers::Buffers};

/// Enlarges `coarse` to the cells of `fine`, whose cell `2 * i` lies on coarse cell `i`.
pub fn enlarge(coarse: Grid, fine: &Grid, buffers: &mut Buffers) -> Grid {
    let depth = coarse.depth;
    let mut output = buffers.grid(fine.stride, fine.width, fine.height, depth);
    let rows = output.data.par_chunks_mut(fine.width * depth);
    rows.enumerate().for_each(|(row, output)| {
        checkpoint();
        enlarge_row(&coarse, row, output);
    });
    buffers.recycle(coarse);
    output
}

/// One row of that.
#[inline(always)]
pub fn enlarge_row(coarse: &Grid, row: usize, output: &mut [f32]) {
    let [above, below] = neighbours(row, coarse.height).map(|row| blocks(coarse.row(row)));
    let count = coarse.depth / BLOCK;
    for (column, cell) in output.as_chunks_mut::<BLOCK>().0.chunks_mut(count).enumerate() {
        let [left, right] = neighbours(column, coarse.width).map(|column| column * count);
        for (index, block) in cell.iter_mut().enumerate() {
            let (a, b) = (&above[left + index], &above[right + index]);
            let (c, d) = (&below[left + index], &below[right + index]);
            *block = std::array::from_fn(|i| ((a[i] + b[i]) + (c[i] + d[i])) * 0.25);
        }
    }
}

/// Every depth is a multiple of this, and a fixed length lets the compiler vectorise.
const BLOCK: usize = 16;

fn blocks(values: &[f32]) -> &[[f32; BLOCK]] {
    values.as_chunks().0
}

/// The coarse cells on either side of a fine one, or twice the one it lies on.
fn neighbours(fine: usize, extent: usize) -> [usize; 2] {
    [fine / 2, fine.div_ceil(2).min(extent - 1)]
}
