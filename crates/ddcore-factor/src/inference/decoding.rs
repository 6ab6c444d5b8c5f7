//! From the beliefs of loopy max-product to a labeling.

use std::collections::VecDeque;

use ddcore_host::checkpoint_at;

use super::loopy::Propagation;
use super::model::{Model, Structure};
use super::semiring::MaxSum;
use crate::extremes::{cheapest, larger};
use crate::factor_graph::entry;
use crate::ragged::Ragged;

const UNSET: u32 = u32::MAX;
const MOST_POLISHES: usize = 20;

pub struct Decoder {
    incidence: Ragged<u32>,
    /// Breadth first, so that on a tree each choice sees all that constrains it.
    order: Vec<u32>,
}

impl Decoder {
    pub fn new(structure: &Structure) -> Self {
        let incidence = structure.incidence();
        let (mut order, mut seen) = (Vec::new(), vec![false; structure.sizes.len()]);
        let mut queue = VecDeque::new();
        for root in 0..seen.len() as u32 {
            queue.push_back(root);
            while let Some(variable) = queue.pop_front() {
                if !std::mem::replace(&mut seen[variable as usize], true) {
                    order.push(variable);
                    let near = incidence[variable as usize]
                        .iter()
                        .flat_map(|&f| &structure.scopes[f as usize]);
                    queue.extend(near.filter(|&&other| !seen[other as usize]));
                }
            }
        }
        Self { incidence, order }
    }

    /// Labels each variable in turn as is best given those before it, which settles ties
    /// consistently and steers round zeros.
    pub fn decode(&self, propagation: &Propagation<MaxSum>) -> Vec<u32> {
        let (model, structure) = (propagation.model, propagation.model.structure);
        let mut states = vec![UNSET; structure.sizes.len()];
        let (mut scores, mut options) = (Vec::new(), Vec::new());
        for (step, &variable) in self.order.iter().enumerate() {
            checkpoint_at(step);
            propagation.beliefs[variable as usize].clone_into(&mut scores);
            for factor in self.incidence[variable as usize].iter().map(|&f| f as usize) {
                let scope = &structure.scopes[factor];
                if scope.iter().all(|&other| states[other as usize] == UNSET) {
                    continue;
                }
                // The entries that are still open at the variable's first state, and their weights.
                options.clear();
                options.push((0, 0.0));
                let (mut stride, mut own) = (1, (0, 0));
                for (place, &other) in scope.iter().enumerate().rev() {
                    let (state, belief) =
                        (states[other as usize], &propagation.beliefs[other as usize]);
                    if other == variable {
                        own = (place, stride);
                    } else if state != UNSET {
                        options.iter_mut().for_each(|option| option.0 += state as usize * stride);
                    } else {
                        let (count, inverse) = (options.len(), propagation.inverse(factor, place));
                        (1..belief.len()).for_each(|_| options.extend_from_within(..count));
                        for (at, option) in options.iter_mut().enumerate() {
                            let state = at / count;
                            *option = (
                                option.0 + state * stride,
                                option.1 + belief[state] + inverse[state],
                            );
                        }
                    }
                    stride *= belief.len();
                }
                let (table, inverse) = (model.table(factor), propagation.inverse(factor, own.0));
                for (state, score) in scores.iter_mut().enumerate() {
                    let open = options
                        .iter()
                        .map(|&(entry, weight)| table[entry + state * own.1] + weight);
                    *score += inverse[state] + open.fold(f64::NEG_INFINITY, larger);
                }
            }
            states[variable as usize] = cheapest(scores.iter().map(|score| -score)).0 as u32;
        }
        states
    }

    /// Changes one variable at a time while that breaks fewer constraints or scores higher.
    pub fn polish(&self, model: &Model<MaxSum>, states: &mut [u32]) {
        let structure = model.structure;
        for _ in 0..MOST_POLISHES {
            let mut changed = false;
            for variable in 0..states.len() {
                checkpoint_at(variable);
                let before = states[variable];
                let mut merit = |state: u32| {
                    states[variable] = state;
                    let (mut kept, mut score) = (0, model.unaries[variable][state as usize]);
                    for factor in self.incidence[variable].iter().map(|&f| f as usize) {
                        let value = model.table(factor)
                            [entry(&structure.scopes[factor], &structure.sizes, states)];
                        if value.is_finite() {
                            (kept, score) = (kept + 1, score + value);
                        }
                    }
                    (kept, score)
                };
                let mut best = (merit(before), before);
                for state in (0..structure.sizes[variable]).filter(|&state| state != before) {
                    let found = merit(state);
                    if found > best.0 {
                        best = (found, state);
                    }
                }
                states[variable] = best.1;
                changed |= best.1 != before;
            }
            if !changed {
                break;
            }
        }
    }
}
