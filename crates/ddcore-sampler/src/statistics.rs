//! Additive sufficient statistics, so that a move costs what it touches and never a pass over pixels.

use std::ops::{AddAssign, SubAssign};

use ddcore_graph::{LabelGrid, Run};
use ddcore_host::checkpoint_at;
use multiversion::multiversion;
use pulp::Simd;
use rayon::prelude::*;

use crate::codebook::CELLS;
use crate::models::gaussian::Moments;
use crate::models::shading::SurfaceMoments;
use crate::models::texture::{BINS, FILTERS};
use crate::pixels::{FeatureGrid, Pixels};
use crate::rows::{add_products, add_scaled, with_widest};

/// The greatest length of a feature vector.
pub const MAX_FEATURES: usize = 16;

/// All that any model needs to know about a set of pixels.
#[derive(Clone, Debug, Default, serde::Serialize, serde::Deserialize)]
#[repr(C, align(64))]
pub struct Statistics {
    /// The pixel count and the moments of colour.
    pub colour: Moments,
    /// The sum of the feature vectors.
    pub feature_sum: [f64; MAX_FEATURES],
    /// The sum of their squared lengths.
    pub feature_squares: f64,
    /// The pixels in each cell of the codebook.
    pub cells: [u32; CELLS],
    /// The pixels in each bin of each filter.
    pub texture: [u32; FILTERS * BINS],
    /// The moments of position, alone and with colour.
    pub surface: SurfaceMoments,
}

impl Statistics {
    /// The statistics of each label of a grid.
    pub fn of_labels(pixels: &Pixels, grid: LabelGrid) -> Vec<Self> {
        let runs = grid.runs();
        let labels = (0..grid.count).into_par_iter().with_min_len(32);
        labels
            .inspect(|&label| checkpoint_at(label))
            .map(|label| Self::of_runs(pixels, runs.of(label)))
            .collect()
    }

    /// The statistics of some runs of pixels.
    pub fn of_runs(pixels: &Pixels, runs: &[Run]) -> Self {
        with_widest!(|simd, pixels: &'a Pixels<'a>, runs: &'a [Run]| -> Statistics {
            match pixels.colour.len() {
                1 => sum_runs::<_, 1>(simd, pixels, runs),
                2 => sum_runs::<_, 2>(simd, pixels, runs),
                _ => sum_runs::<_, 3>(simd, pixels, runs),
            }
        })
    }

    /// The number of pixels.
    #[inline]
    pub fn area(&self) -> f64 {
        self.colour.count
    }

    /// Sets only the moments of colour and features, all that a Gaussian needs, to those of a union.
    #[inline]
    pub(crate) fn set_moments(&mut self, a: &Self, b: &Self) {
        (self.colour, self.feature_sum, self.feature_squares) =
            (a.colour, a.feature_sum, a.feature_squares);
        self.zip_moments(b, |a, b| *a += b);
    }

    #[inline(always)]
    fn zip_moments(&mut self, other: &Self, real: impl Fn(&mut f64, f64)) {
        real(&mut self.colour.count, other.colour.count);
        each(&mut self.colour.sum, &other.colour.sum, &real);
        each(self.colour.products.as_flattened_mut(), other.colour.products.as_flattened(), &real);
        each(&mut self.feature_sum, &other.feature_sum, &real);
        real(&mut self.feature_squares, other.feature_squares);
    }

    /// Applies one operation to every pair of matching numbers.
    #[inline(always)]
    fn zip(&mut self, other: &Self, real: impl Fn(&mut f64, f64), count: impl Fn(&mut u32, u32)) {
        self.zip_moments(other, &real);
        each(&mut self.cells, &other.cells, &count);
        each(&mut self.texture, &other.texture, &count);
        let (ours, theirs) = (&mut self.surface, &other.surface);
        each(ours.position.as_flattened_mut(), theirs.position.as_flattened(), &real);
        each(ours.colour.as_flattened_mut(), theirs.colour.as_flattened(), &real);
    }
}

#[inline(always)]
fn each<T: Copy>(ours: &mut [T], theirs: &[T], apply: impl Fn(&mut T, T)) {
    ours.iter_mut().zip(theirs).for_each(|(ours, &theirs)| apply(ours, theirs));
}

impl AddAssign<&Self> for Statistics {
    fn add_assign(&mut self, other: &Self) {
        #[multiversion(targets = "simd")]
        fn add(ours: &mut Statistics, theirs: &Statistics) {
            ours.zip(theirs, |a, b| *a += b, |a, b| *a += b);
        }
        add(self, other);
    }
}

impl SubAssign<&Self> for Statistics {
    fn sub_assign(&mut self, other: &Self) {
        #[multiversion(targets = "simd")]
        fn subtract(ours: &mut Statistics, theirs: &Statistics) {
            ours.zip(theirs, |a, b| *a -= b, |a, b| *a -= b);
        }
        subtract(self, other);
    }
}

#[inline(always)]
fn sum_runs<S: Simd, const CHANNELS: usize>(simd: S, pixels: &Pixels, runs: &[Run]) -> Statistics {
    let mut statistics = Statistics::default();
    let Statistics { cells, texture, surface, .. } = &mut statistics;
    let (mut products, mut features) = ([[0.0; 3]; 3], [[0.0; MAX_FEATURES]; 2]);
    let origin = pixels.palette.origin;
    for run in runs {
        checkpoint_at(run.row as usize);
        let span = run.cells(pixels.width);
        let planes: [_; CHANNELS] =
            std::array::from_fn(|channel| &pixels.colour[channel][span.clone()]);
        let (palette, codes) = (&pixels.palette.cells[span.clone()], &pixels.texture[span.clone()]);
        surface.add_run_with(
            simd,
            pixels.frame,
            *run,
            #[inline(always)]
            |pixel: usize| {
                cells[palette[pixel] as usize % CELLS] += 1;
                for filter in 0..FILTERS {
                    texture[filter * BINS + codes[pixel][filter] as usize % BINS] += 1;
                }
                let mut colour = [0.0; 3];
                for i in 0..CHANNELS {
                    colour[i] = f64::from(planes[i][pixel]) - origin[i];
                    for j in 0..=i {
                        products[i][j] += colour[i] * colour[j];
                    }
                }
                colour
            },
        );
        add_features(simd, &mut features, &pixels.features, *run);
    }
    statistics.colour = Moments {
        count: surface.position[0][0],
        sum: surface.colour.map(|terms| terms[0]),
        products: std::array::from_fn(|i| std::array::from_fn(|j| products[i.max(j)][i.min(j)])),
    };
    (statistics.feature_sum, statistics.feature_squares) =
        (features[0], crate::math::sum(&features[1]));
    statistics
}

/// Adds a run to the sums of each feature, and of its square.
#[inline(always)]
fn add_features<S: Simd>(
    simd: S,
    [sums, squares]: &mut [[f64; MAX_FEATURES]; 2],
    grid: &FeatureGrid,
    run: Run,
) {
    let stride = grid.stride as u32;
    let row = (run.row / stride) as usize * grid.width;
    let (mut column, mut start) = (run.start / stride, run.start);
    while start < run.end {
        let end = run.end.min((column + 1) * stride);
        // Reading on into the next cells keeps the length fixed; their share has no weight.
        let rest = &grid.data[(row + column as usize) * grid.depth..];
        let mut vector = [0.0; MAX_FEATURES];
        match rest.first_chunk::<MAX_FEATURES>() {
            Some(values) => {
                vector =
                    std::array::from_fn(|i| if i < grid.depth { values[i].into() } else { 0.0 })
            }
            None => vector
                .iter_mut()
                .zip(&rest[..grid.depth])
                .for_each(|(wide, &value)| *wide = value.into()),
        }
        let mut weighted = [0.0; MAX_FEATURES];
        add_scaled(simd, &mut weighted, (end - start).into(), &vector);
        add_scaled(simd, sums, 1.0, &weighted);
        add_products(simd, squares, &weighted, &vector);
        (column, start) = (column + 1, end);
    }
}
