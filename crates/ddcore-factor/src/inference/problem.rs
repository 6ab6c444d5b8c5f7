//! The steps of one query: apply the evidence, choose the method and the arithmetic, and restore.

use super::constraints::Constraints;
use super::decoding::Decoder;
use super::junction::Tree;
use super::loopy::Propagation;
use super::model::{Model, Structure};
use super::semiring::{LogSum, MaxSum, OutOfRange, Semiring, SumProduct};
use super::{EXACT, Inference, Marginals, Method, Report};
use crate::extremes::cheapest;
use crate::factor_graph::MAX_ENTRIES;
use crate::ragged::Ragged;
use crate::{FactorError, FactorGraph};

const LOGS_FIT: &str = "logs are never out of range";
/// Most graphs settle sooner without damping; those that have not by then get it.
const UNDAMPED_SWEEPS: usize = 30;
/// Decoding costs several sweeps, so a graph with more factors is not decoded after each.
const FEW_FACTORS: usize = 4000;

pub struct Problem<'a> {
    settings: &'a Inference,
    constraints: Constraints<'a>,
    structure: Structure,
    tree: Option<Tree>,
}

impl<'a> Problem<'a> {
    /// `returns` tells whether the query comes back down a junction tree.
    pub fn new(
        graph: &'a FactorGraph,
        settings: &'a Inference,
        returns: bool,
    ) -> Result<Self, FactorError> {
        if settings.factors && table_sizes(graph).sum::<usize>() > MAX_ENTRIES {
            return Err(FactorError::TooLarge("entries in the marginals of its factors"));
        }
        let constraints = Constraints::new(graph)?;
        let (structure, memory) = (Structure::new(&constraints.domains), settings.memory as f64);
        let too_large =
            |needed| FactorError::Memory { needed: needed as u64, allowed: settings.memory };
        let tree = match settings.method {
            Method::Loopy => None,
            // A tree that fits only by making most of its messages twice could take hours.
            Method::Auto => Tree::plan(&structure, memory, 2.0 * memory, returns).ok(),
            Method::Exact => {
                Some(Tree::plan(&structure, memory, f64::MAX, returns).map_err(too_large)?)
            }
        };
        let messages =
            structure.scopes.values.iter().map(|&v| structure.sizes[v as usize] as usize);
        if tree.is_none() && messages.sum::<usize>() > MAX_ENTRIES {
            return Err(FactorError::TooLarge("entries in the messages of belief propagation"));
        }
        Ok(Self { settings, constraints, structure, tree })
    }

    /// Sum-product, in plain numbers if they suffice. Without `marginals` they may be missing.
    pub fn sum(&self, marginals: bool) -> Result<Marginals, FactorError> {
        let found =
            self.sum_in::<SumProduct>(marginals).or_else(|_| self.sum_in::<LogSum>(marginals));
        let mut found = found.expect(LOGS_FIT).ok_or(FactorError::Impossible)?;
        if marginals && self.settings.factors {
            found.factors = self.restore_factors(&found);
        }
        if marginals || self.tree.is_none() {
            found.variables = self.constraints.domains.expand(&found.variables);
        }
        if self.tree.is_none() && self.constraints.bind() {
            // Beliefs can look sound around a loop of constraints that nothing satisfies.
            let likeliest =
                |beliefs: &[f64]| cheapest(beliefs.iter().map(|belief| -belief)).0 as u32;
            let guess: Vec<_> = found.variables.iter().map(likeliest).collect();
            if self.constraints.domains.graph.log_score(&guess) == f64::NEG_INFINITY {
                self.constraints
                    .clone()
                    .satisfy(|variable, state| found.variable(variable)[state as usize])?;
            }
        }
        Ok(found)
    }

    fn sum_in<S: Semiring>(&self, marginals: bool) -> Result<Option<Marginals>, OutOfRange> {
        let model = Model::<S>::new(&self.constraints.domains, &self.structure)?;
        let factors = marginals && self.settings.factors;
        let found = match &self.tree {
            Some(tree) => tree.sum(&model, marginals, factors)?,
            None => {
                let (mut propagation, report) = self.propagate(&model, |_| ())?;
                Some(Marginals {
                    log_partition: propagation.log_partition(),
                    factors: if factors { propagation.factor_beliefs() } else { Ragged::default() },
                    variables: propagation.beliefs,
                    report,
                })
            }
        };
        Ok(found.map(|mut found| {
            found.log_partition += model.log_scale();
            for lists in [&mut found.variables, &mut found.factors] {
                (0..lists.len()).for_each(|list| S::normalize(&mut lists[list]));
            }
            found
        }))
    }

    /// Puts back the states and the factors that were taken out.
    fn restore_factors(&self, found: &Marginals) -> Ragged<f64> {
        let domains = &self.constraints.domains;
        let (mut factors, mut entries, mut next) =
            (Ragged::filled(table_sizes(domains.graph), 0.0), Vec::new(), 0);
        for (factor, scope) in domains.graph.scopes.iter().enumerate() {
            let joint = if self.structure.origins.get(next) == Some(&(factor as u32)) {
                next += 1;
                &found.factors[next - 1]
            } else {
                let free = scope.iter().find(|&&v| domains.sizes[v as usize] > 1);
                free.map_or(&[1.0][..], |&variable| found.variable(variable as usize))
            };
            domains.entries(scope, &mut entries);
            entries.iter().zip(joint).for_each(|(&at, &p)| factors[factor][at as usize] = p);
        }
        factors
    }

    pub fn map(&self) -> Result<(Vec<u32>, Report), FactorError> {
        let domains = &self.constraints.domains;
        let model = Model::new(domains, &self.structure).expect(LOGS_FIT);
        let (mut states, report) = match &self.tree {
            Some(tree) => (tree.map(&model).ok_or(FactorError::Impossible)?, EXACT),
            None => self.max_product(&model)?,
        };
        for (variable, state) in states.iter_mut().enumerate() {
            *state = domains.states(variable).nth(*state as usize).expect("it is allowed");
        }
        Ok((states, report))
    }

    fn max_product(&self, model: &Model<MaxSum>) -> Result<(Vec<u32>, Report), FactorError> {
        let (decoder, domains) = (Decoder::new(model.structure), &self.constraints.domains);
        let (mut score, mut best) = (f64::NEG_INFINITY, vec![0; model.structure.sizes.len()]);
        let mut consider = |propagation: &Propagation<MaxSum>| {
            let states = decoder.decode(propagation);
            let found = model.score(&states);
            if found >= score {
                (score, best) = (found, states);
            }
        };
        let period = 1 + (model.structure.scopes.len() / FEW_FACTORS).min(15);
        let watch = |propagation: &Propagation<MaxSum>| {
            if propagation.sweeps.is_multiple_of(period) {
                consider(propagation);
            }
        };
        let (propagation, mut report) = self.propagate(model, watch).expect(LOGS_FIT);
        if !propagation.sweeps.is_multiple_of(period) {
            consider(&propagation);
        }
        if score == f64::NEG_INFINITY {
            let beliefs = domains.expand(&propagation.beliefs);
            if let Some(states) =
                self.constraints.clone().satisfy(|v, state| beliefs[v][state as usize])?
            {
                let rank = |(v, state)| {
                    domains.states(v).take_while(|&other| other < state).count() as u32
                };
                best = states.into_iter().enumerate().map(rank).collect();
            }
        }
        decoder.polish(model, &mut best);
        report.converged &= model.score(&best) > f64::NEG_INFINITY;
        Ok((best, report))
    }

    /// Sweeps until the messages settle or the sweeps are spent, and shows `watch` each new state.
    fn propagate<'m, S: Semiring>(
        &self,
        model: &'m Model<S>,
        mut watch: impl FnMut(&Propagation<S>),
    ) -> Result<(Propagation<'m, S>, Report), OutOfRange> {
        let (settings, mut propagation) = (self.settings, Propagation::new(model));
        let mut converged = false;
        while !converged && propagation.sweeps < settings.iterations {
            let damping = if propagation.sweeps < UNDAMPED_SWEEPS { 0.0 } else { 0.5 };
            converged =
                propagation.sweep(settings.tolerance, settings.damping.unwrap_or(damping))?;
            watch(&propagation);
        }
        let iterations = propagation.sweeps;
        Ok((propagation, Report { method: Method::Loopy, converged, iterations }))
    }
}

fn table_sizes(graph: &FactorGraph) -> impl Iterator<Item = usize> {
    (0..graph.factor_count()).map(|factor| graph.table(graph.table_of(factor)).0.len())
}
