//! The search for a cheap order in which to eliminate the variables.

use ddcore_host::{checkpoint, checkpoint_at};
use rand::{RngExt, SeedableRng};
use rand_xoshiro::Xoshiro256PlusPlus;

use super::greedy::Greedy;
use super::interactions::Interactions;
use crate::inference::model::Structure;
use crate::ragged::Ragged;

/// A graph with more variables than this is first judged by a part of that size.
const SAMPLE: usize = 2500;
/// The search may take a step for so many entries of the best tree, which keeps it the cheaper.
const ENTRIES_PER_STEP: f64 = 20.0;
/// The steps spent looking for any order that fits.
const RESCUE_STEPS: f64 = 2e8;
/// Restarts without a gain that end the search, for each variable, beyond those the last gain took.
const STALE: usize = 4;
/// The first attempts all start from nothing.
const FRESH: usize = 8;
/// Restarts cannot save an order that failed with more variables left than this.
const HOPELESS: usize = 120;

/// An order, with the neighbours that each variable has when its turn comes.
#[derive(Default)]
pub struct Elimination {
    pub order: Vec<u32>,
    /// By turn, the later turns that are its neighbours, ascending.
    pub separators: Ragged<u32>,
    /// The time that all cliques take, in entries.
    pub work: f64,
}

/// The most entries of one separator, and the most work.
#[derive(Clone, Copy)]
pub struct Limits {
    pub separator: f64,
    pub work: f64,
}

/// The cheapest order found within the limits.
pub fn search(structure: &Structure, limits: Limits) -> Option<Elimination> {
    let graph = Interactions::new(structure);
    // A greedy pass over such a graph takes cubic time to fail.
    if graph.has_dense_core(limits.separator) {
        return None;
    }
    if graph.sizes.len() > 2 * SAMPLE {
        // Twice the room, because what is found for a part says only roughly what the whole needs.
        graph
            .sample(SAMPLE)
            .search(Limits { separator: 2.0 * limits.separator, ..limits }, true)?;
    }
    graph.search(limits, false)
}

impl Interactions {
    fn search(&self, mut limits: Limits, any_will_do: bool) -> Option<Elimination> {
        let count = self.sizes.len();
        let (mut best, mut rng) = (None::<Elimination>, Xoshiro256PlusPlus::seed_from_u64(0));
        // The best order so far, or until one fits, the one that got furthest.
        let (mut guide, mut last_gain) = (Vec::new(), 0);
        // A greedy pass has this cost until one has been made.
        let (mut steps, mut pass) = (0.0, 40.0 * self.edge_count() as f64);
        for attempt in 0.. {
            checkpoint();
            let order = match attempt {
                0 => (0..count as u32).collect(),
                1 => self.sweep(),
                _ => {
                    // Most restarts mend the guide's costly end; the rest keep the search wide.
                    let is_fresh = attempt < FRESH || attempt % 5 == 0;
                    let remade =
                        (guide.len() as f32 * rng.random_range(0.2_f32..0.8).powi(2)) as usize;
                    let kept = if is_fresh { &[] } else { &guide[..guide.len() - remade] };
                    let mut greedy = Greedy::new(self, attempt - 2, &mut rng);
                    let order = greedy.run(kept, limits);
                    pass = greedy.steps as f64;
                    steps += pass;
                    if best.is_none() && order.len() >= guide.len() {
                        guide.clone_from(&order);
                    }
                    order
                }
            };
            if let Some(found) =
                (order.len() == count).then(|| self.eliminate(order, limits)).flatten()
            {
                if found.work < 0.98 * limits.work {
                    last_gain = attempt;
                }
                limits.work = found.work;
                guide.clone_from(&found.order);
                best = Some(found);
            }
            let go_on = match &best {
                Some(best) => !any_will_do && steps + pass < best.work / ENTRIES_PER_STEP,
                None => {
                    let budget = RESCUE_STEPS.min(limits.work / ENTRIES_PER_STEP);
                    attempt < 2 || (count - guide.len() <= HOPELESS && steps < budget)
                }
            };
            if !go_on || attempt > 2 * last_gain + STALE * count {
                break;
            }
        }
        best
    }

    /// Follows an order, unless it passes a limit. The time is linear in the separators' lengths.
    fn eliminate(&self, order: Vec<u32>, limits: Limits) -> Option<Elimination> {
        const NONE: u32 = u32::MAX;
        let mut turns = vec![0; order.len()];
        order.iter().zip(0..).for_each(|(&variable, turn)| turns[variable as usize] = turn);
        let (mut first_child, mut sibling) = (vec![NONE; order.len()], vec![NONE; order.len()]);
        let (mut found, mut later) = (Elimination::default(), Vec::new());
        for (turn, &variable) in order.iter().enumerate() {
            checkpoint_at(turn);
            let near = self.neighbours(variable).map(|other| turns[other as usize]);
            later.extend(near.filter(|&other| other as usize > turn));
            let mut child = first_child[turn];
            while child != NONE {
                later.extend(&found.separators[child as usize][1..]);
                child = sibling[child as usize];
            }
            later.sort_unstable();
            later.dedup();
            let size: f64 = later.iter().map(|&t| self.sizes[order[t as usize] as usize]).product();
            found.work += self.work(variable, size);
            if size > limits.separator || found.work > limits.work {
                return None;
            }
            if let Some(&parent) = later.first() {
                sibling[turn] = std::mem::replace(&mut first_child[parent as usize], turn as u32);
            }
            found.separators.push(later.drain(..));
        }
        Some(Elimination { order, ..found })
    }
}
