//! A product of tables, and the Gibbs update of one variable in it.

use ddcore_host::checkpoint_at;
use rand::{RngExt, SeedableRng};
use rand_xoshiro::Xoshiro256PlusPlus;

use crate::ragged::Ragged;

/// Stands in for the logarithm of 0, so that a chain can climb out of an impossible start.
pub(super) const FORBIDDEN: f64 = -1e9;

/// Factors of one shape.
pub struct Links {
    /// `width` variables for each factor, in the order of its table's axes.
    pub scopes: Vec<u32>,
    /// The number of variables in a factor.
    pub width: usize,
    /// How many of them, at the start, are parents: their own updates ignore the factor.
    pub given: usize,
    /// Whether all the factors read one table, or each its own.
    pub tied: bool,
}

/// A factor or variable, and how far one state of the variable moves in the factor's table.
pub(super) type Axis = (u32, u32);

/// The shape of a product of tables. Their logarithms come in one slice, in the order of links.
pub struct Field {
    pub(super) cardinalities: Vec<u32>,
    /// Where each factor's table starts.
    pub(super) tables: Vec<usize>,
    pub(super) scopes: Ragged<Axis>,
    /// For each variable, the factors in which it is no parent.
    pub(super) factors: Ragged<Axis>,
    entries: usize,
}

impl Field {
    /// The factors of each of `links` must agree in their variables' numbers of states.
    pub fn new(cardinalities: Vec<u32>, links: &[Links]) -> Self {
        let (mut tables, mut axes, mut entries) = (Vec::new(), Vec::new(), 0);
        for block in links {
            for (row, scope) in block.scopes.chunks_exact(block.width).enumerate() {
                let mut stride = 1;
                for (place, &variable) in scope.iter().enumerate().rev() {
                    axes.push((tables.len() as u32, variable, stride, place >= block.given));
                    stride *= cardinalities[variable as usize];
                }
                if row == 0 || !block.tied {
                    entries += stride as usize;
                }
                tables.push(entries - stride as usize);
            }
        }
        let by_factor = axes.iter().map(|&(f, v, stride, _)| (f as usize, (v, stride)));
        let heads = axes.iter().filter(|axis| axis.3);
        let by_variable = heads.map(|&(f, v, stride, _)| (v as usize, (f, stride)));
        Self {
            scopes: Ragged::grouped(tables.len(), by_factor),
            factors: Ragged::grouped(cardinalities.len(), by_variable),
            cardinalities,
            tables,
            entries,
        }
    }

    /// The entry that `factor` reads in these states.
    pub(super) fn entry(&self, factor: usize, states: &[u32]) -> usize {
        let step = |&(v, stride): &Axis| states[v as usize] as usize * stride as usize;
        self.tables[factor] + self.scopes[factor].iter().map(step).sum::<usize>()
    }
}

/// A state of the variables, with the entry that each factor reads in it.
pub(super) struct Walker<'a> {
    field: &'a Field,
    logs: &'a [f64],
    pub states: Vec<u32>,
    pub entries: Vec<usize>,
    /// The last conditional distribution, not normalised.
    pub odds: Vec<f64>,
    steps: usize,
}

impl<'a> Walker<'a> {
    pub fn new(field: &'a Field, logs: &'a [f64]) -> Self {
        assert_eq!(logs.len(), field.entries);
        let (states, entries) = (vec![0; field.cardinalities.len()], field.tables.clone());
        Self { field, logs, states, entries, odds: Vec::new(), steps: 0 }
    }

    /// The first entry of each factor along the axis of `variable`, and the stride there.
    pub fn lines(&self, variable: usize) -> impl Iterator<Item = (usize, usize)> {
        let state = self.states[variable] as usize;
        self.field.factors[variable].iter().map(move |&(factor, stride)| {
            (self.entries[factor as usize] - state * stride as usize, stride as usize)
        })
    }

    /// Fills `odds` for `variable` given the rest and `evidence`, which is empty or holds a
    /// logarithm for each state. Returns their sum, and the logarithm of the present state's.
    pub fn condition(&mut self, variable: usize, evidence: &[f64]) -> (f64, f64) {
        self.steps += 1;
        checkpoint_at(self.steps);
        let mut odds = std::mem::take(&mut self.odds);
        odds.clear();
        odds.extend_from_slice(evidence);
        odds.resize(self.field.cardinalities[variable] as usize, 0.0);
        for (first, stride) in self.lines(variable) {
            for (state, sum) in odds.iter_mut().enumerate() {
                *sum += self.logs[first + state * stride];
            }
        }
        let present = odds[self.states[variable] as usize];
        let (top, total) = exponentiate(&mut odds);
        self.odds = odds;
        (total, present - top)
    }

    /// Draws `variable` given the rest and `evidence`.
    pub fn update(&mut self, variable: usize, evidence: &[f64], rng: &mut Xoshiro256PlusPlus) {
        let mut left = self.condition(variable, evidence).0 * rng.random::<f64>();
        let passed = self.odds.iter().take_while(|&&odds| {
            left -= odds;
            left >= 0.0
        });
        let state = passed.count();
        // Rounding can carry the draw past the end.
        if state < self.odds.len() {
            self.set(variable, state as u32);
        }
    }

    pub fn set(&mut self, variable: usize, state: u32) {
        let old = std::mem::replace(&mut self.states[variable], state);
        if old != state {
            for &(factor, stride) in &self.field.factors[variable] {
                let entry = &mut self.entries[factor as usize];
                *entry = *entry + (state * stride) as usize - (old * stride) as usize;
            }
        }
    }
}

/// Turns logarithms into odds against the largest. Returns that largest, and the odds' sum.
pub(super) fn exponentiate(logs: &mut [f64]) -> (f64, f64) {
    let top = logs.iter().copied().fold(f64::NEG_INFINITY, f64::max);
    let mut total = 0.0;
    for value in logs {
        *value = if *value == top { 1.0 } else { (*value - top).exp() };
        total += *value;
    }
    (top, total)
}

pub(super) fn floored(logs: &[f64]) -> Vec<f64> {
    logs.iter().map(|log| log.max(FORBIDDEN)).collect()
}

/// The random numbers of one piece of work.
pub(super) fn stream(seed: u64, piece: usize) -> Xoshiro256PlusPlus {
    let base: u64 = Xoshiro256PlusPlus::seed_from_u64(seed).random();
    Xoshiro256PlusPlus::seed_from_u64(base ^ piece as u64)
}
