//! Gradients of a field's tables on examples: of pseudo-likelihood, and by contrastive divergence.

use std::ops::Range;

use ddcore_host::checkpoint_at;
use rayon::prelude::*;

use super::gibbs::{Field, Walker, floored, stream};

/// The state of a variable that was not observed.
const MISSING: u32 = u32::MAX;
/// The most tasks, and the fewest states in one. Neither may depend on the threads.
const TASKS: usize = 8;
const TASK_STATES: usize = 1 << 13;

/// Rows of observed states of a field.
///
/// A variable takes part in a row only if all its factors are complete there. The others are
/// conditioned on, which biases nothing if values are missing completely at random.
pub struct Examples {
    field: Field,
    states: Vec<u32>,
    /// Whether each of `states` takes part.
    free: Vec<bool>,
    evidence: Vec<f64>,
    /// Where each variable's evidence starts in a row, and at last the row's length.
    starts: Vec<usize>,
}

impl Examples {
    /// `evidence` is empty, or has for each row a log-likelihood for each state of each variable.
    /// Only variables that are `chosen` take part.
    pub fn new(field: Field, mut states: Vec<u32>, chosen: &[bool], evidence: &[f64]) -> Self {
        let mut free = Vec::with_capacity(states.len());
        for (step, row) in states.chunks_exact_mut(chosen.len()).enumerate() {
            checkpoint_at(step);
            let is_complete = |f| field.scopes[f].iter().all(|a| row[a.0 as usize] != MISSING);
            let complete: Vec<bool> = (0..field.tables.len()).map(is_complete).collect();
            free.extend(chosen.iter().enumerate().map(|(v, &chosen)| {
                chosen && field.factors[v].iter().all(|axis| complete[axis.0 as usize])
            }));
            row.iter_mut().filter(|state| **state == MISSING).for_each(|state| *state = 0);
        }
        let mut starts = vec![0];
        for &count in &field.cardinalities {
            starts.push(starts[starts.len() - 1] + count as usize);
        }
        Self { field, states, free, evidence: floored(evidence), starts }
    }

    /// Whether each variable takes part in some row.
    pub fn taking_part(&self) -> Vec<bool> {
        let width = self.width();
        (0..width).map(|v| self.free.iter().skip(v).step_by(width).any(|&free| free)).collect()
    }

    /// The sum of each variable's log-probability given all others, and its gradient in `logs`.
    pub fn pseudo_likelihood(&self, logs: &[f64]) -> (f64, Vec<f64>) {
        self.sum_rows(logs, |row, walker, gradient| {
            let mut score = 0.0;
            for variable in self.free_in(row) {
                let (total, present) = walker.condition(variable, self.evidence(row, variable));
                score += present - total.ln();
                walker.odds.iter_mut().for_each(|odds| *odds /= -total);
                walker.odds[walker.states[variable] as usize] += 1.0;
                for (first, stride) in walker.lines(variable) {
                    for (state, surprise) in walker.odds.iter().enumerate() {
                        gradient[first + state * stride] += surprise;
                    }
                }
            }
            score
        })
    }

    /// How much more often each entry is read in the rows than `sweeps` Gibbs sweeps later.
    pub fn contrast(&self, logs: &[f64], sweeps: usize, seed: u64) -> Vec<f64> {
        let counts = self.sum_rows(logs, |row, walker, gradient| {
            let mut rng = stream(seed, row);
            walker.entries.iter().for_each(|&entry| gradient[entry] += 1.0);
            for variable in (0..sweeps).flat_map(|_| self.free_in(row)) {
                walker.update(variable, self.evidence(row, variable), &mut rng);
            }
            walker.entries.iter().for_each(|&entry| gradient[entry] -= 1.0);
            0.0
        });
        counts.1
    }

    fn width(&self) -> usize {
        self.field.cardinalities.len()
    }

    fn span(&self, row: usize) -> Range<usize> {
        row * self.width()..(row + 1) * self.width()
    }

    fn free_in(&self, row: usize) -> impl Iterator<Item = usize> {
        self.free[self.span(row)].iter().enumerate().filter_map(|(v, &free)| free.then_some(v))
    }

    fn evidence(&self, row: usize, variable: usize) -> &[f64] {
        let start = row * self.starts[self.width()];
        let range = start + self.starts[variable]..start + self.starts[variable + 1];
        self.evidence.get(range).unwrap_or_default()
    }

    /// Sums what `visit` returns and what it adds to the gradient, with the walker at each row.
    fn sum_rows(
        &self,
        logs: &[f64],
        visit: impl Fn(usize, &mut Walker, &mut [f64]) -> f64 + Sync,
    ) -> (f64, Vec<f64>) {
        let (logs, rows) = (floored(logs), self.states.len() / self.width());
        let tasks = (self.states.len() / TASK_STATES).min(rows).clamp(1, TASKS);
        let sum_share = |task: usize| {
            let mut walker = Walker::new(&self.field, &logs);
            let (mut score, mut gradient) = (0.0, vec![0.0; logs.len()]);
            for row in task * rows / tasks..(task + 1) * rows / tasks {
                walker.states.copy_from_slice(&self.states[self.span(row)]);
                for (factor, entry) in walker.entries.iter_mut().enumerate() {
                    *entry = self.field.entry(factor, &walker.states);
                }
                score += visit(row, &mut walker, &mut gradient);
            }
            (score, gradient)
        };
        let shares: Vec<_> = (0..tasks).into_par_iter().map(sum_share).collect();
        let total = shares.into_iter().reduce(|mut total, share| {
            total.1.iter_mut().zip(share.1).for_each(|(sum, part)| *sum += part);
            (total.0 + share.0, total.1)
        });
        total.expect("there is a task")
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::chain::Links;

    /// Variable 0 is a parent of 1, which is a neighbour of 2. The last row lacks the parent.
    fn examples() -> Examples {
        let block =
            |scopes: &[u32], given| Links { scopes: scopes.to_vec(), width: 2, given, tied: true };
        let field = Field::new(vec![2, 3, 2], &[block(&[0, 1], 1), block(&[1, 2], 0)]);
        let evidence: Vec<f64> = (0..21).map(|i| f64::from(i).cos()).collect();
        Examples::new(field, vec![0, 2, 1, 1, 0, 0, MISSING, 1, 1], &[false, true, true], &evidence)
    }

    #[test]
    fn the_gradient_of_pseudo_likelihood_is_its_slope() {
        let (examples, logs) =
            (examples(), (0..12).map(|i| f64::from(i).sin()).collect::<Vec<_>>());
        let (score, gradient) = examples.pseudo_likelihood(&logs);
        for entry in 0..logs.len() {
            let mut moved = logs.clone();
            moved[entry] += 1e-6;
            let slope = (examples.pseudo_likelihood(&moved).0 - score) / 1e-6;
            assert!((slope - gradient[entry]).abs() < 1e-5, "entry {entry}");
        }
    }

    #[test]
    fn a_variable_with_an_incomplete_factor_is_held() {
        let examples = examples();
        assert_eq!(examples.free_in(0).collect::<Vec<_>>(), [1, 2]);
        assert_eq!(examples.free_in(2).collect::<Vec<_>>(), [2]);
    }
}
