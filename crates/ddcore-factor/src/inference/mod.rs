//! Marginals, the most probable labeling and the partition function: exact where that fits.

mod constraints;
mod decoding;
mod domains;
mod forest;
mod junction;
mod loopy;
mod messages;
mod model;
mod problem;
mod semiring;

pub(crate) use self::forest::Forest;
use self::problem::Problem;
use crate::ragged::Ragged;
use crate::{FactorError, FactorGraph};

/// Which algorithm to run.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Method {
    /// `Exact` where that fits in `memory`, which also bounds its time, and otherwise `Loopy`.
    Auto,
    /// A junction tree.
    Exact,
    /// Loopy belief propagation.
    Loopy,
}

/// The settings of inference.
#[derive(Debug, Clone, Copy, PartialEq)]
pub struct Inference {
    /// Which algorithm to run.
    pub method: Method,
    /// The bytes that a junction tree's messages may take.
    pub memory: u64,
    /// The most sweeps of belief propagation.
    pub iterations: usize,
    /// A factor rests until what it hears has changed by this share.
    pub tolerance: f64,
    /// The share of an old message that stays in the new, under 1. By default none at first,
    /// and half once propagation is slow to settle.
    pub damping: Option<f64>,
    /// Whether marginals are also wanted over each factor's scope.
    pub factors: bool,
}

impl Default for Inference {
    fn default() -> Self {
        Self {
            method: Method::Auto,
            memory: 4 << 30,
            iterations: 200,
            tolerance: 1e-6,
            damping: None,
            factors: false,
        }
    }
}

/// How a result was reached.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Report {
    /// What ran; never `Auto`.
    pub method: Method,
    /// Whether the messages settled. Those of a junction tree always do.
    pub converged: bool,
    /// The sweeps of belief propagation.
    pub iterations: usize,
}

const EXACT: Report = Report { method: Method::Exact, converged: true, iterations: 0 };

/// Probabilities given the evidence.
#[derive(Debug, Clone)]
pub struct Marginals {
    variables: Ragged<f64>,
    factors: Ragged<f64>,
    /// As [`FactorGraph::log_partition`] gives it.
    pub log_partition: f64,
    /// How they were found.
    pub report: Report,
}

impl Marginals {
    /// The probability of each state of a variable.
    pub fn variable(&self, variable: usize) -> &[f64] {
        &self.variables[variable]
    }

    /// Those of all variables, end to end.
    pub fn variables(&self) -> &[f64] {
        &self.variables.values
    }

    /// The probability of each entry of a factor's table. Panics without [`Inference::factors`].
    pub fn factor(&self, factor: usize) -> &[f64] {
        &self.factors[factor]
    }

    /// Those of all factors, end to end; empty without [`Inference::factors`].
    pub fn factors(&self) -> &[f64] {
        &self.factors.values
    }
}

/// A state for each variable.
#[derive(Debug, Clone)]
pub struct Labeling {
    /// Observed variables have their observed states.
    pub states: Vec<u32>,
    /// As [`FactorGraph::log_score`] gives it.
    pub log_score: f64,
    /// How it was found.
    pub report: Report,
}

impl FactorGraph {
    /// The distribution of each variable given the evidence.
    pub fn marginals(&self, settings: &Inference) -> Result<Marginals, FactorError> {
        Problem::new(self, settings, true)?.sum(true)
    }

    /// The natural log of the total weight of the labelings that agree with the evidence.
    /// Belief propagation gives Bethe's estimate of it.
    pub fn log_partition(&self, settings: &Inference) -> Result<(f64, Report), FactorError> {
        let found = Problem::new(self, settings, false)?.sum(false)?;
        Ok((found.log_partition, found.report))
    }

    /// The most probable labeling given the evidence; from belief propagation, the best it met.
    pub fn map(&self, settings: &Inference) -> Result<Labeling, FactorError> {
        let (states, report) = Problem::new(self, settings, true)?.map()?;
        Ok(Labeling { log_score: self.log_score(&states), states, report })
    }
}
