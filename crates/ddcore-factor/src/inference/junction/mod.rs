//! Exact inference on a junction tree with one clique for each variable.
//!
//! On the way up each clique sums its variable out and sends the rest to its parent. On the way
//! down each such message is replaced by the marginal over its variables, divided by itself.
//! Only messages are stored; where that saves time or room, most are dropped and made again.

mod clique;
mod greedy;
mod interactions;
mod order;
mod passes;
mod rows;

use std::ops::Range;

use self::order::{Elimination, Limits};
use super::model::Structure;
use crate::ragged::Ragged;

const ENTRY_BYTES: f64 = 8.0;
/// The time to get fresh memory for an entry from the system, in that to form one of a clique.
const MAPPING: f64 = 8.0;
/// The entries that an allocator is likely to have at hand.
const AT_HAND: f64 = 4e6;

/// Cliques are numbered as their variables are.
pub struct Tree {
    /// Each clique's variables: its own, then the separator in the order of elimination.
    cliques: Ragged<u32>,
    children: Ragged<u32>,
    factors: Ragged<u32>,
    /// The cliques, each right after its descendants.
    schedule: Vec<u32>,
    /// Stretches of the schedule. The messages within each but the last are made twice.
    stages: Vec<Range<usize>>,
}

impl Tree {
    /// A tree within `memory` bytes and the time of `work` entries, or else bytes that are too few.
    /// Unless inference `returns` down the tree, no message outlives its use.
    pub fn plan(structure: &Structure, memory: f64, work: f64, returns: bool) -> Result<Self, f64> {
        let (mut separator, mut needed) = (memory / ENTRY_BYTES, None::<f64>);
        while let Some(found) = order::search(structure, Limits { separator, work }) {
            let mut tree = Self::new(structure, &found);
            let sizes: Vec<_> =
                tree.cliques.iter().map(|c| structure.joint_states(&c[1..])).collect();
            let Err(bytes) = tree.fit(structure, &sizes, memory, returns) else { return Ok(tree) };
            needed = Some(needed.map_or(bytes, |needed| needed.min(bytes)));
            // A slower order may be narrower.
            separator = sizes.iter().copied().fold(0.0, f64::max) / 2.0;
        }
        Err(needed.unwrap_or(memory))
    }

    /// Chooses the quickest stages that fit, given the size of each message.
    fn fit(
        &mut self,
        structure: &Structure,
        sizes: &[f64],
        memory: f64,
        returns: bool,
    ) -> Result<(), f64> {
        let mut share: f64 = sizes.iter().sum();
        let (mut least, mut best) = (f64::INFINITY, (f64::INFINITY, None));
        loop {
            self.divide(sizes, share);
            let (internal, peak) = (self.internal(), self.peak(sizes, returns));
            let early = &self.schedule[..self.stages.last().map_or(0, |last| last.start)];
            let again =
                early.iter().map(|&clique| clique as usize).filter(|&clique| internal[clique]);
            let time = MAPPING * peak
                + again.map(|c| sizes[c] * f64::from(structure.sizes[c])).sum::<f64>();
            least = least.min(peak);
            if ENTRY_BYTES * peak <= memory && time < best.0 {
                best = (time, Some(share));
            }
            let is_small = best.1.is_some() && peak <= AT_HAND;
            if is_small || !returns || peak > 2.0 * least || share < 1.0 {
                break;
            }
            share *= 0.6;
        }
        self.divide(sizes, best.1.ok_or(ENTRY_BYTES * least - 1.0)?);
        // A request that the system refuses later would end the process.
        let peak = self.peak(sizes, returns);
        if peak > 32.0 * AT_HAND && Vec::<f64>::new().try_reserve_exact(peak as usize).is_err() {
            return Err(ENTRY_BYTES * peak - 1.0);
        }
        Ok(())
    }

    fn new(structure: &Structure, found: &Elimination) -> Self {
        let (order, count) = (&found.order, found.order.len());
        let mut turns = vec![0; count];
        order.iter().enumerate().for_each(|(turn, &variable)| turns[variable as usize] = turn);
        let mut cliques = Ragged::default();
        for (&turn, variable) in turns.iter().zip(0..) {
            let separator = found.separators[turn].iter().map(|&turn| order[turn as usize]);
            cliques.push([variable].into_iter().chain(separator));
        }
        let links = cliques.iter().filter_map(|clique| Some((*clique.get(1)? as usize, clique[0])));
        let children = Ragged::grouped(count, links);
        let first = |scope: &[u32]| scope.iter().map(|&v| v as usize).min_by_key(|&v| turns[v]);
        let homes =
            structure.scopes.iter().map(|scope| first(scope).expect("scopes are not empty"));
        let factors = Ragged::grouped(count, homes.zip(0..));
        let mut stack: Vec<_> = cliques.iter().filter(|c| c.len() == 1).map(|c| c[0]).collect();
        let mut schedule = Vec::with_capacity(count);
        while let Some(clique) = stack.pop() {
            schedule.push(clique);
            stack.extend(&children[clique as usize]);
        }
        schedule.reverse();
        Self { cliques, children, factors, schedule, stages: Vec::new() }
    }

    /// Cuts the schedule into stages whose messages have about `share` entries.
    fn divide(&mut self, sizes: &[f64], share: f64) {
        self.stages.clear();
        let (mut start, mut held) = (0, 0.0);
        for (step, &clique) in self.schedule.iter().enumerate() {
            held += sizes[clique as usize];
            if held > share || step + 1 == self.schedule.len() {
                self.stages.push(start..step + 1);
                (start, held) = (step + 1, 0.0);
            }
        }
    }

    /// For each clique, whether its message is used in the stage that makes it.
    fn internal(&self) -> Vec<bool> {
        let mut stage_of = vec![0; self.schedule.len()];
        for (stage, steps) in self.stages.iter().enumerate() {
            self.schedule[steps.clone()]
                .iter()
                .for_each(|&clique| stage_of[clique as usize] = stage);
        }
        let stays = |clique: &[u32]| {
            clique
                .get(1)
                .is_some_and(|&parent| stage_of[parent as usize] == stage_of[clique[0] as usize])
        };
        self.cliques.iter().map(stays).collect()
    }

    /// A bound on the entries that are held at once.
    fn peak(&self, sizes: &[f64], returns: bool) -> f64 {
        let internal = self.internal();
        let (mut kept, mut peak) = (0.0, 0.0_f64);
        for stage in &self.stages {
            let mut held = kept;
            for clique in self.schedule[stage.clone()].iter().map(|&clique| clique as usize) {
                let inputs: f64 =
                    self.children[clique].iter().map(|&child| sizes[child as usize]).sum();
                held += sizes[clique];
                if returns {
                    peak = peak.max(held + inputs);
                    kept += if internal[clique] { 0.0 } else { sizes[clique] };
                } else {
                    peak = peak.max(held);
                    held -= inputs;
                    kept = held;
                }
            }
        }
        peak
    }
}
