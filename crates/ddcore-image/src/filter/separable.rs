//! Separable blurs, pyramid steps and gradients.

use crate::Plane;
use crate::math::vectorised;

/// Binomial taps of variance 0.5.
pub(crate) const NARROW: [f32; 3] = [0.25, 0.5, 0.25];
/// Binomial taps of variance 1.5.
pub(crate) const WIDE: [f32; 7] =
    [1.0 / 64.0, 6.0 / 64.0, 15.0 / 64.0, 20.0 / 64.0, 15.0 / 64.0, 6.0 / 64.0, 1.0 / 64.0];
const HALVING: [f32; 4] = [0.125, 0.375, 0.375, 0.125];

/// Reflects `index - offset` into `0..len`, repeating the end values.
#[inline]
pub(crate) fn mirror(index: usize, offset: usize, len: usize) -> usize {
    let position = if index < offset { offset - index - 1 } else { index - offset };
    if position < len {
        return position;
    }
    let folded = position % (2 * len);
    folded.min(2 * len - 1 - folded)
}

/// Mirrors the `len` values at `padded[margin..]` into the rest of `padded`.
pub(crate) fn pad(padded: &mut [f32], margin: usize, len: usize) {
    for index in (0..margin).chain(margin + len..padded.len()) {
        padded[index] = padded[margin + mirror(index, margin, len)];
    }
}

impl Plane {
    /// Convolves both axes with `taps` set `spacing` pixels apart.
    pub(crate) fn blurred<const N: usize>(&self, taps: [f32; N], spacing: usize) -> Plane {
        let margin = N / 2 * spacing;
        Plane::from_rows(self.size(), self.width + 2 * margin, |y, row, padded| {
            let rows =
                std::array::from_fn(|tap| self.row(mirror(y + tap * spacing, margin, self.height)));
            weighted_sum(&mut padded[margin..][..self.width], rows, taps);
            pad(padded, margin, self.width);
            weighted_sum(row, std::array::from_fn(|tap| &padded[tap * spacing..]), taps);
        })
    }

    /// The next level of a pyramid: cell `(x, y)` is centred on pixels `2x..2x + 2`, `2y..2y + 2`.
    pub(crate) fn halved(&self) -> Plane {
        let size = (self.width.div_ceil(2), self.height.div_ceil(2));
        Plane::from_rows(size, 2 * size.0 + 2, |y, row, padded| {
            let rows = std::array::from_fn(|tap| self.row(mirror(2 * y + tap, 1, self.height)));
            weighted_sum(&mut padded[1..][..self.width], rows, HALVING);
            pad(padded, 1, self.width);
            halve_row(row, padded);
        })
    }

    /// Interpolates back to the `size` that this plane was halved from.
    pub(crate) fn doubled(&self, size: (usize, usize)) -> Plane {
        Plane::from_rows(size, self.width + 2, |y, row, scratch| self.doubled_row(y, row, scratch))
    }

    /// Row `y` of [`Self::doubled`]. `scratch` holds at least two more values than a row of `self`.
    pub(crate) fn doubled_row(&self, y: usize, row: &mut [f32], scratch: &mut [f32]) {
        let padded = &mut scratch[..self.width + 2];
        let farther = mirror(y / 2 + 2 * (y % 2), 1, self.height);
        weighted_sum(
            &mut padded[1..][..self.width],
            [self.row(y / 2), self.row(farther)],
            [0.75, 0.25],
        );
        pad(padded, 1, self.width);
        double_row(row, padded);
    }

    /// Scharr's gradient along row `y`, per pixel. Border pixels take their inner neighbours'.
    pub(crate) fn gradient_row(&self, y: usize, along_x: &mut [f32], along_y: &mut [f32]) {
        let y = if self.height >= 3 { y.clamp(1, self.height - 2) } else { y };
        let rows = self.rows_around(y);
        let last = self.width - 1;
        if self.width >= 3 {
            scharr(rows, &mut along_x[1..last], &mut along_y[1..last]);
            for slopes in [along_x, along_y] {
                (slopes[0], slopes[last]) = (slopes[1], slopes[last - 1]);
            }
        } else {
            for x in 0..self.width {
                along_x[x] = 0.5 * (rows[1][last] - rows[1][0]);
                along_y[x] = 0.5 * (rows[2][x] - rows[0][x]);
            }
        }
    }

    /// The mean of all values.
    pub(crate) fn mean(&self) -> f32 {
        (self.data.iter().map(|&value| f64::from(value)).sum::<f64>() / self.data.len() as f64)
            as f32
    }
}

vectorised! {
    /// Sets `out` to the sum of `rows` times `weights`.
    pub(crate) fn weighted_sum<const N: usize>(out: &mut [f32], rows: [&[f32]; N], weights: [f32; N]) {
        let len = out.len();
        assert!(rows.iter().all(|row| row.len() >= len));
        for x in 0..len {
            out[x] = (1..N).fold(weights[0] * rows[0][x], |sum, tap| sum + weights[tap] * rows[tap][x]);
        }
    }

    fn halve_row(out: &mut [f32], padded: &[f32]) {
        let pairs = padded.as_chunks().0;
        for ((out, [a, b]), [c, d]) in out.iter_mut().zip(pairs).zip(&pairs[1..]) {
            *out = HALVING[0] * (a + d) + HALVING[1] * (b + c);
        }
    }

    fn double_row(out: &mut [f32], padded: &[f32]) {
        let (pairs, odd) = out.as_chunks_mut();
        let len = pairs.len();
        let (left, centre, right) = (&padded[..len], &padded[1..][..len], &padded[2..][..len]);
        for x in 0..len {
            pairs[x] = [0.75 * centre[x] + 0.25 * left[x], 0.75 * centre[x] + 0.25 * right[x]];
        }
        if let [last] = odd {
            *last = 0.75 * padded[len + 1] + 0.25 * padded[len];
        }
    }

    fn scharr(rows: [&[f32]; 3], along_x: &mut [f32], along_y: &mut [f32]) {
        let len = along_x.len();
        let along_y = &mut along_y[..len];
        let (above, centre, below) = (&rows[0][..len + 2], &rows[1][..len + 2], &rows[2][..len + 2]);
        for x in 0..len {
            let (falling, rising) = (below[x + 2] - above[x], above[x + 2] - below[x]);
            along_x[x] = 3.0 / 32.0 * (falling + rising) + 10.0 / 32.0 * (centre[x + 2] - centre[x]);
            along_y[x] = 3.0 / 32.0 * (falling - rising) + 10.0 / 32.0 * (below[x + 1] - above[x + 1]);
        }
    }
}
