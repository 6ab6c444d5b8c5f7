//! Ancestral sampling, one component after another.

use std::collections::HashMap;

use ddcore_host::checkpoint_at;
use rand::RngExt;
use rand_xoshiro::Xoshiro256PlusPlus;
use rayon::prelude::*;

use super::gibbs::{FORBIDDEN, Field, Walker, exponentiate, floored, stream};
use crate::ragged::Ragged;

/// The most joint states that are listed for an exact draw, with parents and without.
const LISTED: [usize; 2] = [1 << 12, 1 << 16];
/// The most probabilities that one task keeps from a component's lists.
const KEPT: usize = 1 << 22;
/// The most tasks. Their number must not depend on the threads.
const TASKS: usize = 16;

/// No state of some component was found to have a probability above 0.
#[derive(Debug, PartialEq, Eq)]
pub struct Impossible {
    /// A variable of that component.
    pub variable: u32,
}

struct Component<'a> {
    members: &'a [u32],
    factors: Vec<usize>,
    /// The number of joint states, if they are few enough to list.
    listed: Option<usize>,
}

impl Field {
    /// Draws `count` rows of states. `components` numbers each variable's, parents first.
    /// Those that are too large to draw exactly get `sweeps` Gibbs sweeps from a random start.
    pub fn sample(
        &self,
        logs: &[f64],
        components: &[u32],
        count: usize,
        sweeps: usize,
        seed: u64,
    ) -> Result<Vec<u32>, Impossible> {
        let (logs, width) = (floored(logs), self.cardinalities.len());
        let Some(&last) = components.iter().max() else { return Ok(Vec::new()) };
        let numbered = components.iter().enumerate().map(|(v, &c)| (c as usize, v as u32));
        let members = Ragged::grouped(last as usize + 1, numbered);
        let plan: Vec<_> =
            (0..=last as usize).map(|c| self.plan(&members[c], components)).collect();
        let mut rows = vec![0; count * width];
        let share = count.div_ceil(TASKS).max(1) * width;
        let tasks = rows.par_chunks_mut(share).enumerate().map(|(task, rows)| {
            let mut drawer = Drawer {
                field: self,
                logs: &logs,
                walker: Walker::new(self, &logs),
                rng: stream(seed, task),
                lists: HashMap::new(),
            };
            // Rows go in blocks that stay in the cache, unless a list must serve them all.
            let listing = plan.iter().any(|c| c.members.len() > 1 && c.listed.is_some());
            for block in rows.chunks_mut(if listing { share } else { 64 * width }) {
                for component in &plan {
                    drawer.lists.clear();
                    for (step, row) in block.chunks_exact_mut(width).enumerate() {
                        checkpoint_at(step);
                        drawer.draw(component, row, sweeps)?;
                    }
                }
            }
            Ok(())
        });
        tasks.collect::<Vec<_>>().into_iter().collect::<Result<(), _>>()?;
        Ok(rows)
    }

    fn plan<'a>(&self, members: &'a [u32], components: &[u32]) -> Component<'a> {
        let axes = members.iter().flat_map(|&v| &self.factors[v as usize]);
        let mut factors: Vec<usize> = axes.map(|axis| axis.0 as usize).collect();
        factors.sort_unstable();
        factors.dedup();
        let own = components[members[0] as usize];
        let mut scopes = factors.iter().flat_map(|&factor| &self.scopes[factor]);
        let limit = LISTED[usize::from(scopes.all(|axis| components[axis.0 as usize] == own))];
        let listed = members.iter().try_fold(1, |size: usize, &v| {
            Some(size * self.cardinalities[v as usize] as usize).filter(|&size| size <= limit)
        });
        Component { members, factors, listed }
    }
}

struct Drawer<'a> {
    field: &'a Field,
    logs: &'a [f64],
    walker: Walker<'a>,
    rng: Xoshiro256PlusPlus,
    /// Cumulative odds, by the entries that the component's factors read in its first state.
    lists: HashMap<Vec<usize>, Vec<f64>>,
}

impl Drawer<'_> {
    /// Draws `component` given its parents in `row`, where its own states are still 0.
    fn draw(
        &mut self,
        component: &Component,
        row: &mut [u32],
        sweeps: usize,
    ) -> Result<(), Impossible> {
        let Component { members, factors, listed } = component;
        members.iter().for_each(|&v| self.walker.states[v as usize] = 0);
        for &factor in factors {
            self.walker.entries[factor] = self.field.entry(factor, row);
        }
        match (members, listed) {
            ([only], _) => self.walker.update(*only as usize, &[], &mut self.rng),
            (_, Some(size)) => self.draw_from_list(component, *size),
            _ => {
                for &v in *members {
                    let state = self.rng.random_range(0..self.field.cardinalities[v as usize]);
                    self.walker.set(v as usize, state);
                }
                for &v in (0..sweeps).flat_map(|_| *members) {
                    self.walker.update(v as usize, &[], &mut self.rng);
                }
            }
        }
        members.iter().for_each(|&v| row[v as usize] = self.walker.states[v as usize]);
        match factors.iter().all(|&factor| self.logs[self.walker.entries[factor]] > FORBIDDEN) {
            true => Ok(()),
            false => Err(Impossible { variable: members[0] }),
        }
    }

    fn draw_from_list(&mut self, component: &Component, size: usize) {
        let entries = component.factors.iter().map(|&factor| self.walker.entries[factor]);
        let key: Vec<usize> = entries.collect();
        let share: f64 = self.rng.random();
        let pick =
            |list: &[f64]| list[..size - 1].partition_point(|&sum| sum <= share * list[size - 1]);
        let joint = match self.lists.get(&key) {
            Some(list) => pick(list),
            None => {
                let list = self.list(component, size);
                let joint = pick(&list);
                if self.lists.len() * (size + key.len()) < KEPT {
                    self.lists.insert(key, list);
                }
                joint
            }
        };
        self.visit(component, joint);
    }

    fn list(&mut self, component: &Component, size: usize) -> Vec<f64> {
        let log_odds = |joint| {
            checkpoint_at(joint);
            self.visit(component, joint);
            component.factors.iter().map(|&factor| self.logs[self.walker.entries[factor]]).sum()
        };
        let mut list: Vec<f64> = (0..size).map(log_odds).collect();
        exponentiate(&mut list);
        for joint in 1..size {
            list[joint] += list[joint - 1];
        }
        list
    }

    fn visit(&mut self, component: &Component, joint: usize) {
        let mut left = joint as u32;
        for &v in component.members {
            let states = self.field.cardinalities[v as usize];
            self.walker.set(v as usize, left % states);
            left /= states;
        }
    }
}
