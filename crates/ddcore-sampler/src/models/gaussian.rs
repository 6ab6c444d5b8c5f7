//! One colour with Gaussian noise, under a normal-inverse-Wishart prior.
//!
//! The covariance is inverse Wishart with scale [`PRIOR_SCATTER`] times the identity and
//! `channels + `[`PRIOR_FREEDOM`] degrees of freedom. The mean is normal about the origin, with the
//! covariance divided by [`PRIOR_COUNT`].

use std::f64::consts::PI;

use multiversion::multiversion;

use crate::energy::Likelihood;
use crate::math::{Matrix3, determinant, ln, ln_gamma};
use crate::statistics::Statistics;

/// The number of pixels that the prior on the mean is worth.
pub const PRIOR_COUNT: f64 = 0.005;
/// The diagonal of the prior's scale matrix.
pub const PRIOR_SCATTER: f64 = 8.0;
/// The prior's degrees of freedom, beyond the number of channels.
pub const PRIOR_FREEDOM: f64 = 1.0;

/// The moments of colour up to the second.
#[derive(Clone, Copy, Debug, Default, serde::Serialize, serde::Deserialize)]
pub struct Moments {
    /// The number of pixels.
    pub count: f64,
    /// The sum of their colours.
    pub sum: [f64; 3],
    /// The sum of their colours' outer products.
    pub products: [[f64; 3]; 3],
}

impl Moments {
    /// The variance, summed over the channels.
    pub fn total_variance(&self) -> f64 {
        let scatter = |i: usize| self.products[i][i] - self.sum[i].powi(2) / self.count;
        (0..3).map(scatter).sum::<f64>() / self.count
    }
}

/// The posterior of the noise about a fitted mean or surface.
pub(crate) struct Noise {
    /// The weighted number of pixels.
    count: f64,
    /// The scale matrix of the inverse Wishart.
    scatter: Matrix3,
    channels: usize,
}

impl Noise {
    /// `explained` is the part of the weighted second moments that the fit accounts for.
    #[inline(always)]
    pub fn new(likelihood: &Likelihood, moments: &Moments, explained: &Matrix3) -> Self {
        let count = likelihood.beta * moments.count;
        let mut scatter: Matrix3 = std::array::from_fn(|i| {
            std::array::from_fn(|j| likelihood.beta * moments.products[i][j] - explained[i][j])
        });
        for (i, row) in scatter.iter_mut().enumerate() {
            let present = i < likelihood.channels;
            row[i] += if present { PRIOR_SCATTER + count * likelihood.floor } else { 1.0 };
        }
        Self { count, scatter, channels: likelihood.channels }
    }

    /// The marginal log-density of the pixels. `precision_gain` is the determinant of the posterior
    /// precision of the mean's coefficients over that of their prior.
    #[inline(always)]
    pub fn log_marginal(&self, precision_gain: f64) -> f64 {
        let channels = self.channels as f64;
        let prior_freedom = channels + PRIOR_FREEDOM;
        0.5 * channels
            * (prior_freedom * PRIOR_SCATTER.ln() - self.count * PI.ln() - ln(precision_gain))
            + log_gamma_gain(self.count, self.channels)
            - self.misfit()
    }

    /// The one term of the negative marginal log-density that depends on the colours.
    #[inline(always)]
    pub fn misfit(&self) -> f64 {
        0.5 * (self.channels as f64 + PRIOR_FREEDOM + self.count) * ln(determinant(&self.scatter))
    }

    /// The inverse of the posterior mean of the precision.
    pub fn covariance(&self) -> Matrix3 {
        let freedom = self.channels as f64 + PRIOR_FREEDOM + self.count;
        let mut covariance = self.scatter;
        for row in &mut covariance[..self.channels] {
            *row = row.map(|scatter| scatter / freedom);
        }
        covariance
    }
}

/// The log of the multivariate gamma function at the posterior's freedom over that at the prior's.
#[inline(always)]
fn log_gamma_gain(count: f64, channels: usize) -> f64 {
    let mut terms = [0.0; 8];
    for (lane, term) in terms.iter_mut().enumerate() {
        let (count, sign) = if lane < 4 { (count, 1.0) } else { (0.0, -1.0) };
        let sign = if lane % 4 < channels { sign } else { 0.0 };
        *term = sign * ln_gamma(0.5 * (count + PRIOR_FREEDOM + 1.0 + (lane % 4) as f64));
    }
    crate::math::sum(&terms)
}

/// The posterior mean of the colour, and the noise about it.
#[inline(always)]
pub(crate) fn fit(likelihood: &Likelihood, moments: &Moments) -> ([f64; 3], Noise) {
    let sum = moments.sum.map(|sum| likelihood.beta * sum);
    let share = 1.0 / (PRIOR_COUNT + likelihood.beta * moments.count);
    let mean = sum.map(|sum| sum * share);
    (mean, Noise::new(likelihood, moments, &mean.map(|mean| sum.map(|sum| mean * sum))))
}

/// The log-density of a region's colours, with mean and covariance integrated out.
#[multiversion(targets = "simd")]
pub fn log_marginal(likelihood: &Likelihood, statistics: &Statistics) -> f64 {
    let (_, noise) = fit(likelihood, &statistics.colour);
    noise.log_marginal(1.0 + noise.count / PRIOR_COUNT)
}
