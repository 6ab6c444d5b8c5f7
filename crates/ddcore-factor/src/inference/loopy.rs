//! Belief propagation, one factor at a time, skipping those whose inputs have settled.
//!
//! Each variable keeps its belief, and each factor the inverses of its messages. Their product is
//! what the factor hears, so an update costs the same however many factors a variable has.
//! Messages are scaled to keep every belief's sum at one.

use ddcore_host::{checkpoint, checkpoint_at};

use super::messages::{binary_messages, dot, messages, pair_message};
use super::model::{Model, Scale};
use super::semiring::{OutOfRange, Semiring};
use crate::extremes::{larger, smaller};
use crate::ragged::Ragged;

/// While beliefs and messages stay above this, underflow in their products is harmless.
const SAFE: f64 = 1e-70;
/// Around a loop of hard constraints the logs of messages can grow without end.
const LOWEST_LOG: f64 = -1e295;

pub struct Propagation<'a, S> {
    pub model: &'a Model<'a, S>,
    pub beliefs: Ragged<f64>,
    /// For each factor, the inverses of its messages to its variables, end to end.
    inverses: Ragged<f64>,
    /// For each variable, the sum of the changes in all messages to it so far.
    drift: Vec<f64>,
    /// For each factor, how much of its variables' drift it has answered.
    answered: Vec<f64>,
    /// What a factor hears from its variables, and what it would tell them before scaling.
    heard: Vec<f64>,
    told: Vec<f64>,
    scratch: Vec<f64>,
    /// The least belief or message so far.
    least: f64,
    pub sweeps: usize,
}

impl<'a, S: Semiring> Propagation<'a, S> {
    pub fn new(model: &'a Model<'a, S>) -> Self {
        let structure = model.structure;
        let states =
            |scope: &[u32]| scope.iter().map(|&v| structure.sizes[v as usize] as usize).sum();
        let inverses = Ragged::filled(structure.scopes.iter().map(states), S::ONE);
        let longest = inverses.iter().map(<[f64]>::len).max().unwrap_or(0);
        let mut beliefs = model.unaries.clone();
        for variable in 0..beliefs.len() {
            let total = S::sum(&beliefs[variable]);
            beliefs[variable].iter_mut().for_each(|belief| *belief = S::div(*belief, total));
        }
        Self {
            model,
            least: beliefs.values.iter().copied().fold(S::ONE, smaller),
            beliefs,
            drift: vec![0.0; structure.sizes.len()],
            answered: vec![f64::NEG_INFINITY; inverses.len()],
            inverses,
            heard: vec![0.0; longest],
            told: vec![0.0; longest],
            scratch: Vec::new(),
            sweeps: 0,
        }
    }

    /// Updates each factor whose inputs have changed by more than the share `tolerance`, and
    /// returns whether none is left. Sweeps alternate in direction, so two solve a chain.
    pub fn sweep(&mut self, tolerance: f64, damping: f64) -> Result<bool, OutOfRange> {
        let (scopes, sizes) = (&self.model.structure.scopes, &self.model.structure.sizes);
        // Damping leaves part of each change still to be made.
        let (count, unmade) = (scopes.len(), damping / (1.0 - damping));
        checkpoint();
        for step in 0..count {
            checkpoint_at(step);
            let factor = if self.sweeps.is_multiple_of(2) { step } else { count - 1 - step };
            let scope = &scopes[factor];
            if self.drift_at(scope) - self.answered[factor] <= tolerance {
                continue;
            }
            let is_binary = self.inverses[factor].len() == 2 * scope.len();
            let change = match scope.len() {
                2 if is_binary => self.update_binary::<2>(factor, damping),
                3 if is_binary => self.update_binary::<3>(factor, damping),
                4 if is_binary => self.update_binary::<4>(factor, damping),
                _ => self.update(factor, sizes, damping),
            };
            self.answered[factor] = self.drift_at(scope) - change * unmade;
        }
        self.sweeps += 1;
        let rests =
            |(scope, answered): (&[u32], &f64)| self.drift_at(scope) - answered <= tolerance;
        let settled = scopes.iter().zip(&self.answered).all(rests);
        if S::HOLDS_LOGS || self.least >= SAFE { Ok(settled) } else { Err(OutOfRange) }
    }

    #[inline(always)]
    fn drift_at(&self, scope: &[u32]) -> f64 {
        scope.iter().map(|&variable| self.drift[variable as usize]).sum()
    }

    /// The update of `N` binary variables, which unrolls into registers.
    #[inline(always)]
    fn update_binary<const N: usize>(&mut self, factor: usize, damping: f64) -> f64 {
        let scope = &self.model.structure.scopes[factor][..N];
        let inverses = &mut self.inverses[factor].as_chunks_mut::<2>().0[..N];
        let places: [usize; N] = std::array::from_fn(|at| self.beliefs.starts[scope[at] as usize]);
        let heard: [[f64; 2]; N] = std::array::from_fn(|at| {
            let belief = &self.beliefs.values[places[at]..][..2];
            [S::mul(belief[0], inverses[at][0]), S::mul(belief[1], inverses[at][1])]
        });
        let table = &self.model.table(factor)[..1 << N];
        let told: [[f64; 2]; N] = match N {
            2 => std::array::from_fn(|at| pair_message::<S>(table, &heard, at)),
            _ => binary_messages::<S, N>(table, &heard),
        };
        let total = dot::<S>(&heard[0], &told[0]);
        let mut changes = 0.0;
        for at in 0..N {
            let belief = &mut self.beliefs.values[places[at]..][..2];
            let change =
                send::<S>(&told[at], total, damping, &mut inverses[at], belief, &mut self.least);
            self.drift[scope[at] as usize] += change;
            changes += change;
        }
        changes
    }

    /// The update of any factor. Returns the summed change of its messages.
    fn update(&mut self, factor: usize, sizes: &[u32], damping: f64) -> f64 {
        let total = self.listen(factor);
        let (mut start, mut changes) = (0, 0.0);
        for &variable in &self.model.structure.scopes[factor] {
            let (variable, end) = (variable as usize, start + sizes[variable as usize] as usize);
            let (inverse, belief) =
                (&mut self.inverses[factor][start..end], &mut self.beliefs[variable]);
            let change =
                send::<S>(&self.told[start..end], total, damping, inverse, belief, &mut self.least);
            self.drift[variable] += change;
            (start, changes) = (end, changes + change);
        }
        changes
    }

    /// Fills `heard` and `told`, and returns the total weight of the factor's table under `heard`.
    #[inline(always)]
    fn listen(&mut self, factor: usize) -> f64 {
        let (scope, table) = (&self.model.structure.scopes[factor], self.model.table(factor));
        let (inverses, mut length) = (&self.inverses[factor], 0);
        for &variable in scope {
            for &belief in &self.beliefs[variable as usize] {
                self.heard[length] = S::mul(belief, inverses[length]);
                length += 1;
            }
        }
        if table.len() > 1 << 12 {
            checkpoint();
        }
        if scope.len() > 2 && self.scratch.len() < 2 * table.len() {
            self.scratch.resize(2 * table.len(), 0.0);
        }
        let (heard, told) = (&self.heard[..length], &mut self.told[..length]);
        messages::<S>(table, scope, &self.model.structure.sizes, heard, told, &mut self.scratch)
    }

    /// The message of a factor to the variable at one place in its scope, inverted.
    pub fn inverse(&self, factor: usize, place: usize) -> &[f64] {
        let size = |&variable: &u32| self.beliefs[variable as usize].len();
        let scope = &self.model.structure.scopes[factor];
        &self.inverses[factor][scope[..place].iter().map(size).sum()..][..size(&scope[place])]
    }

    /// Each factor's belief about its scope, not normalised.
    pub fn factor_beliefs(&self) -> Ragged<f64> {
        let mut joints = self.model.factor_tables(S::ONE);
        for (factor, scope) in self.model.structure.scopes.iter().enumerate() {
            checkpoint_at(factor);
            let joint = &mut joints[factor];
            joint.copy_from_slice(self.model.table(factor));
            let mut stride = joint.len();
            for (place, &variable) in scope.iter().enumerate() {
                let (belief, inverse) =
                    (&self.beliefs[variable as usize], self.inverse(factor, place));
                stride /= belief.len();
                for (run, state) in joint.chunks_mut(stride).zip((0..belief.len()).cycle()) {
                    let heard = S::mul(belief[state], inverse[state]);
                    run.iter_mut().for_each(|value| *value = S::mul(*value, heard));
                }
            }
        }
        joints
    }

    /// Bethe's estimate of the log of the model's total weight.
    pub fn log_partition(&mut self) -> f64 {
        let mut product = Scale::ONE;
        for unary in self.model.unaries.iter() {
            product.multiply(S::sum(unary), S::HOLDS_LOGS);
        }
        for factor in 0..self.inverses.len() {
            checkpoint_at(factor);
            product.multiply(self.listen(factor), S::HOLDS_LOGS);
        }
        product.ln()
    }
}

/// Replaces a message by `told / total`, and returns the greatest relative change in it.
#[inline(always)]
fn send<S: Semiring>(
    told: &[f64],
    total: f64,
    damping: f64,
    inverse: &mut [f64],
    belief: &mut [f64],
    least: &mut f64,
) -> f64 {
    let (scale, mut change) = (S::div(S::ONE, total), 0.0);
    for ((&told, inverse), belief) in told.iter().zip(inverse.iter_mut()).zip(belief.iter_mut()) {
        let full = S::mul(S::mul(told, scale), *inverse);
        let mut ratio = full * (1.0 - damping) + S::ONE * damping;
        if S::HOLDS_LOGS {
            ratio = larger(ratio, LOWEST_LOG - smaller(*belief, -*inverse));
        } else {
            *least = smaller(*least, smaller(told, *belief * ratio));
        }
        *belief = S::mul(*belief, ratio);
        *inverse = S::div(*inverse, ratio);
        change = larger(change, (ratio - S::ONE).abs());
    }
    if S::HOLDS_LOGS && damping > 0.0 {
        // A mean of logs, unlike one of plain numbers, does not keep the sum.
        let total = S::sum(belief);
        belief.iter_mut().for_each(|belief| *belief -= total);
        inverse.iter_mut().for_each(|inverse| *inverse += total);
    }
    // Larger changes would only cost the running sums their precision.
    smaller(change, 1.0)
}
