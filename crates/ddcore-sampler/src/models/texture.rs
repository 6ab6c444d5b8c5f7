//! Texture: Gaussian colour, and a histogram of each filter's responses under a Dirichlet prior.
//!
//! The responses are binned so that white noise fills the bins evenly. Every other model takes them
//! to be uniform; that constant is left out, so this model's density is relative to uniform.

use crate::energy::Likelihood;
use crate::models::gaussian;
use crate::models::histogram::{log_dirichlet_denominator, log_dirichlet_numerator};
use crate::statistics::Statistics;

/// The number of filters.
pub const FILTERS: usize = 4;
/// The number of bins for each filter's response.
pub const BINS: usize = 8;
/// The Dirichlet prior's count in each bin.
pub const CONCENTRATION: f64 = 2.0;

/// The log-density of a region's colours and filter responses, with all parameters integrated out.
pub fn log_marginal(likelihood: &Likelihood, statistics: &Statistics) -> f64 {
    let count = likelihood.texture_beta * responses(statistics);
    let uniform = -count * (BINS as f64).ln();
    gaussian::log_marginal(likelihood, statistics)
        + log_dirichlet_numerator(&statistics.texture, likelihood.texture_beta, CONCENTRATION)
        - FILTERS as f64 * (log_dirichlet_denominator(count, BINS, CONCENTRATION) + uniform)
}

/// The log-probability of each bin under the histograms' posterior means, relative to uniform.
pub(crate) fn fit(likelihood: &Likelihood, statistics: &Statistics) -> [f64; FILTERS * BINS] {
    let even = likelihood.texture_beta * responses(statistics) / BINS as f64 + CONCENTRATION;
    let weighted = |count: u32| likelihood.texture_beta * f64::from(count) + CONCENTRATION;
    statistics.texture.map(|count| (weighted(count) / even).ln())
}

/// The number of pixels whose responses were counted.
fn responses(statistics: &Statistics) -> f64 {
    statistics.texture[..BINS].iter().sum::<u32>().into()
}
