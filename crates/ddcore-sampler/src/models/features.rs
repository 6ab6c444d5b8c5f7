//! The feature vectors of a region, under any model: an isotropic Gaussian of unknown variance.
//!
//! The variance is inverse gamma with shape [`PRIOR_SHAPE`] and scale `PRIOR_SHAPE * feature_floor`.
//! The mean is normal about 0, with the variance divided by [`PRIOR_COUNT`]. The floor is also added
//! to every squared residual, which makes this a penalised density: it integrates to less than 1.

use std::f64::consts::TAU;

use crate::energy::Likelihood;
use crate::math::{ln, ln_gamma, sum};
use crate::statistics::Statistics;

/// The number of pixels that the prior on the mean is worth.
pub const PRIOR_COUNT: f64 = 0.05;
/// The shape of the prior on the variance.
pub const PRIOR_SHAPE: f64 = 2.0;

/// The log-density of a region's features, with mean and variance integrated out.
pub fn log_marginal(likelihood: &Likelihood, statistics: &Statistics) -> f64 {
    if likelihood.feature_depth == 0 {
        return 0.0;
    }
    let (beta, depth) = (likelihood.feature_beta, likelihood.feature_depth as f64);
    let count = beta * statistics.area();
    let explained =
        beta * beta * sum(&statistics.feature_sum.map(|sum| sum * sum)) / (PRIOR_COUNT + count);
    let shape = PRIOR_SHAPE + 0.5 * count * depth;
    let prior_scale = PRIOR_SHAPE * likelihood.feature_floor;
    let scale =
        shape * likelihood.feature_floor + 0.5 * (beta * statistics.feature_squares - explained);
    PRIOR_SHAPE * ln(prior_scale) - shape * ln(scale) + ln_gamma(shape)
        - ln_gamma(PRIOR_SHAPE)
        - 0.5 * depth * (count * TAU.ln() + ln(1.0 + count / PRIOR_COUNT))
}
