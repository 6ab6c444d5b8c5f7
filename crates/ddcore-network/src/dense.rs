//! Direct convolution across all channels, with a tile of cells by outputs held in registers.

use std::ops::Range;

use ddcore_host::checkpoint;
use pulp::{Simd, bytemuck};
use rayon::prelude::*;

use crate::arithmetic::{Arithmetic, Kernel, Products, Words};
use crate::grid::Band;
use crate::words::{store, unit_for, weight_words};
use crate::{Grid, buffers::Buffers, filter::Filter};

/// Cells per parallel job of a 1x1 filter: few enough to share out the coarsest map, and whole tiles.
const JOB_CELLS: usize = 24;
/// Rows per parallel job of a larger one.
pub const JOB_ROWS: usize = 4;
/// The most cells in a tile.
const TILE: usize = 8;

/// A convolution whose outputs, a multiple of 16, each see every input channel.
pub struct Dense {
    /// Its weights are words, regrouped as panels x taps x inputs x `panel`.
    filter: Filter,
    /// What a unit of each output's weights is worth.
    units: Vec<f32>,
    /// Outputs computed at once.
    panel: usize,
    arithmetic: Arithmetic,
}

/// Room for the input under some cells, as words, with the border repeated outwards.
#[derive(Default)]
pub struct Window(Vec<f32>);

impl Dense {
    pub fn new(mut filter: Filter, arithmetic: Arithmetic) -> Self {
        let (outputs, paired) = (filter.bias.len(), arithmetic.is_paired());
        assert!(outputs.is_multiple_of(16) && (!paired || filter.inputs.is_multiple_of(2)));
        let is_wide = arithmetic.dispatch(Lanes) == 16 && outputs.is_multiple_of(32);
        let panel = if is_wide { 32 } else { 16 };
        let (words, units) = weight_words(filter.weights, outputs, paired);
        filter.weights = Vec::with_capacity(words.len());
        for first in (0..outputs).step_by(panel) {
            for row in words.chunks(outputs) {
                filter.weights.extend_from_slice(&row[first..first + panel]);
            }
        }
        Self { filter, units, panel, arithmetic }
    }

    /// Output channels.
    pub fn depth(&self) -> usize {
        self.filter.bias.len()
    }

    pub fn apply(&self, input: &Grid, buffers: &mut Buffers) -> Grid {
        let mut output = self.filter.output_for(input, buffers);
        self.in_parallel(input, &mut output, false);
        output
    }

    /// Adds the convolution to `output`, and then applies the activation to the sum.
    pub fn add_to(&self, input: &Grid, output: &mut Grid) {
        self.in_parallel(input, output, true);
    }

    /// Fills `output` with a 1x1 filter's consecutive cells from number `first`, on this thread.
    pub fn write_cells(&self, input: &Grid, first: usize, output: &mut [f32], window: &mut Window) {
        assert!(self.is_pointwise());
        self.arithmetic.dispatch(Job {
            layer: self,
            input,
            top: 0,
            first,
            output,
            window,
            add: false,
        });
    }

    /// The rows, of an input with `height` of them, that some rows of output depend on.
    pub fn rows_under(&self, rows: &Range<usize>, height: usize) -> Range<usize> {
        let filter = &self.filter;
        filter.source(rows.start, 0, height)
            ..filter.source(rows.end - 1, filter.size - 1, height) + 1
    }

    /// Computes a larger filter's `rows` from those [under](Self::rows_under) them, on this thread.
    pub fn write_band(
        &self,
        input: &Band,
        rows: Range<usize>,
        output: &mut Band,
        window: &mut Window,
    ) {
        assert!(!self.is_pointwise());
        let (Band { grid: input, top }, width) =
            (input, input.grid.width.div_ceil(self.filter.stride));
        output.reset(width, self.depth(), rows);
        let (first, output) = (output.top * width, &mut output.grid.data);
        self.arithmetic.dispatch(Job {
            layer: self,
            input,
            top: *top,
            first,
            output,
            window,
            add: false,
        });
    }

    fn in_parallel(&self, input: &Grid, output: &mut Grid, add: bool) {
        assert_eq!((input.depth, output.depth), (self.filter.inputs, self.depth()));
        let cells = match self.is_pointwise() {
            true => JOB_CELLS * (output.width * output.height / 300).clamp(1, 8),
            false => JOB_ROWS * output.width,
        };
        let jobs = output.data.par_chunks_mut(cells * self.depth());
        jobs.enumerate().for_each_init(Window::default, |window, (index, output)| {
            checkpoint();
            let first = index * cells;
            self.arithmetic.dispatch(Job {
                layer: self,
                input,
                top: 0,
                first,
                output,
                window,
                add,
            });
        });
    }

    fn is_pointwise(&self) -> bool {
        (self.filter.size, self.filter.stride) == (1, 1)
    }

    /// The words that hold one cell of input.
    fn cell_words(&self) -> usize {
        self.filter.inputs >> usize::from(self.arithmetic.is_paired())
    }
}

/// Asks how many words a vector holds.
struct Lanes;

impl Kernel for Lanes {
    type Output = usize;

    fn run<P: Products>(self, _: P) -> usize {
        P::Simd::F32_LANES
    }
}

struct Job<'a> {
    layer: &'a Dense,
    input: &'a Grid,
    /// The row of its map at which `input` starts.
    top: usize,
    /// The number of the first cell of output. Unless the filter is 1x1, `output` is whole rows.
    first: usize,
    output: &'a mut [f32],
    window: &'a mut Window,
    add: bool,
}

/// How a job's input lies in its window.
struct Layout {
    /// The cells in a row of output.
    width: usize,
    /// The words from one row of input to the next.
    row_words: usize,
    /// What a unit of input is worth.
    unit: f32,
}

impl Kernel for Job<'_> {
    type Output = ();

    #[inline(always)]
    fn run<P: Products>(mut self, products: P) {
        let layout = self.fill_window();
        // Each tile leaves a few registers for the weights and one input.
        match (P::Simd::F32_LANES, self.layer.panel) {
            (16, 32) => self.convolve::<P, TILE, 2>(products, layout),
            (16, _) => self.convolve::<P, TILE, 1>(products, layout),
            (8, _) => self.convolve::<P, 6, 2>(products, layout),
            (4, _) => self.convolve::<P, 4, 4>(products, layout),
            _ => self.convolve::<P, 2, 16>(products, layout),
        }
    }
}

impl Job<'_> {
    #[inline(always)]
    fn fill_window(&mut self) -> Layout {
        let Self { layer, input, top, first, .. } = *self;
        let (&Filter { size, stride, .. }, words) = (&layer.filter, layer.cell_words());
        let cells = self.output.len() / layer.depth();
        // To a 1x1 filter, any cells are one row.
        let (width, line, first_row, values) = if layer.is_pointwise() {
            (cells, cells, 0, &input.data[first * input.depth..][..cells * input.depth])
        } else {
            let width = input.width.div_ceil(stride);
            (width, input.width, first / width, &input.data[..])
        };
        let (rows, length) = ((cells / width - 1) * stride + size, line * input.depth);
        let source =
            |row| (layer.filter.source(first_row, row, top + values.len() / length) - top) * length;
        let seen = &values[source(0)..source(rows - 1) + length];
        let unit = if layer.arithmetic.is_paired() { Some(unit_for(seen)) } else { None };

        // The last tile of a row may read on past its end, for cells that are never stored.
        let (margin, row_words) = (size / 2, (line + size - 1) * words);
        self.window.0.resize(rows * row_words + TILE * stride * words, 0.0);
        for (row, padded) in self.window.0.chunks_mut(row_words).take(rows).enumerate() {
            store(
                &values[source(row)..][..length],
                unit,
                &mut padded[margin * words..][..line * words],
            );
            for beyond in 0..margin {
                let last = margin + line - 1;
                padded.copy_within(margin * words..(margin + 1) * words, beyond * words);
                padded.copy_within(last * words..(last + 1) * words, (last + 1 + beyond) * words);
            }
        }
        Layout { width, row_words, unit: unit.unwrap_or(1.0) }
    }

    #[inline(always)]
    fn convolve<P: Products, const CELLS: usize, const VECTORS: usize>(
        self,
        products: P,
        layout: Layout,
    ) {
        let (Dense { filter, units, panel, .. }, simd) = (self.layer, products.simd());
        let (depth, words) = (self.layer.depth(), self.layer.cell_words());
        let (floor, zero) = (simd.splat_f32s(filter.activation.floor()), simd.splat_f32s(0.0));
        let (step, taps) = (filter.stride * words, filter.size * words);
        let panels = filter.weights.chunks(filter.weights.len() / depth * panel);
        for (weights, channel) in panels.zip((0..depth).step_by(*panel)) {
            let weights = vectors::<P, VECTORS>(weights);
            let bias = vectors::<P, VECTORS>(&filter.bias[channel..])[0];
            let mut scale = vectors::<P, VECTORS>(&units[channel..])[0];
            for scale in &mut scale {
                *scale = simd.mul_f32s(*scale, simd.splat_f32s(layout.unit));
            }
            for (row, cells) in self.output.chunks_mut(layout.width * depth).enumerate() {
                let (mut start, mut rest) = (row * filter.stride * layout.row_words, cells);
                while !rest.is_empty() {
                    let mut sums = [[zero; VECTORS]; CELLS];
                    for tap in 0..filter.size {
                        let values = &self.window.0[start + tap * layout.row_words..];
                        accumulate(
                            products,
                            values,
                            step,
                            &weights[tap * taps..][..taps],
                            &mut sums,
                        );
                    }
                    for sums in sums {
                        let Some(cell) = rest.split_off_mut(..depth) else { break };
                        let stored: &mut [Words<P>] = bytemuck::cast_slice_mut(
                            &mut cell[channel..][..VECTORS * P::Simd::F32_LANES],
                        );
                        for vector in 0..VECTORS {
                            let base = if self.add {
                                simd.add_f32s(bias[vector], stored[vector])
                            } else {
                                bias[vector]
                            };
                            let sum = simd.mul_add_e_f32s(
                                products.as_floats(sums[vector]),
                                scale[vector],
                                base,
                            );
                            stored[vector] = simd.max_f32s(sum, floor);
                        }
                    }
                    start += CELLS * step;
                }
            }
        }
    }
}

#[inline(always)]
fn vectors<P: Products, const VECTORS: usize>(values: &[f32]) -> &[[Words<P>; VECTORS]] {
    P::Simd::as_simd_f32s(values).0.as_chunks().0
}

/// Adds to each cell's sums the product of `weights` with its values, which start `step` apart.
#[inline(always)]
fn accumulate<P: Products, const CELLS: usize, const VECTORS: usize>(
    products: P,
    values: &[f32],
    step: usize,
    weights: &[[Words<P>; VECTORS]],
    sums: &mut [[Words<P>; VECTORS]; CELLS],
) {
    let mut runs = [values; CELLS];
    for cell in 0..CELLS {
        runs[cell] = &values[cell * step..][..weights.len()];
    }
    // Indexing by a range lets the compiler drop every bounds check from the loop.
    for index in 0..weights.len() {
        for cell in 0..CELLS {
            let value = products.simd().splat_f32s(runs[cell][index]);
            for vector in 0..VECTORS {
                let sum = &mut sums[cell][vector];
                *sum = products.add_product(*sum, value, weights[index][vector]);
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::filter::Activation;
    use crate::testing::{Random, assert_close, instruction_sets, plain_convolution};

    fn arithmetics() -> impl Iterator<Item = Arithmetic> {
        instruction_sets().into_iter().map(Arithmetic::Floats).chain(Arithmetic::available())
    }

    #[test]
    fn matches_plain_loops_in_every_arithmetic() {
        let mut random = Random::new();
        for _ in 0..120 {
            let (inputs, outputs) = (random.pick(&[4, 16, 40]), random.pick(&[16, 32, 48, 64]));
            let (input, filter) = (random.grid(inputs), random.filter(inputs, outputs));
            for arithmetic in arithmetics() {
                let terms = (filter.size * filter.size * inputs) as f32;
                // Each of up to 1,000 weights is rounded to about a part in 1,000.
                let tolerance = if arithmetic.is_paired() { 1e-3 + 1e-4 * terms } else { 1e-3 };
                let layer = Dense::new(filter.clone(), arithmetic);
                let mut output = layer.apply(&input, &mut Buffers::default());
                assert_close(&output, &plain_convolution(&filter, &input, None), tolerance);
                let sum = plain_convolution(&filter, &input, Some(&output));
                layer.add_to(&input, &mut output);
                assert_close(&output, &sum, tolerance);
            }
        }
    }

    #[test]
    fn the_largest_sums_do_not_overflow() {
        for (inputs, level) in [(2, -3.0), (16, 1e9), (576, 1.0), (576, -1e-9), (64, 0.0)] {
            let (weights, bias) = (vec![0.7; inputs * 16], vec![0.0; 16]);
            let filter = Filter {
                size: 1,
                stride: 1,
                inputs,
                weights,
                bias,
                activation: Activation::Linear,
            };
            let input =
                Grid { stride: 1, width: 1, height: 1, depth: inputs, data: vec![level; inputs] };
            let expected = plain_convolution(&filter, &input, None);
            for arithmetic in arithmetics() {
                let found =
                    Dense::new(filter.clone(), arithmetic).apply(&input, &mut Buffers::default());
                assert_close(&found, &expected, 2e-3 * expected.data[0].abs() + 1e-30);
            }
        }
    }
}
