//! Raising the bound and lowering the energy in turn, until they meet or the effort is spent.

use super::cover::exact_cover;
use super::decomposition::Decomposition;
use super::exchange::improve;
use super::problem::{Choice, Costs, Kept, OFF, Problem};
use super::scaling::{SWEEPS, Scaling};
use super::{Dictionary, Effort, Selection};
use crate::FactorError;
use crate::extremes::{cheapest, least};

/// The most temperatures.
const ROUNDS: usize = 24;
/// The active set is rebuilt once it has shrunk to this share.
const SHRUNK: f64 = 0.85;
/// The steps of backtracking that a rounding may take.
const ROUNDING_STEPS: usize = 100_000;

pub fn solve(dictionary: &Dictionary, effort: &Effort) -> Result<Selection, FactorError> {
    let problem = Problem::new(dictionary)?;
    let mut scaling = Scaling::new(&problem);
    scaling.round(&problem);
    let mut costs = scaling.settled(&problem);
    let choice = match effort.start {
        Some(start) => as_choice(&problem, start),
        None => round(&problem, &costs, &ranked(&problem, &costs), effort.cover_steps)?,
    };
    let mut best =
        Best { energy: problem.energy(&choice), problem, choice, bound: f64::NEG_INFINITY };
    if effort.start.is_some() {
        best.offer(&costs, best.choice.clone(), &ranked(&best.problem, &costs));
    }
    let rounds = (effort.iterations / SWEEPS).clamp(1, ROUNDS);
    let decomposes = effort.iterations > rounds * SWEEPS;
    for round in 1..=rounds {
        let bound = best.learn(&costs);
        if best.is_within(effort.gap) {
            return Ok(best.selection());
        }
        if round == rounds && !decomposes {
            break;
        }
        if let Some(kept) = best.shrink(&costs, bound) {
            scaling.restrict(&best.problem, &kept);
            costs = kept.of(&costs);
        }
        if round < rounds {
            scaling.round(&best.problem);
            costs = scaling.settled(&best.problem);
        }
    }
    if decomposes {
        let mut decomposition = Decomposition::new(&best.problem, &costs);
        for _ in rounds * SWEEPS..effort.iterations {
            let Some(bound) = decomposition.step(best.energy) else { break };
            best.bound = best.bound.max(bound);
            if best.is_within(effort.gap) {
                break;
            }
        }
        let mut order = ranked(&best.problem, &costs);
        order.sort_by_key(|&region| std::cmp::Reverse(decomposition.votes(region)));
        best.offer(&costs, best.rounded(&costs, &order), &order);
    }
    Ok(best.selection())
}

/// The best choice so far, and the active set: its states, and all that a better choice may use.
struct Best {
    problem: Problem,
    choice: Choice,
    energy: f64,
    bound: f64,
}

impl Best {
    /// Takes a bound and a choice from settled costs, and returns that bound.
    fn learn(&mut self, costs: &Costs) -> f64 {
        let problem = &self.problem;
        let lowest =
            |(region, link)| least(costs.tables[problem.entries(region, link)].iter().copied());
        let bound = costs.constant + problem.pairs().map(|pair| lowest(pair).min(0.0)).sum::<f64>();
        self.bound = self.bound.max(bound);
        let order = ranked(problem, costs);
        let hopeful =
            order.partition_point(|&region| bound + problem.least(costs, region) < self.energy);
        self.offer(costs, self.rounded(costs, &order), &order[..hopeful]);
        bound
    }

    fn rounded(&self, costs: &Costs, order: &[usize]) -> Choice {
        round(&self.problem, costs, order, ROUNDING_STEPS).unwrap_or_else(|_| self.choice.clone())
    }

    /// Improves a choice with the hopeful regions, and keeps it if it is then the best.
    fn offer(&mut self, costs: &Costs, mut choice: Choice, hopeful: &[usize]) {
        improve(&self.problem, costs, hopeful, &mut choice);
        let energy = self.problem.energy(&choice);
        if energy < self.energy {
            (self.choice, self.energy) = (choice, energy);
        }
    }

    /// Drops the states whose settled cost alone would lift the bound above our energy.
    fn shrink(&mut self, costs: &Costs, bound: f64) -> Option<Kept> {
        let mut keep: Vec<bool> =
            costs.unary.iter().map(|cost| bound + cost < self.energy).collect();
        self.choice.iter().filter(|&&state| state != OFF).for_each(|&state| keep[state] = true);
        if keep.iter().filter(|&&kept| kept).count() as f64 > SHRUNK * keep.len() as f64 {
            return None;
        }
        let (smaller, kept) = self.problem.restrict(&keep);
        for state in self.choice.iter_mut().filter(|state| **state != OFF) {
            *state = kept.states.partition_point(|old| old < state);
        }
        self.problem = smaller;
        Some(kept)
    }

    fn is_within(&self, gap: f64) -> bool {
        // Rounding errors keep the two from ever meeting.
        self.energy - self.bound <= gap.max(1e-12) * self.energy.abs()
    }

    fn selection(self) -> Selection {
        let states = self.choice.iter().enumerate().filter(|&(_, &state)| state != OFF);
        let chosen =
            states.map(|(region, &state)| (region as u32, self.problem.label[state])).collect();
        Selection { chosen, energy: self.energy, lower_bound: self.bound.min(self.energy) }
    }
}

/// The regions that can be chosen, the cheapest first.
fn ranked(problem: &Problem, costs: &Costs) -> Vec<usize> {
    let keys: Vec<f64> = (0..problem.region_count()).map(|r| problem.least(costs, r)).collect();
    let mut order: Vec<usize> = (0..keys.len()).filter(|&r| keys[r].is_finite()).collect();
    order.sort_by(|&a, &b| keys[a].total_cmp(&keys[b]));
    order
}

fn round(
    problem: &Problem,
    costs: &Costs,
    order: &[usize],
    steps: usize,
) -> Result<Choice, FactorError> {
    let (mut choice, mut scratch) = (vec![OFF; problem.region_count()], vec![]);
    for region in exact_cover(problem, order, steps)? {
        problem.conditional(costs, &choice, region, &mut scratch);
        choice[region] = problem.states(region).start + cheapest(scratch.iter().copied()).0;
    }
    Ok(choice)
}

fn as_choice(problem: &Problem, chosen: &[(u32, u32)]) -> Choice {
    let mut choice = vec![OFF; problem.region_count()];
    for &(region, label) in chosen {
        let state = problem.states(region as usize).find(|&state| problem.label[state] == label);
        choice[region as usize] = state.expect("the start was checked");
    }
    choice
}
