//! The local energy of Gabor pairs at 16 orientations.
//!
//! Energy varies slowly, so it is taken once for each *cell* of 2 x 2 pixels, with the filters
//! centred on the cell. A filter is the sum of two parts that are even or odd in each axis, and its
//! mirror image is their difference. So the four quadrants of a patch are folded into one, and
//! two orientations share each product: a sixteenth of the work of plain convolution.

use std::array;
use std::f32::consts::PI;

use ddcore_host::checkpoint;
use pulp::{Arch, Simd, WithSimd};
use rayon::prelude::*;

pub use super::energies::{BLOCK, Energies, Energy, LocalMeans};
use super::separable::{mirror, pad};
use crate::Plane;
use crate::math::vectorised;

/// Orientation `k` has its normal `k / 16` of a half turn from the x axis towards the y axis:
/// 0 answers to vertical strokes, and 8 to horizontal ones.
pub const ORIENTATIONS: usize = 16;
/// The pixels along a cell's side.
pub const CELL: usize = 2;
/// The pixels along a filter's side.
pub const SIDE: usize = 2 * RADIUS;
const RADIUS: usize = 8;
const UPRIGHT: usize = ORIENTATIONS / 2;
/// The cells by which a filter reaches past its own.
const REACH: usize = RADIUS / CELL;
/// Rows are worked in whole vectors of the widest kind.
pub const LANES: usize = 16;
/// The cells in a parallel task.
const TASK_CELLS: usize = 4096;

/// A filter's taps, by row and column.
pub type Kernel = [[f32; SIDE]; SIDE];

/// Cosine and sine filters of zero mean and unit norm.
pub struct GaborBank {
    pairs: [[Kernel; 2]; ORIENTATIONS],
    /// The row and column, counted from the centre, of each tap in a quadrant.
    taps: Vec<(usize, usize)>,
    /// For each tap, the cosines' parts that are even in both axes, at orientations 0 to 8.
    even_even: Vec<[f32; UPRIGHT + 1]>,
    /// Their parts that are odd in both, at 1 to 7.
    odd_odd: Vec<[f32; UPRIGHT - 1]>,
    /// The sines' parts that are odd in x, at 0 to 7.
    odd_in_x: Vec<[f32; UPRIGHT]>,
    /// Their parts that are odd in y, at 1 to 8.
    odd_in_y: Vec<[f32; UPRIGHT]>,
}

/// The unit normal of an orientation, as x and y.
pub fn normal(orientation: f32) -> (f32, f32) {
    let (sine, cosine) = (orientation * PI / ORIENTATIONS as f32).sin_cos();
    (cosine, sine)
}

fn in_support(x: f32, y: f32) -> bool {
    x.hypot(y) <= RADIUS as f32 - 0.3
}

fn pair(orientation: usize, wavelength: f32, across: f32, along: f32) -> [Kernel; 2] {
    let (cosine, sine) = normal(orientation as f32);
    let offset = |index: usize| index as f32 + 0.5 - RADIUS as f32;
    let windowed = |wave: &dyn Fn(f32) -> f32| -> Kernel {
        array::from_fn(|row| {
            array::from_fn(|column| {
                let (x, y) = (offset(column), offset(row));
                let (u, v) = (x * cosine + y * sine, y * cosine - x * sine);
                let envelope = (-0.5 * ((u / across).powi(2) + (v / along).powi(2))).exp();
                if in_support(x, y) { envelope * wave(2.0 * PI * u / wavelength) } else { 0.0 }
            })
        })
    };
    let sum = |kernel: Kernel| kernel.as_flattened().iter().sum::<f32>();
    let level = sum(windowed(&f32::cos)) / sum(windowed(&|_| 1.0));
    [windowed(&|phase| phase.cos() - level), windowed(&f32::sin)].map(|kernel| {
        let norm = sum(kernel.map(|row| row.map(|tap| tap * tap))).sqrt();
        kernel.map(|row| row.map(|tap| tap / norm))
    })
}

impl GaborBank {
    /// Waves of this length under a Gaussian with these deviations across and along the stroke.
    pub fn new(wavelength: f32, across: f32, along: f32) -> Self {
        let pairs = array::from_fn(|orientation| pair(orientation, wavelength, across, along));
        let taps: Vec<_> = (0..RADIUS * RADIUS)
            .map(|index| (index / RADIUS, index % RADIUS))
            .filter(|&(y, x)| in_support(x as f32 + 0.5, y as f32 + 0.5))
            .collect();
        fn parts<const N: usize>(
            pairs: &[[Kernel; 2]],
            taps: &[(usize, usize)],
            phase: usize,
            parity_in_x: f32,
        ) -> Vec<[f32; N]> {
            let part = |kernel: &Kernel, (y, x): (usize, usize)| {
                let row = &kernel[RADIUS + y];
                0.5 * (row[RADIUS + x] + parity_in_x * row[RADIUS - 1 - x])
            };
            taps.iter().map(|&tap| array::from_fn(|k| part(&pairs[k][phase], tap))).collect()
        }
        Self {
            even_even: parts(&pairs, &taps, 0, 1.0),
            odd_odd: parts(&pairs[1..], &taps, 0, -1.0),
            odd_in_x: parts(&pairs, &taps, 1, -1.0),
            odd_in_y: parts(&pairs[1..], &taps, 1, 1.0),
            pairs,
            taps,
        }
    }

    /// The cosine and the sine filter of an orientation.
    pub fn pair(&self, orientation: usize) -> &[Kernel; 2] {
        &self.pairs[orientation]
    }

    /// Filters a plane, which is mirrored at its borders.
    pub fn energies(&self, plane: &Plane) -> Energies {
        let (width, height) = (plane.width.div_ceil(CELL), plane.height.div_ceil(CELL));
        let pitch = width.next_multiple_of(LANES);
        let mut values = vec![Energy::default(); height * ORIENTATIONS * pitch];
        let rows = TASK_CELLS.div_ceil(width).max(8);
        let strips = values.par_chunks_mut(rows * ORIENTATIONS * pitch);
        strips.enumerate().for_each(|(strip, values)| {
            checkpoint();
            self.filter_strip(plane, strip * rows, pitch, values);
        });
        Energies { width, height, pitch, values }
    }

    /// Fills the rows of cells from `top`.
    fn filter_strip(&self, plane: &Plane, top: usize, pitch: usize, values: &mut [Energy]) {
        // A padded row holds its even pixels and then its odd ones, so a tap reads consecutive values.
        let half = pitch + LANES;
        let length = CELL * half;
        let mut padded = vec![0.0; CELL * (plane.width.div_ceil(CELL) + 2 * REACH)];
        let height = values.len() / (ORIENTATIONS * pitch);
        let mut rows = vec![0.0; length * (CELL * (height - 1) + SIDE)];
        for (index, row) in rows.chunks_exact_mut(length).enumerate() {
            let source = plane.row(mirror(CELL * top + index, RADIUS - 1, plane.height));
            padded[RADIUS..][..plane.width].copy_from_slice(source);
            pad(&mut padded, RADIUS, plane.width);
            let (evens, odds) = row.split_at_mut(half);
            deinterleave(evens, odds, &padded);
        }
        let place = |y: usize, pixel: usize| y * length + pixel % CELL * half + pixel / CELL;
        let starts = |&(y, x): &_| [place(y, RADIUS + 1 + x), place(y, RADIUS - x)];
        let starts: &Vec<_> = &self.taps.iter().map(starts).collect();

        let [mut sums, mut differences] = [0; 2].map(|_| vec![0.0; RADIUS * length]);
        // A row for each of the orientations 0 to 8. The parts that vanish stay 0.
        let mut parts = [0; 4].map(|_| vec![0.0; (UPRIGHT + 1) * pitch]);
        for (y, values) in values.chunks_exact_mut(ORIENTATIONS * pitch).enumerate() {
            fold(&mut sums, &mut differences, &rows[CELL * y * length..][..SIDE * length]);
            let [a, b, c, d] = &mut parts;
            convolve(&sums, starts, 1.0, &self.even_even, a);
            convolve(&differences, starts, -1.0, &self.odd_odd, &mut b[pitch..UPRIGHT * pitch]);
            convolve(&sums, starts, -1.0, &self.odd_in_x, &mut c[..UPRIGHT * pitch]);
            convolve(&differences, starts, 1.0, &self.odd_in_y, &mut d[pitch..]);
            combine(values, &parts);
        }
    }
}

vectorised! {
    fn deinterleave(evens: &mut [f32], odds: &mut [f32], pixels: &[f32]) {
        for ((even, odd), pair) in evens.iter_mut().zip(odds).zip(pixels.as_chunks().0) {
            [*even, *odd] = *pair;
        }
    }

    /// Adds and subtracts the rows that lie equally far below and above the middle.
    fn fold(sums: &mut [f32], differences: &mut [f32], rows: &[f32]) {
        let length = rows.len() / SIDE;
        let row = |index: usize| &rows[index * length..][..length];
        for step in 0..RADIUS {
            let (below, above) = (row(RADIUS + step), row(RADIUS - 1 - step));
            let sums = &mut sums[step * length..][..length];
            let differences = &mut differences[step * length..][..length];
            for x in 0..length {
                (sums[x], differences[x]) = (below[x] + above[x], below[x] - above[x]);
            }
        }
    }

    /// Each orientation's energies, from the two parts of its cosine and the two of its sine.
    fn combine(values: &mut [Energy], parts: &[Vec<f32>; 4]) {
        let pitch = values.len() / ORIENTATIONS;
        for (orientation, values) in values.chunks_exact_mut(pitch).enumerate() {
            let (k, sign) = if orientation <= UPRIGHT { (orientation, 1.0) } else { (ORIENTATIONS - orientation, -1.0) };
            let row = |part: usize| &parts[part][k * pitch..][..pitch];
            let (a, b, c, d) = (row(0), row(1), row(2), row(3));
            for x in 0..pitch {
                let (cosine, sine) = (a[x] + sign * b[x], c[x] + sign * d[x]);
                values[x] = Energy::new(cosine * cosine + sine * sine);
            }
        }
    }
}

/// Writes a row of responses for each of `N` parts of filters that have one parity in x. `starts`
/// says where in `rows` each tap finds the pixels to the right and to the left of the first cell.
// Apart from its caller, its sums stay in registers.
#[inline(never)]
fn convolve<const N: usize>(
    rows: &[f32],
    starts: &[[usize; 2]],
    parity: f32,
    weights: &[[f32; N]],
    responses: &mut [f32],
) {
    Arch::new().dispatch(Convolution { rows, starts, parity, weights, responses });
}

struct Convolution<'a, const N: usize> {
    rows: &'a [f32],
    starts: &'a [[usize; 2]],
    parity: f32,
    weights: &'a [[f32; N]],
    responses: &'a mut [f32],
}

impl<const N: usize> WithSimd for Convolution<'_, N> {
    type Output = ();

    #[inline(always)]
    fn with_simd<S: Simd>(mut self, simd: S) {
        let (mut x, pitch) = (0, self.responses.len() / N);
        // Only the widest instruction set has the registers for two vectors at once.
        while S::F32_LANES == LANES && x + 2 * LANES <= pitch {
            self.respond::<S, 2>(simd, x, pitch);
            x += 2 * LANES;
        }
        for x in (x..pitch).step_by(S::F32_LANES) {
            self.respond::<S, 1>(simd, x, pitch);
        }
    }
}

impl<const N: usize> Convolution<'_, N> {
    /// Does `V` vectors of cells from column `x`.
    #[inline(always)]
    fn respond<S: Simd, const V: usize>(&mut self, simd: S, x: usize, pitch: usize) {
        let (rows, len) = (&self.rows[x..], V * S::F32_LANES);
        let mut sums = [[simd.splat_f32s(0.0); V]; N];
        let parity = simd.splat_f32s(self.parity);
        for (&[right, left], weights) in self.starts.iter().zip(self.weights) {
            let right = S::as_simd_f32s(&rows[right..right + len]).0;
            let left = S::as_simd_f32s(&rows[left..left + len]).0;
            for v in 0..V {
                let folded = simd.mul_add_e_f32s(parity, left[v], right[v]);
                for k in 0..N {
                    sums[k][v] =
                        simd.mul_add_e_f32s(simd.splat_f32s(weights[k]), folded, sums[k][v]);
                }
            }
        }
        for k in 0..N {
            let stored = S::as_mut_simd_f32s(&mut self.responses[k * pitch + x..][..len]).0;
            stored.copy_from_slice(&sums[k]);
        }
    }
}
