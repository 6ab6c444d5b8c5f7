//! Clutter: any distribution over the codebook's cells, uniform within each, under a Dirichlet prior.

use multiversion::multiversion;

use crate::codebook::CELLS;
use crate::energy::Likelihood;
use crate::math::{ln_gamma, sum};
use crate::statistics::Statistics;

/// The Dirichlet prior's count in each cell: Jeffreys' prior.
pub const CONCENTRATION: f64 = 0.5;

/// The log-density of a region's colours, with the histogram integrated out.
pub fn log_marginal(likelihood: &Likelihood, statistics: &Statistics) -> f64 {
    let (beta, book) = (likelihood.beta, &likelihood.codebook);
    let per_cell = book.log_volumes.map(|log_volume| -log_volume);
    log_dirichlet_numerator(&statistics.cells, beta, CONCENTRATION)
        - log_dirichlet_denominator(beta * statistics.area(), book.used, CONCENTRATION)
        + beta * weighted_sum(&statistics.cells, &per_cell)
}

/// The log-density in each cell under the posterior mean of the histogram.
pub(crate) fn fit(likelihood: &Likelihood, statistics: &Statistics) -> [f64; CELLS] {
    let book = &likelihood.codebook;
    let total = likelihood.beta * statistics.area() + CONCENTRATION * book.used as f64;
    std::array::from_fn(|cell| {
        let count = likelihood.beta * f64::from(statistics.cells[cell]) + CONCENTRATION;
        (count / total).ln() - book.log_volumes[cell]
    })
}

/// The sum of a value per cell over a region's pixels.
pub(crate) fn weighted_sum(counts: &[u32; CELLS], values: &[f64; CELLS]) -> f64 {
    sum::<CELLS>(&std::array::from_fn(|cell| f64::from(counts[cell]) * values[cell]))
}

/// The sum over bins of `ln Gamma(beta * count + concentration) - ln Gamma(concentration)`.
#[multiversion(targets = "simd")]
pub(crate) fn log_dirichlet_numerator(counts: &[u32; 32], beta: f64, concentration: f64) -> f64 {
    let mut terms = [0.0; 32];
    for (term, &count) in terms.iter_mut().zip(counts) {
        *term = ln_gamma(beta * f64::from(count) + concentration);
    }
    sum(&terms) - 32.0 * ln_gamma(concentration)
}

/// `ln Gamma(count + bins * concentration) - ln Gamma(bins * concentration)`.
#[inline(always)]
pub(crate) fn log_dirichlet_denominator(count: f64, bins: usize, concentration: f64) -> f64 {
    let prior = bins as f64 * concentration;
    ln_gamma(count + prior) - ln_gamma(prior)
}
