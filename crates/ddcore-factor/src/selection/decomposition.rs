//! Dual decomposition into trees, coverings and cliques, by projected subgradient steps.
//!
//! The *variables* are the states, then the entries of the tables. Each subproblem has a copy of
//! some, and a share of their costs. Steps shift the shares until the subproblems' optima agree.

use std::collections::{BTreeMap, HashMap};
use std::ops::Range;

use ddcore_host::checkpoint;

use super::cliques::{frustrated, ways};
use super::problem::{Costs, Link, Problem};
use crate::extremes::cheapest;
use crate::inference::Forest;

/// Steps without a better bound, after which steps shorten and cliques are added.
const PATIENCE: usize = 12;
const SLOWING: f64 = 0.75;
const NEW_CLIQUES: usize = 4;
/// Steps shorter than this share of Polyak's are not worth taking.
const LEAST_PACE: f64 = 0.01;

pub struct Decomposition<'a> {
    problem: &'a Problem,
    constant: f64,
    subproblems: Vec<Subproblem>,
    /// The number of copies of each variable.
    copies: Vec<u32>,
    /// How often each variable was on, summed over copies and steps.
    votes: Vec<u64>,
    waiting: Vec<[usize; 3]>,
    best: f64,
    stalled: usize,
    pace: f64,
}

struct Subproblem {
    variables: Vec<usize>,
    shares: Vec<f64>,
    shape: Shape,
}

/// Places are indices into the subproblem's variables.
enum Shape {
    /// Exactly one of the states over a cell is on.
    Covering,
    /// The places that each way turns on.
    Clique(Vec<Vec<usize>>),
    /// Regions that may be on or off, whatever they cover. With them, the place of each of the
    /// forest's costs, which is none where a region is off.
    Trees(Box<Forest>, Vec<Option<usize>>),
}

impl<'a> Decomposition<'a> {
    /// With settled costs, the first bound is at least theirs.
    pub fn new(problem: &'a Problem, costs: &Costs) -> Self {
        let covering = |regions: &Vec<usize>| {
            Subproblem::new(
                regions.iter().flat_map(|&r| problem.states(r)).collect(),
                Shape::Covering,
            )
        };
        let all = [&costs.unary[..], &costs.tables].concat();
        let mut whole = Self {
            problem,
            constant: costs.constant,
            subproblems: vec![],
            copies: vec![0; all.len()],
            votes: vec![0; all.len()],
            waiting: frustrated(problem, costs),
            best: f64::NEG_INFINITY,
            stalled: 0,
            pace: 1.0,
        };
        problem.over.iter().map(covering).chain(forests(problem)).for_each(|part| whole.add(part));
        whole.add_cliques();
        for Subproblem { variables, shares, .. } in &mut whole.subproblems {
            *shares = variables.iter().map(|&v| all[v] / f64::from(whole.copies[v])).collect();
        }
        whole
    }

    /// The present bound, before a step towards `target`; or nothing once steps are of no use.
    pub fn step(&mut self, target: f64) -> Option<f64> {
        if self.pace < LEAST_PACE {
            return None;
        }
        let (mut bound, mut on) = (self.constant, vec![0u32; self.copies.len()]);
        let mut optima = Vec::with_capacity(self.subproblems.len());
        for part in &self.subproblems {
            checkpoint();
            let (value, places) = part.solve();
            places.iter().for_each(|&place| on[part.variables[place]] += 1);
            bound += value;
            optima.push(places);
        }
        self.votes.iter_mut().zip(&on).for_each(|(votes, &on)| *votes += u64::from(on));
        let mean: Vec<f64> =
            on.iter().zip(&self.copies).map(|(&on, &all)| f64::from(on) / f64::from(all)).collect();
        let dissent: f64 =
            on.iter().zip(&mean).map(|(&on, mean)| f64::from(on) * (1.0 - mean)).sum();
        if dissent == 0.0 {
            self.pace = 0.0;
            return Some(bound);
        }
        let length = self.pace * (target - bound) / dissent;
        for (part, places) in self.subproblems.iter_mut().zip(optima) {
            part.shares
                .iter_mut()
                .zip(&part.variables)
                .for_each(|(share, &v)| *share -= length * mean[v]);
            places.into_iter().for_each(|place| part.shares[place] += length);
        }
        self.stalled = if bound > self.best { 0 } else { self.stalled + 1 };
        self.best = self.best.max(bound);
        if self.stalled == PATIENCE {
            (self.stalled, self.pace) = (0, self.pace * SLOWING);
            self.add_cliques();
        }
        Some(bound)
    }

    /// In how many steps, in effect, the subproblems have chosen a region.
    pub fn votes(&self, region: usize) -> u64 {
        self.problem
            .states(region)
            .map(|state| self.votes[state] / u64::from(self.copies[state]))
            .sum()
    }

    fn add(&mut self, part: Subproblem) {
        part.variables.iter().for_each(|&variable| self.copies[variable] += 1);
        self.subproblems.push(part);
    }

    fn add_cliques(&mut self) {
        for cells in self.waiting.split_off(self.waiting.len().saturating_sub(NEW_CLIQUES)) {
            let (mut places, mut variables, mut all) = (HashMap::new(), vec![], vec![]);
            ways(self.problem, &cells, &mut |way, is_whole| {
                let mut place = |&variable: &usize| {
                    *places.entry(variable).or_insert_with(|| {
                        variables.push(variable);
                        variables.len() - 1
                    })
                };
                all.extend(is_whole.then(|| way.iter().map(&mut place).collect()));
                true
            });
            self.add(Subproblem::new(variables, Shape::Clique(all)));
        }
    }
}

impl Subproblem {
    fn new(variables: Vec<usize>, shape: Shape) -> Self {
        Self { shares: vec![0.0; variables.len()], variables, shape }
    }

    /// The least cost, and the places that are then on.
    fn solve(&self) -> (f64, Vec<usize>) {
        let shares = &self.shares;
        match &self.shape {
            Shape::Covering => {
                let (place, value) = cheapest(shares.iter().copied());
                (value, vec![place])
            }
            Shape::Clique(ways) => {
                let (way, value) =
                    cheapest(ways.iter().map(|way| way.iter().map(|&at| shares[at]).sum()));
                (value, ways[way].clone())
            }
            Shape::Trees(forest, places) => {
                let costs = places.iter().map(|place| place.map_or(0.0, |at| shares[at]));
                let on = Vec::from_iter(forest.cheapest(costs).iter().filter_map(|&at| places[at]));
                (on.iter().map(|&at| shares[at]).sum(), on)
            }
        }
    }

    /// `edges` join each of `regions`, by its place in them, to an earlier one.
    fn trees(problem: &Problem, regions: &[usize], edges: &[([u32; 2], Link)]) -> Self {
        let (mut variables, mut places) = (vec![], vec![]);
        let mut note = |variable: Option<usize>| {
            places.push(variable.map(|_| variables.len()));
            variables.extend(variable);
        };
        // A node's first state is off.
        let or_off = |states: Range<usize>| [None].into_iter().chain(states.map(Some));
        regions.iter().flat_map(|&region| or_off(problem.states(region))).for_each(&mut note);
        for &([child, _], link) in edges.iter().rev() {
            for own in or_off(0..problem.states(regions[child as usize]).len()) {
                for theirs in or_off(0..link.width) {
                    note(own.zip(theirs).map(|(a, b)| problem.label.len() + link.entry(a, b)));
                }
            }
        }
        let sizes = regions.iter().map(|&region| 1 + problem.states(region).len() as u32);
        let forest = Forest::new(sizes.collect(), edges.iter().rev().map(|edge| edge.0));
        Self::new(variables, Shape::Trees(forest.into(), places))
    }
}

/// Forests that hold each pair once between them.
fn forests(problem: &Problem) -> Vec<Subproblem> {
    let linked = problem.links.iter().cloned().enumerate().filter(|(_, links)| !links.is_empty());
    let mut left: BTreeMap<usize, Vec<Link>> = linked.collect();
    let mut forests = vec![];
    while !left.is_empty() {
        checkpoint();
        let (mut regions, mut edges) = (vec![], vec![]);
        let mut reached = vec![false; problem.region_count()];
        // Regions to visit, each with its parent's node. Depth first spreads the pairs.
        let mut stack: Vec<(usize, Option<u32>)> = left.keys().map(|&root| (root, None)).collect();
        while let Some((region, parent)) = stack.pop() {
            if std::mem::replace(&mut reached[region], true) {
                continue;
            }
            let node = regions.len() as u32;
            if let Some(parent) = parent {
                let above = regions[parent as usize];
                let [link, _] = [(region, above), (above, region)].map(|(from, to)| {
                    let links = left.get_mut(&from).expect("it had a link");
                    links.remove(links.partition_point(|link| link.other < to))
                });
                edges.push(([node, parent], link));
            }
            stack.extend(left[&region].iter().map(|link| (link.other, Some(node))));
            regions.push(region);
        }
        left.retain(|_, links| !links.is_empty());
        forests.push(Subproblem::trees(problem, &regions, &edges));
    }
    forests
}
