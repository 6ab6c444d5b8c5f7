//! The states that evidence and the zeros of the tables leave to each variable.

use crate::FactorGraph;
use crate::ragged::Ragged;

#[derive(Clone)]
pub struct Domains<'a> {
    pub graph: &'a FactorGraph,
    pub allowed: Ragged<bool>,
    /// The number of allowed states of each variable.
    pub sizes: Vec<u32>,
}

impl<'a> Domains<'a> {
    /// Those that the evidence leaves.
    pub fn new(graph: &'a FactorGraph) -> Self {
        let sizes = graph.cardinalities().to_vec();
        let allowed = Ragged::filled(sizes.iter().map(|&size| size as usize), true);
        let mut domains = Self { graph, allowed, sizes };
        for (variable, state) in graph.evidence().iter().enumerate() {
            if let &Some(state) = state {
                domains.allowed[variable].fill(false);
                domains.allowed[variable][state as usize] = true;
                domains.sizes[variable] = 1;
            }
        }
        domains
    }

    /// Spreads values for the allowed states over all states, with zeros between.
    pub fn expand(&self, kept: &Ragged<f64>) -> Ragged<f64> {
        let mut kept = kept.values.iter();
        let value = |&allowed: &bool| if allowed { *kept.next().expect("one each") } else { 0.0 };
        Ragged {
            values: self.allowed.values.iter().map(value).collect(),
            starts: self.allowed.starts.clone(),
        }
    }

    /// Whether these variables keep all their states.
    pub fn are_whole(&self, scope: &[u32]) -> bool {
        scope.iter().all(|&v| self.sizes[v as usize] == self.graph.cardinalities()[v as usize])
    }

    /// The allowed states of a variable, in order.
    pub fn states(&self, variable: usize) -> impl DoubleEndedIterator<Item = u32> {
        let allowed = &self.allowed[variable];
        (0..allowed.len() as u32).filter(|&state| allowed[state as usize])
    }

    /// Lists, in order, the entries of a table over `scope` at which every state is allowed.
    pub fn entries(&self, scope: &[u32], entries: &mut Vec<u32>) {
        entries.clear();
        entries.push(0);
        let mut stride = 1;
        for variable in scope.iter().rev().map(|&variable| variable as usize) {
            let (length, mut states) = (entries.len(), self.states(variable));
            let first = states.next().expect("no domain is empty");
            entries.iter_mut().for_each(|entry| *entry += first * stride);
            for state in states {
                let start = entries.len();
                entries.extend_from_within(..length);
                entries[start..].iter_mut().for_each(|entry| *entry += (state - first) * stride);
            }
            stride *= self.graph.cardinalities()[variable];
        }
    }
}
