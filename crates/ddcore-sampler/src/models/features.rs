//! The feature vectors of a region, under any model: an isotropic Gaussian of unknown variance.
//!
//! The variance is inverse gamma with shape [`PRIOR_SHAPE`] and scale `PRIOR_SHAPE * feature_floor`.
//! The mean is normal about 0, with the variance divided by [`PRIOR_COUNT`]. The floor is also added
//! to every squared residual, which makes this a penalised density: it integrates to less than 1.

use std::f64::consts::TAU;

use crate::energy::Likelihood;
use crate::math::{dot, ln, ln_gamma};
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
    let depth = likelihood.feature_depth as f64;
    let count = likelihood.feature_beta * statistics.area();
    PRIOR_SHAPE * ln(PRIOR_SHAPE * likelihood.feature_floor) - misfit(likelihood, statistics)
        + ln_gamma(PRIOR_SHAPE + 0.5 * count * depth)
        - ln_gamma(PRIOR_SHAPE)
        - 0.5 * depth * (count * TAU.ln() + ln(1.0 + count / PRIOR_COUNT))
}

/// The one term of its negative that depends on the features.
#[inline(always)]
pub(crate) fn misfit(likelihood: &Likelihood, statistics: &Statistics) -> f64 {
    let (beta, sums) = (likelihood.feature_beta, &statistics.feature_sum);
    let count = beta * statistics.area();
    let explained = beta * beta * dot(sums, sums) / (PRIOR_COUNT + count);
    let shape = PRIOR_SHAPE + 0.5 * count * likelihood.feature_depth as f64;
    let scale =
        shape * likelihood.feature_floor + 0.5 * (beta * statistics.feature_squares - explained);
    if likelihood.feature_depth == 0 { 0.0 } else { shape * ln(scale) }
}
