//! Random layers, and the plain loops that the kernels are held against.

use pulp::Arch;
use rand::{RngExt, SeedableRng};
use rand_xoshiro::Xoshiro256PlusPlus;

use crate::{
    Grid,
    filter::{Activation, Filter},
};

/// The baseline, the best this processor has, and AVX2 where there is a better one.
pub fn instruction_sets() -> Vec<Arch> {
    #[cfg(target_arch = "x86_64")]
    let older = pulp::x86::V3::try_new().map(Arch::V3);
    #[cfg(not(target_arch = "x86_64"))]
    let older = None;
    [Arch::Scalar, Arch::new()].into_iter().chain(older).collect()
}

pub struct Random(Xoshiro256PlusPlus);

impl Random {
    pub fn new() -> Self {
        Self(Xoshiro256PlusPlus::seed_from_u64(0))
    }

    pub fn pick<T: Copy>(&mut self, options: &[T]) -> T {
        options[self.0.random_range(0..options.len())]
    }

    pub fn grid(&mut self, depth: usize) -> Grid {
        let (width, height) = (self.0.random_range(1..40), self.0.random_range(1..7));
        Grid { stride: 1, width, height, depth, data: self.values(width * height * depth) }
    }

    pub fn filter(&mut self, inputs: usize, outputs: usize) -> Filter {
        let size = self.pick(&[1, 3, 5]);
        Filter {
            size,
            stride: self.pick(&[1, 2]),
            inputs,
            weights: self.values(size * size * inputs * outputs),
            bias: self.values(outputs),
            activation: self.pick(&[Activation::Linear, Activation::Relu]),
        }
    }

    fn values(&mut self, count: usize) -> Vec<f32> {
        (0..count).map(|_| self.0.random_range(-1.0..1.0)).collect()
    }
}

/// The definition of a layer, which is depthwise if the filter has one input.
pub fn plain_convolution(filter: &Filter, input: &Grid, addend: Option<&Grid>) -> Grid {
    let Filter { size, stride, inputs, .. } = *filter;
    let (width, height) = (input.width.div_ceil(stride), input.height.div_ceil(stride));
    let depth = filter.bias.len();
    let under = |cell: usize, tap: usize, extent: usize| {
        ((cell * stride + tap) as isize - size as isize / 2).clamp(0, extent as isize - 1) as usize
    };
    let value = |index: usize| {
        let (row, column, output) = (index / depth / width, index / depth % width, index % depth);
        let mut sum = filter.bias[output] + addend.map_or(0.0, |addend| addend.data[index]);
        for tap in 0..size * size {
            let cell = input
                .cell(under(row, tap / size, input.height), under(column, tap % size, input.width));
            for channel in 0..inputs {
                let value = cell[if inputs == 1 { output } else { channel }];
                sum += value * filter.weights[(tap * inputs + channel) * depth + output];
            }
        }
        if filter.activation == Activation::Relu { sum.max(0.0) } else { sum }
    };
    let data = (0..width * height * depth).map(value).collect();
    Grid { stride, width, height, depth, data }
}

pub fn assert_close(found: &Grid, expected: &Grid, tolerance: f32) {
    let shape = |grid: &Grid| (grid.stride, grid.width, grid.height, grid.depth, grid.data.len());
    assert_eq!(shape(found), shape(expected));
    for (found, expected) in found.data.iter().zip(&expected.data) {
        assert!((found - expected).abs() < tolerance, "{found} is not {expected}");
    }
}
