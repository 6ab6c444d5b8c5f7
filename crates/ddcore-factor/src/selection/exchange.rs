//! Local search: put a region in, evict those that it overlaps, and cover the holes in the same way.

use ddcore_host::checkpoint_at;

use super::problem::{Choice, Costs, OFF, Problem};
use crate::extremes::{cheapest, smaller};

/// The most regions that one exchange tries to place.
const TRIES: usize = 24;
const PASSES: usize = 8;

/// Lowers the energy of an exact cover, using the regions in `order`.
///
/// A chain of placements is dropped once it has cost more than it has saved. That loses little if
/// `costs` are reduced ones, which are not negative and are small for good regions.
pub fn improve(problem: &Problem, costs: &Costs, order: &[usize], choice: &mut Choice) {
    let (mut owner, mut over) = (vec![OFF; problem.over.len()], vec![vec![]; problem.over.len()]);
    for region in (0..choice.len()).filter(|&region| choice[region] != OFF) {
        problem.cells[region].iter().for_each(|&cell| owner[cell] = region);
    }
    for &region in order {
        problem.cells[region].iter().for_each(|&cell| over[cell].push(region));
    }
    // No exchange saves more than the choice costs, but for the entries that are negative.
    let excess = problem.energy(choice) - costs.constant;
    let negative: f64 = costs.tables.iter().map(|&cost| smaller(cost, 0.0)).sum();
    let mut search = Exchange {
        floors: (0..choice.len()).map(|region| problem.least(costs, region) + negative).collect(),
        problem,
        costs,
        over: &over,
        singles: over
            .iter()
            .map(|all| all.iter().copied().find(|&r| problem.cells[r].len() == 1))
            .collect(),
        choice,
        owner,
        log: vec![],
        tries: 0,
        scratch: vec![],
    };
    let mut failures = 0;
    for (step, &region) in order.iter().cycle().take(PASSES * order.len()).enumerate() {
        checkpoint_at(step);
        search.log.clear();
        search.tries = TRIES;
        let improved = search.floors[region] < excess && search.place(region, 0.0);
        failures = if improved { 0 } else { failures + 1 };
        if failures == order.len() {
            break;
        }
    }
}

struct Exchange<'a> {
    problem: &'a Problem,
    costs: &'a Costs,
    /// The candidates for each cell, best first.
    over: &'a [Vec<usize>],
    /// The least that each region can cost.
    floors: Vec<f64>,
    /// Each cell's best candidate that holds no other.
    singles: Vec<Option<usize>>,
    choice: &'a mut Choice,
    owner: Vec<usize>,
    /// The regions that this exchange has changed, and their states before.
    log: Vec<(usize, usize)>,
    tries: usize,
    scratch: Vec<f64>,
}

impl Exchange<'_> {
    /// Places a region and completes the cover if that saves energy, or else changes nothing.
    fn place(&mut self, region: usize, mut saved: f64) -> bool {
        let (problem, mark) = (self.problem, self.log.len());
        for &cell in &problem.cells[region] {
            let rival = self.owner[cell];
            if rival != OFF {
                saved += problem.paid(self.costs, self.choice, rival);
                self.change(rival, OFF);
            }
        }
        if self.afford(region, &mut saved) && (self.fill(saved) || self.complete(saved)) {
            return true;
        }
        self.undo(mark);
        false
    }

    /// Covers every hole with a region of one cell if that saves energy, or else changes nothing.
    fn fill(&mut self, mut saved: f64) -> bool {
        let (problem, mark) = (self.problem, self.log.len());
        for index in 0..mark {
            for &cell in &problem.cells[self.log[index].0] {
                if self.owner[cell] == OFF
                    && !self.singles[cell].is_some_and(|single| self.afford(single, &mut saved))
                {
                    self.undo(mark);
                    return false;
                }
            }
        }
        true
    }

    /// Chooses a region with its cheapest label, if something is then still saved.
    fn afford(&mut self, region: usize, saved: &mut f64) -> bool {
        if self.floors[region] >= *saved {
            return false;
        }
        self.problem.conditional(self.costs, self.choice, region, &mut self.scratch);
        let (label, cost) = cheapest(self.scratch.iter().copied());
        let is_affordable = *saved - cost > 1e-12 * saved.abs();
        if is_affordable {
            *saved -= cost;
            self.change(region, self.problem.states(region).start + label);
        }
        is_affordable
    }

    fn undo(&mut self, mark: usize) {
        while self.log.len() > mark {
            let (region, state) = self.log.pop().expect("the log is longer than the mark");
            self.set(region, state);
        }
    }

    fn complete(&mut self, saved: f64) -> bool {
        let problem = self.problem;
        let freed = self.log.iter().flat_map(|&(region, _)| &problem.cells[region]);
        let holes = freed.filter(|&&cell| self.owner[cell] == OFF);
        let Some(&hole) = holes.min_by_key(|&&cell| self.over[cell].len()) else { return true };
        for &region in &self.over[hole] {
            if self.tries == 0 {
                break;
            }
            let mut placed = self.log.iter().filter(|&&(_, before)| before == OFF);
            if !placed.any(|&(other, _)| problem.overlap(region, other)) {
                self.tries -= 1;
                if self.place(region, saved) {
                    return true;
                }
            }
        }
        false
    }

    fn change(&mut self, region: usize, state: usize) {
        self.log.push((region, self.choice[region]));
        self.set(region, state);
    }

    fn set(&mut self, region: usize, state: usize) {
        self.choice[region] = state;
        let owner = if state == OFF { OFF } else { region };
        self.problem.cells[region].iter().for_each(|&cell| self.owner[cell] = owner);
    }
}
