//! The zeros of the tables, as hard constraints: arc consistency, and a search that satisfies them.

use std::collections::VecDeque;

use ddcore_host::checkpoint_at;

use super::domains::Domains;
use crate::ragged::Ragged;
use crate::{FactorError, FactorGraph};

/// The table entries that a search may read on paths that it then abandons.
const PATIENCE: usize = 10_000_000;

#[derive(Clone)]
pub struct Constraints<'a> {
    pub domains: Domains<'a>,
    /// The factors with a zero at each variable; empty if no table has one.
    watchers: Ragged<u32>,
    queue: VecDeque<u32>,
    queued: Vec<bool>,
    /// The states struck out so far, by variable, in order.
    trail: Vec<(u32, u32)>,
    entries_read: usize,
}

/// A factor's table, and the value in it that forbids.
fn table(graph: &FactorGraph, factor: u32) -> (&[f64], f64) {
    let (values, log) = graph.table(graph.table_of(factor as usize));
    (values, if log { f64::NEG_INFINITY } else { 0.0 })
}

impl<'a> Constraints<'a> {
    /// Strikes out states until each that is left has support in every factor. Then no message
    /// of belief propagation is zero, and a contradiction that it could find has been found.
    pub fn new(graph: &'a FactorGraph) -> Result<Self, FactorError> {
        let mut has_zero = vec![None; graph.table_count()];
        let constrains = |&factor: &u32| {
            let (values, zero) = table(graph, factor);
            *has_zero[graph.table_of(factor as usize).index()]
                .get_or_insert_with(|| values.contains(&zero))
        };
        let queue: VecDeque<_> = (0..graph.factor_count() as u32).filter(constrains).collect();
        let places =
            |&factor: &u32| graph.scope(factor as usize).iter().map(move |&v| (v as usize, factor));
        let count = if queue.is_empty() { 0 } else { graph.cardinalities().len() };
        let mut constraints = Self {
            domains: Domains::new(graph),
            watchers: Ragged::grouped(count, queue.iter().flat_map(places)),
            queue,
            queued: vec![true; graph.factor_count()],
            trail: Vec::new(),
            entries_read: 0,
        };
        if constraints.propagate() { Ok(constraints) } else { Err(FactorError::Impossible) }
    }

    /// Whether any variable is in a factor with a zero.
    pub fn bind(&self) -> bool {
        !self.watchers.values.is_empty()
    }

    /// Returns whether every variable still has a state.
    fn propagate(&mut self) -> bool {
        let (graph, mut entries, mut seen) = (self.domains.graph, Vec::new(), Vec::new());
        for step in 0.. {
            let Some(factor) = self.queue.pop_front() else { break };
            checkpoint_at(step);
            let (scope, (values, zero)) = (graph.scope(factor as usize), table(graph, factor));
            self.domains.entries(scope, &mut entries);
            let open = entries.len();
            self.entries_read += open;
            entries.retain(|&entry| values[entry as usize] != zero);
            if entries.is_empty() {
                self.queue.drain(..).chain([factor]).for_each(|f| self.queued[f as usize] = false);
                return false;
            }
            let mut stride = 1;
            // Without a zero among the entries that are open, every state has support.
            for &variable in scope.iter().rev().filter(|_| entries.len() < open) {
                let count = graph.cardinalities()[variable as usize];
                let mut unseen = self.domains.sizes[variable as usize];
                seen.clear();
                seen.resize(count as usize, false);
                for &entry in &entries {
                    unseen -= u32::from(!std::mem::replace(
                        &mut seen[(entry / stride % count) as usize],
                        true,
                    ));
                    if unseen == 0 {
                        break;
                    }
                }
                if unseen > 0 {
                    self.keep(variable, |state| seen[state as usize]);
                }
                stride *= count;
            }
            self.queued[factor as usize] = false;
        }
        true
    }

    /// Strikes out a variable's other states, and queues its factors.
    fn keep(&mut self, variable: u32, stays: impl Fn(u32) -> bool) {
        for (allowed, state) in self.domains.allowed[variable as usize].iter_mut().zip(0..) {
            if *allowed && !stays(state) {
                *allowed = false;
                self.domains.sizes[variable as usize] -= 1;
                self.trail.push((variable, state));
            }
        }
        let is_new = |other: &&u32| !std::mem::replace(&mut self.queued[**other as usize], true);
        self.queue.extend(self.watchers[variable as usize].iter().filter(is_new));
    }

    /// A labeling that breaks no constraint, by backtracking from the states of highest `merit`.
    /// It is `None` if the search ran out of patience, and an error if there is no such labeling.
    pub fn satisfy(
        &mut self,
        merit: impl Fn(usize, u32) -> f64,
    ) -> Result<Option<Vec<u32>>, FactorError> {
        let best = |domains: &Domains, variable: usize| {
            let order = |&a: &u32, &b: &u32| merit(variable, a).total_cmp(&merit(variable, b));
            domains.states(variable).rev().max_by(order).expect("no domain is empty")
        };
        let (mut choices, mut variable, mut wasted) = (Vec::new(), 0, 0);
        for step in 0.. {
            checkpoint_at(step);
            let is_open = |&v: &usize| self.domains.sizes[v] > 1 && !self.watchers[v].is_empty();
            let Some(open) = (variable..self.watchers.len()).find(is_open) else { break };
            let state = best(&self.domains, open);
            choices.push((open, state, self.trail.len(), self.entries_read - wasted));
            self.keep(open as u32, |other| other == state);
            variable = open;
            while !self.propagate() {
                let (chosen, state, mark, useful) = choices.pop().ok_or(FactorError::Impossible)?;
                for (variable, state) in self.trail.drain(mark..) {
                    self.domains.allowed[variable as usize][state as usize] = true;
                    self.domains.sizes[variable as usize] += 1;
                }
                (variable, wasted) = (chosen, self.entries_read - useful);
                if wasted > PATIENCE {
                    return Ok(None);
                }
                self.keep(chosen as u32, |other| other != state);
            }
        }
        Ok(Some(
            (0..self.domains.sizes.len()).map(|variable| best(&self.domains, variable)).collect(),
        ))
    }
}
