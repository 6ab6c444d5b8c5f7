//! Resampling to any size.

use super::separable::weighted_sum;
use crate::Plane;
use crate::math::add_scaled;

/// For each output position, the first input that it reads, and `span` weights.
struct Taps {
    span: usize,
    firsts: Vec<usize>,
    weights: Vec<f32>,
}

impl Taps {
    /// A triangle, widened when reducing so that fine detail does not alias.
    fn new(from: usize, to: usize) -> Self {
        let ratio = from as f64 / to as f64;
        let reach = ratio.max(1.0);
        let span = ((2.0 * reach).ceil() as usize).min(from);
        let (mut firsts, mut weights) = (Vec::with_capacity(to), Vec::with_capacity(to * span));
        for index in 0..to {
            let centre = (index as f64 + 0.5) * ratio - 0.5;
            let first = ((centre - reach + 1.0) as usize).min(from - span);
            let triangle = (first..first + span)
                .map(|source| (1.0 - (source as f64 - centre).abs() / reach).max(0.0));
            let total: f64 = triangle.clone().sum();
            weights.extend(triangle.map(|weight| (weight / total) as f32));
            firsts.push(first);
        }
        Self { span, firsts, weights }
    }

    fn at(&self, index: usize) -> (usize, &[f32]) {
        (self.firsts[index], &self.weights[index * self.span..][..self.span])
    }

    /// Resamples a row. `SPAN` is the span, or 0: knowing it unrolls the inner loop.
    fn apply<const SPAN: usize>(&self, source: &[f32], row: &mut [f32]) {
        let span = if SPAN == 0 { self.span } else { SPAN };
        let taps = self.firsts.iter().zip(self.weights.chunks_exact(span));
        for (value, (&first, weights)) in row.iter_mut().zip(taps) {
            *value = source[first..][..span].iter().zip(weights).map(|(a, b)| a * b).sum();
        }
    }
}

impl Plane {
    /// This plane stretched or reduced to a width and a height, neither of them 0.
    pub fn resized(&self, size: (usize, usize)) -> Plane {
        let (across, down) = (Taps::new(self.width, size.0), Taps::new(self.height, size.1));
        Plane::from_rows(size, self.width, |y, row, blend| {
            let (first, weights) = down.at(y);
            if let [upper, lower] = *weights {
                weighted_sum(blend, [self.row(first), self.row(first + 1)], [upper, lower]);
            } else {
                blend.fill(0.0);
                for (source, &weight) in (first..).zip(weights) {
                    add_scaled(blend, self.row(source), weight);
                }
            }
            match across.span {
                2 => across.apply::<2>(blend, row),
                3 => across.apply::<3>(blend, row),
                4 => across.apply::<4>(blend, row),
                5 => across.apply::<5>(blend, row),
                _ => across.apply::<0>(blend, row),
            }
        })
    }
}
