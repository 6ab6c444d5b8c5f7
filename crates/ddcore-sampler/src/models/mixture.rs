//! A mixture of two Gaussians with explicit parameters, evaluated on the codebook's cells.
//!
//! A component gives each cell a probability in proportion to its density at the cell's centre times
//! the cell's volume. The parameters are the log-odds of the first component and then, for each channel,
//! the two means and the two log-deviations. Their priors are independent normals.

use multiversion::multiversion;

use crate::choices::Choices;
use crate::codebook::{CELLS, Codebook};
use crate::energy::Likelihood;
use crate::math::{dot, exp, ln, ln_normal, ln_sum_exp, sum};
use crate::models::histogram::weighted_sum;
use crate::statistics::Statistics;

/// The parameters; those of channels that the image lacks are unused.
pub type Parameters = [f64; parameter_count(3)];

/// The number of parameters in use.
pub const fn parameter_count(channels: usize) -> usize {
    1 + 4 * channels
}

pub(super) const fn mean_index(channel: usize, component: usize) -> usize {
    1 + 4 * channel + component
}

pub(super) const fn log_deviation_index(channel: usize, component: usize) -> usize {
    3 + 4 * channel + component
}

/// The mean and the deviation of a parameter's prior.
pub fn prior(index: usize) -> (f64, f64) {
    match index {
        0 => (0.0, 1.5),
        _ if (index - 1) % 4 < 2 => (0.0, 25.0),
        _ => (1.8, 0.8),
    }
}

/// Keeps the logarithm of a cell that neither component reaches finite.
const LEAST_PROBABILITY: f64 = 1e-300;

/// A mixture with its parameters fixed.
#[derive(Clone, Debug)]
pub struct Mixture {
    parameters: Parameters,
    log_prior: f64,
    log_densities: [f64; CELLS],
}

impl Mixture {
    /// Tabulates a mixture on the codebook.
    pub fn new(likelihood: &Likelihood, parameters: Parameters) -> Self {
        let log_densities = log_densities(likelihood, &parameters);
        let in_use = parameters.iter().take(parameter_count(likelihood.channels)).enumerate();
        let log_prior = in_use.map(|(i, &value)| ln_normal(value, prior(i).0, prior(i).1)).sum();
        Self { parameters, log_prior, log_densities }
    }

    /// The parameters.
    pub fn parameters(&self) -> &Parameters {
        &self.parameters
    }

    /// The log-density of a colour in each cell.
    pub fn log_densities(&self) -> &[f64; CELLS] {
        &self.log_densities
    }

    /// The log-density of the parameters and a region's colours.
    pub fn log_joint(&self, likelihood: &Likelihood, statistics: &Statistics) -> f64 {
        self.log_prior + likelihood.beta * weighted_sum(&statistics.cells, &self.log_densities)
    }
}

#[multiversion(targets = "simd")]
fn log_densities(likelihood: &Likelihood, parameters: &Parameters) -> [f64; CELLS] {
    let (weights, [first, second]) = components(likelihood, parameters);
    let mut logs = likelihood.codebook.log_volumes;
    for cell in 0..CELLS {
        logs[cell] = ln(LEAST_PROBABILITY + weights[0] * first[cell] + weights[1] * second[cell])
            - logs[cell];
    }
    logs
}

/// The weight of each component, and its probability of each cell.
#[inline(always)]
pub(super) fn components(
    likelihood: &Likelihood,
    parameters: &Parameters,
) -> ([f64; 2], [[f64; CELLS]; 2]) {
    let book = &likelihood.codebook;
    let mut shapes = [book.log_volumes; 2];
    for (component, masses) in shapes.iter_mut().enumerate() {
        for channel in 0..likelihood.channels {
            let mean = parameters[mean_index(channel, component)];
            let precision = (-2.0 * parameters[log_deviation_index(channel, component)]).exp();
            subtract_half_squares(masses, &book.centres[channel], mean, precision);
        }
        let in_use = masses[..book.used].iter();
        let largest = in_use
            .fold(f64::NEG_INFINITY, |largest, &mass| if mass > largest { mass } else { largest });
        for cell in 0..CELLS {
            let mass = exp(masses[cell] - largest);
            masses[cell] = if cell < book.used { mass } else { 0.0 };
        }
        let share = 1.0 / sum(masses);
        masses.iter_mut().for_each(|mass| *mass *= share);
    }
    let first_weight = 1.0 / (1.0 + (-parameters[0]).exp());
    ([first_weight, 1.0 - first_weight], shapes)
}

#[inline(always)]
fn subtract_half_squares(
    totals: &mut [f64; CELLS],
    centres: &[f64; CELLS],
    mean: f64,
    precision: f64,
) {
    for (total, centre) in totals.iter_mut().zip(centres) {
        *total -= 0.5 * precision * (centre - mean) * (centre - mean);
    }
}

/// A Parzen window in parameter space, about the two colour clusters that a region's pixels vote
/// for. It depends on the region's counts alone, so a reverse move can find it again.
pub struct Window {
    centre: Parameters,
    widths: Parameters,
    /// The chance of drawing from the prior instead.
    blind_share: f64,
}

impl Window {
    const BLIND_SHARE: f64 = 0.1;

    /// The window of a region, as wide as the posterior at a temperature.
    pub fn new(likelihood: &Likelihood, statistics: &Statistics, temperature: f64) -> Self {
        let clusters = two_clusters(likelihood, statistics);
        let (mut centre, mut information) = (Parameters::default(), Parameters::default());
        centre[0] = ln(clusters[0].count / clusters[1].count);
        information[0] = 1.0 / (1.0 / clusters[0].count + 1.0 / clusters[1].count);
        for (component, cluster) in clusters.iter().enumerate() {
            for channel in 0..likelihood.channels {
                let (mean, spread) =
                    (mean_index(channel, component), log_deviation_index(channel, component));
                (centre[mean], information[mean]) =
                    (cluster.mean[channel], cluster.count / cluster.variance[channel]);
                (centre[spread], information[spread]) =
                    (0.5 * ln(cluster.variance[channel]), 2.0 * cluster.count);
            }
        }
        let precision = |i: usize| information[i] + prior(i).1.powi(-2);
        Self {
            centre: std::array::from_fn(|i| {
                prior(i).0 + (centre[i] - prior(i).0) * information[i] / precision(i)
            }),
            widths: std::array::from_fn(|i| (temperature / precision(i)).sqrt()),
            blind_share: Self::BLIND_SHARE,
        }
    }

    /// The prior itself.
    pub fn blind() -> Self {
        Self { centre: Parameters::default(), widths: [1.0; _], blind_share: 1.0 }
    }

    /// The mixture that the window is centred on.
    pub fn centre(&self, likelihood: &Likelihood) -> Mixture {
        Mixture::new(likelihood, self.centre)
    }

    /// A mixture from the window or, now and then, from the prior.
    pub fn draw(&self, likelihood: &Likelihood, choices: &mut impl Choices) -> Mixture {
        let blind = choices.coin(self.blind_share);
        let mut parameters = Parameters::default();
        for (i, value) in
            parameters.iter_mut().take(parameter_count(likelihood.channels)).enumerate()
        {
            let (centre, width) = if blind { prior(i) } else { (self.centre[i], self.widths[i]) };
            *value = centre + width * choices.normal();
        }
        Mixture::new(likelihood, parameters)
    }

    /// The log-density with which [`draw`](Self::draw) gives a mixture.
    pub fn log_density(&self, likelihood: &Likelihood, mixture: &Mixture) -> f64 {
        let informed: f64 = (0..parameter_count(likelihood.channels))
            .map(|i| ln_normal(mixture.parameters[i], self.centre[i], self.widths[i]))
            .sum();
        let blind = self.blind_share.ln() + mixture.log_prior;
        ln_sum_exp([blind, (1.0 - self.blind_share).ln() + informed])
    }
}

/// A region's colours, cut across their widest channel and then clustered anew.
#[multiversion(targets = "simd")]
fn two_clusters(likelihood: &Likelihood, statistics: &Statistics) -> [Cluster; 2] {
    const EM_STEPS: usize = 2;
    let book = &likelihood.codebook;
    let counts = statistics.cells.map(|count| likelihood.beta * f64::from(count));
    let whole = Cluster::of(likelihood, &counts);
    let widest =
        (0..likelihood.channels).max_by(|&a, &b| whole.variance[a].total_cmp(&whole.variance[b]));
    let widest = widest.unwrap_or(0);
    let mut shares = book.centres[widest].map(|centre| f64::from(centre < whole.mean[widest]));
    let mut clusters = Cluster::pair(likelihood, &counts, &shares);
    for _ in 0..EM_STEPS {
        let first = clusters[0].log_votes(book, likelihood.channels);
        let second = clusters[1].log_votes(book, likelihood.channels);
        for cell in 0..CELLS {
            shares[cell] = 1.0 / (1.0 + exp((second[cell] - first[cell]).min(600.0)));
        }
        clusters = Cluster::pair(likelihood, &counts, &shares);
    }
    clusters
}

/// The moments of some weighted cells.
#[derive(Clone, Copy)]
struct Cluster {
    count: f64,
    mean: [f64; 3],
    variance: [f64; 3],
}

impl Cluster {
    /// The clusters of some shares of the counts, and of the rest.
    #[inline(always)]
    fn pair(likelihood: &Likelihood, counts: &[f64; CELLS], shares: &[f64; CELLS]) -> [Self; 2] {
        let (mut first, mut second) = (*counts, *counts);
        for cell in 0..CELLS {
            first[cell] *= shares[cell];
            second[cell] -= first[cell];
        }
        [Self::of(likelihood, &first), Self::of(likelihood, &second)]
    }

    #[inline(always)]
    fn of(likelihood: &Likelihood, counts: &[f64; CELLS]) -> Self {
        // A trace of a pixel keeps an empty cluster defined.
        let count = sum(counts) + 1e-6;
        let mut cluster = Self { count, mean: [0.0; 3], variance: [1.0; 3] };
        let book = &likelihood.codebook;
        for channel in 0..likelihood.channels {
            let (centres, mut squares) = (&book.centres[channel], book.variances[channel]);
            let mean = dot(counts, centres) / count;
            for cell in 0..CELLS {
                squares[cell] += (centres[cell] - mean) * (centres[cell] - mean);
            }
            cluster.mean[channel] = mean;
            cluster.variance[channel] = dot(counts, &squares) / count + 1e-6;
        }
        cluster
    }

    #[inline(always)]
    fn log_votes(&self, book: &Codebook, channels: usize) -> [f64; CELLS] {
        let mut votes = [ln(self.count) - 0.5 * ln(self.variance.iter().product()); CELLS];
        for channel in 0..channels {
            let precision = 1.0 / self.variance[channel];
            subtract_half_squares(
                &mut votes,
                &book.centres[channel],
                self.mean[channel],
                precision,
            );
        }
        votes
    }
}
