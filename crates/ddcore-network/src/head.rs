//! The last layers, which give the edges, a band of rows at a time.

use ddcore_host::checkpoint;
use pulp::Arch;
use rayon::prelude::*;

use crate::Grid;
use crate::buffers::Buffers;
use crate::dense::{Dense, Window};
use crate::grid::Band;
use crate::resample::enlarge_row;

/// The rows of cells in a band.
const ROWS: usize = 8;

/// The layers from stride 4 up to the pixels.
pub struct Head {
    pub coarse: Dense,
    pub up2: Dense,
    /// Each cell's first four outputs are the logits of its two by two pixels.
    pub edges: Dense,
    pub arch: Arch,
}

impl Head {
    /// The probability of an edge at each pixel.
    pub fn apply(
        &self,
        up4: &Grid,
        skip: &Grid,
        (width, height): (usize, usize),
        buffers: &mut Buffers,
    ) -> Vec<f32> {
        let coarse = self.coarse.apply(up4, buffers);
        let mut edges = vec![0.0; width * height];
        edges.par_chunks_mut(2 * ROWS * width).enumerate().for_each_init(
            <([Band; 3], Window)>::default,
            |([merged, hidden, logits], window), (index, pixels)| {
                checkpoint();
                let rows = index * ROWS..((index + 1) * ROWS).min(skip.height);
                merged.reset(skip.width, skip.depth, self.up2.rows_under(&rows, skip.height));
                self.arch.dispatch(
                    #[inline(always)]
                    || merge(&coarse, skip, merged),
                );
                self.up2.write_band(merged, rows.clone(), hidden, window);
                logits.reset(skip.width, self.edges.depth(), rows);
                self.edges.write_cells(&hidden.grid, 0, &mut logits.grid.data, window);
                self.arch.dispatch(
                    #[inline(always)]
                    || unfold(&logits.grid, width, pixels),
                );
            },
        );
        buffers.recycle(coarse);
        edges
    }
}

/// The positive part of the sum of a coarse map and one of twice its resolution.
#[inline(always)]
fn merge(coarse: &Grid, fine: &Grid, merged: &mut Band) {
    for (sums, row) in merged.grid.data.chunks_mut(fine.width * fine.depth).zip(merged.top..) {
        enlarge_row(coarse, row, sums);
        sums.iter_mut().zip(fine.row(row)).for_each(|(sum, fine)| *sum = (*sum + fine).max(0.0));
    }
}

/// The probabilities of the pixels under some cells.
#[inline(always)]
fn unfold(logits: &Grid, width: usize, pixels: &mut [f32]) {
    for (y, pixels) in pixels.chunks_mut(width).enumerate() {
        let (cells, (pairs, odd)) = (logits.row(y / 2), pixels.as_chunks_mut());
        let pair_of = |cell: &[f32]| cell.as_chunks::<2>().0[y % 2];
        for (pair, cell) in pairs.iter_mut().zip(cells.chunks_exact(logits.depth)) {
            *pair = pair_of(cell);
        }
        odd.fill(pair_of(&cells[cells.len() - logits.depth..])[0]);
    }
    pixels.iter_mut().for_each(|pixel| *pixel = sigmoid(*pixel));
}

/// The logistic function to within 1e-5, in arithmetic that vectorises, unlike a call to `exp`.
#[inline(always)]
fn sigmoid(logit: f32) -> f32 {
    let x = logit.clamp(-30.0, 30.0) / -32.0;
    let root = [5.0, 4.0, 3.0, 2.0, 1.0].iter().fold(1.0, |sum, n: &f32| 1.0 + sum * x * n.recip());
    1.0 / (1.0 + (0..5).fold(root, |power, _| power * power))
}

#[cfg(test)]
mod tests {
    use super::sigmoid;

    #[test]
    fn sigmoid_is_accurate_and_rises() {
        let logits: Vec<_> = (-400..=400).map(|step| step as f32 / 8.0).collect();
        for &logit in &logits {
            assert!((sigmoid(logit) - 1.0 / (1.0 + (-logit).exp())).abs() < 1e-5, "{logit}");
        }
        assert!(logits.iter().map(|&logit| sigmoid(logit)).is_sorted());
    }
}
