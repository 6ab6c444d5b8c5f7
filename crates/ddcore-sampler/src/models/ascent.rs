//! Model adaptation by ascent: the most probable mixture near a given one.
//!
//! Each step is one of expectation-maximisation, with Fisher scoring for the maximisation, because a
//! component that is normalised over the codebook's cells has no closed form.

use multiversion::multiversion;

use crate::codebook::CELLS;
use crate::energy::Likelihood;
use crate::math::{dot, sum};
use crate::models::mixture::{self, Mixture, Parameters, log_deviation_index, mean_index, prior};
use crate::statistics::Statistics;

const MOST_STEPS: usize = 12;
/// The ascent ends with a step that gains fewer nats than this.
const LEAST_GAIN: f64 = 0.03;
/// A step that loses is tried again at these lengths.
const STEP_LENGTHS: [f64; 3] = [1.0, 0.3, 0.08];
/// The parameters of one component: a mean and a log-deviation for each channel.
const OWN: usize = 6;

/// A mixture that explains a region at least as well as `mixture` does.
pub fn ascend(likelihood: &Likelihood, region: &Statistics, mut mixture: Mixture) -> Mixture {
    let counts = region.cells.map(|count| likelihood.beta * f64::from(count));
    let mut reached = mixture.log_joint(likelihood, region);
    for _ in 0..MOST_STEPS {
        let (from, before) = (*mixture.parameters(), reached);
        let step = scoring_step(likelihood, &counts, &from);
        let trials = STEP_LENGTHS.into_iter().map(|length| {
            Mixture::new(likelihood, std::array::from_fn(|i| from[i] + length * step[i]))
        });
        let mut scored = trials.map(|trial| (trial.log_joint(likelihood, region), trial));
        if let Some(better) = scored.find(|(log_joint, _)| *log_joint > before) {
            (reached, mixture) = better;
        }
        if reached - before < LEAST_GAIN {
            break;
        }
    }
    mixture
}

#[multiversion(targets = "simd")]
fn scoring_step(likelihood: &Likelihood, counts: &[f64; CELLS], at: &Parameters) -> Parameters {
    let (weights, shapes) = mixture::components(likelihood, at);
    let mut shares = [[0.0; CELLS]; 2];
    for cell in 0..CELLS {
        let [first, second] = [weights[0] * shapes[0][cell], weights[1] * shapes[1][cell]];
        shares[0][cell] = counts[cell] * first / (first + second + f64::MIN_POSITIVE);
        shares[1][cell] = counts[cell] - shares[0][cell];
    }
    // The prior's slope and curvature in one parameter.
    let pull = |i: usize| ((prior(i).0 - at[i]) / prior(i).1.powi(2), prior(i).1.powi(-2));
    let (mut step, total) = (Parameters::default(), sum(counts));
    step[0] = (sum(&shares[0]) - weights[0] * total + pull(0).0)
        / (total * weights[0] * weights[1] + pull(0).1);

    for (component, (shape, share)) in shapes.iter().zip(&shares).enumerate() {
        let index = |i: usize| [mean_index, log_deviation_index][i % 2](i / 2, component);
        // Each cell's log-probability, differentiated by each parameter.
        let mut scores = [[0.0; CELLS]; OWN];
        for channel in 0..likelihood.channels {
            let precision = (-2.0 * at[index(2 * channel + 1)]).exp();
            for cell in 0..CELLS {
                let gap = likelihood.codebook.centres[channel][cell] - at[index(2 * channel)];
                scores[2 * channel][cell] = precision * gap;
                scores[2 * channel + 1][cell] = precision * gap * gap;
            }
        }
        for score in &mut scores {
            let expected = dot(score, shape);
            score.iter_mut().for_each(|score| *score -= expected);
        }
        let (mut information, mut slope, count) = ([[0.0; OWN]; OWN], [0.0; OWN], sum(share));
        for i in 0..OWN {
            let weighted = std::array::from_fn(|cell| count * shape[cell] * scores[i][cell]);
            for j in i..OWN {
                information[i][j] = dot(&weighted, &scores[j]);
            }
            information[i][i] += pull(index(i)).1;
            slope[i] = dot(&scores[i], share) + pull(index(i)).0;
        }
        let solved = solve(information, slope);
        (0..2 * likelihood.channels).for_each(|i| step[index(i)] = solved[i]);
    }
    step
}

/// Solves a positive definite system that is given by its upper triangle.
#[inline(always)]
fn solve(mut matrix: [[f64; OWN]; OWN], mut right: [f64; OWN]) -> [f64; OWN] {
    for pivot in 0..OWN {
        for i in pivot + 1..OWN {
            let factor = matrix[pivot][i] / matrix[pivot][pivot];
            (i..OWN).for_each(|j| matrix[i][j] -= factor * matrix[pivot][j]);
            right[i] -= factor * right[pivot];
        }
    }
    for i in (0..OWN).rev() {
        let known: f64 = (i + 1..OWN).map(|j| matrix[i][j] * right[j]).sum();
        right[i] = (right[i] - known) / matrix[i][i];
    }
    right
}
