//! Convolution of each channel by itself.

use ddcore_host::checkpoint;
use pulp::{Arch, Simd, WithSimd};
use rayon::prelude::*;

use crate::{Grid, buffers::Buffers, filter::Filter};

/// Neighbouring cells that are computed together, and so share the inputs that they load.
const CELLS: usize = 8;

/// A 3x3 or 5x5 convolution of a multiple of 32 channels, each with a filter of its own.
pub struct Depthwise {
    filter: Filter,
    arch: Arch,
}

impl Depthwise {
    pub fn new(filter: Filter, arch: Arch) -> Self {
        assert!(
            matches!((filter.size, filter.stride), (3 | 5, 1 | 2))
                && filter.bias.len().is_multiple_of(32)
        );
        Self { filter, arch }
    }

    pub fn apply(&self, input: &Grid, buffers: &mut Buffers) -> Grid {
        let filter = &self.filter;
        assert_eq!(input.depth, filter.bias.len());
        let mut output = filter.output_for(input, buffers);
        let rows = output.data.par_chunks_mut(output.width * output.depth);
        rows.enumerate().for_each(|(row, output)| {
            checkpoint();
            self.arch.dispatch(Job { filter, input, row, output });
        });
        output
    }
}

struct Job<'a> {
    filter: &'a Filter,
    input: &'a Grid,
    row: usize,
    output: &'a mut [f32],
}

impl WithSimd for Job<'_> {
    type Output = ();

    #[inline(always)]
    fn with_simd<S: Simd>(self, simd: S) {
        match (self.filter.size, self.filter.stride) {
            (3, 1) => self.run::<S, 3, 1>(simd),
            (3, _) => self.run::<S, 3, 2>(simd),
            (_, 1) => self.run::<S, 5, 1>(simd),
            _ => self.run::<S, 5, 2>(simd),
        }
    }
}

impl Job<'_> {
    #[inline(always)]
    fn run<S: Simd, const SIZE: usize, const STRIDE: usize>(self, simd: S) {
        let Self { filter, input, row, output } = self;
        let (weights, _) = S::as_simd_f32s(&filter.weights);
        let (bias, _) = S::as_simd_f32s(&filter.bias);
        let (output, _) = S::as_mut_simd_f32s(output);
        let floor = simd.splat_f32s(filter.activation.floor());
        let depth = bias.len();
        let mut rows = [weights; SIZE];
        for (tap, values) in rows.iter_mut().enumerate() {
            let source = input.row(filter.source(row, tap, input.height));
            *values = &S::as_simd_f32s(source).0[..input.width * depth];
        }
        for (tile, cells) in output.chunks_mut(CELLS * depth).enumerate() {
            let mut columns = [0; 2 * CELLS + 3];
            for (x, column) in columns.iter_mut().enumerate() {
                *column = filter.source(tile * CELLS, x, input.width) * depth;
            }
            for (channel, &bias) in bias.iter().enumerate() {
                let mut sums = [bias; CELLS];
                for (y, values) in rows.iter().enumerate() {
                    let (values, weights) =
                        (&values[channel..], &weights[y * SIZE * depth + channel..]);
                    let mut under = [bias; 2 * CELLS + 3];
                    for x in 0..(CELLS - 1) * STRIDE + SIZE {
                        under[x] = values[columns[x]];
                    }
                    for x in 0..SIZE {
                        let tap = weights[x * depth];
                        for cell in 0..CELLS {
                            sums[cell] =
                                simd.mul_add_e_f32s(under[cell * STRIDE + x], tap, sums[cell]);
                        }
                    }
                }
                for (cell, sum) in sums.into_iter().enumerate() {
                    if let Some(stored) = cells.get_mut(cell * depth + channel) {
                        *stored = simd.max_f32s(sum, floor);
                    }
                }
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::testing::{Random, assert_close, instruction_sets, plain_convolution};

    #[test]
    fn matches_plain_loops_on_every_instruction_set() {
        let mut random = Random::new();
        for _ in 0..200 {
            let depth = random.pick(&[32, 96]);
            let (input, filter) = (random.grid(depth), random.filter(1, depth));
            for arch in instruction_sets().into_iter().filter(|_| filter.size > 1) {
                let output =
                    Depthwise::new(filter.clone(), arch).apply(&input, &mut Buffers::default());
                assert_close(&output, &plain_convolution(&filter, &input, None), 1e-3);
            }
        }
    }
}
