//! The move-making loop of Kumar and Koller (CVPR 2010): build a dictionary, select, and repeat.

use ddcore_factor::selection::Effort;
use ddcore_graph::Partition;
use rayon::prelude::*;

use super::dictionary::{Move, Offer};
use super::energy::{Model, State};
use super::level::Level;

/// A class is offered if some piece or segment has it with this probability.
const PLAUSIBLE: f32 = 0.1;
/// The least fall in energy that counts, in nats a pixel.
pub(super) const LEAST_GAIN: f64 = 1e-4;
const MOST_PASSES: usize = 3;
const MOST_AT_ONCE: usize = 4;
/// Beyond this many regions, a move costs much and changes a small share of them.
pub(super) const MOST_REGIONS: usize = 150;
/// The gap at which a move's solver stops, and its most passes.
const EFFORT: (f64, usize) = (0.001, 3);
const OFFER: Offer = Offer { segments: 20, doubt: 0.3 };

/// One image under one model.
pub(super) struct Search<'a> {
    pub model: &'a Model,
    pub pieces: Level,
    /// Partitions of the pieces, from fine to coarse.
    pub segmentations: &'a [Partition],
    /// The classes that are worth trying, in rising order.
    pub classes: Vec<u32>,
    /// For each segmentation and segment, its least cost as a region.
    pub least_costs: Vec<Vec<f32>>,
}

impl<'a> Search<'a> {
    pub fn new(model: &'a Model, pieces: Level, segmentations: &'a [Partition]) -> Self {
        let segments = Vec::from_iter(segmentations.iter().flat_map(Partition::members));
        let costs = model.costs(&pieces, &segments);
        let mut is_offered = vec![false; costs.depth];
        for costs in costs.data.chunks(costs.depth) {
            let limit = lowest(costs).max(-PLAUSIBLE.ln());
            is_offered.iter_mut().zip(costs).for_each(|(offered, &cost)| *offered |= cost <= limit);
        }
        let classes = (0..costs.depth as u32).filter(|&class| is_offered[class as usize]).collect();
        let unary = model.unary_from(costs, &pieces, &segments);
        let mut least = unary.data.chunks(unary.depth).map(lowest);
        let least_costs = segmentations
            .iter()
            .map(|parts| least.by_ref().take(parts.count()).collect())
            .collect();
        Self { model, pieces, segmentations, classes, least_costs }
    }

    /// The best classes for regions that are given.
    pub fn classify(&self, regions: &Partition) -> State {
        let level = self.pieces.contract(regions);
        let singles = Partition::singletons(&level.graph).members();
        let dictionary = self.model.dictionary(&level, singles, &self.classes);
        self.select(&Move { dictionary, cells: regions.clone(), start: Vec::new() })
    }

    /// The segmentation of least energy.
    pub fn best_segmentation(&self) -> State {
        least(self.segmentations.par_iter().map(|regions| self.classify(regions)).collect())
    }

    /// The best of the segmentations, as they are or with neighbours of one class joined.
    pub fn start(&self) -> State {
        let both = |regions| {
            let state = self.classify(regions);
            let pieces = 0..self.pieces.graph.node_count() as u32;
            let classes = Vec::from_iter(pieces.map(|piece| state.class_of(piece)));
            let joined = Partition::from_labels(&self.pieces.graph, &classes);
            let classes =
                joined.first_nodes().iter().map(|&piece| classes[piece as usize]).collect();
            [self.model.state(&self.pieces, joined, classes), state]
        };
        least(self.segmentations.par_iter().flat_map_iter(both).collect())
    }

    /// Makes a move with each segmentation in turn, until none lowers the energy.
    pub fn descend(&self, mut state: State, mut watch: impl FnMut(&Move)) -> State {
        let (count, mut failures) = (self.segmentations.len(), 0);
        let turns = Vec::from_iter((0..count).rev().cycle().take(MOST_PASSES * count));
        // Most moves change nothing, so spare threads make the next ones from the same state.
        let (threads, mut ahead) = (rayon::current_num_threads().min(MOST_AT_ONCE), Vec::new());
        for turn in 0..turns.len() {
            if state.regions.count() > MOST_REGIONS {
                break;
            }
            if ahead.is_empty() {
                let make = |&segmentation: &usize| {
                    let step = self.propose(&state, segmentation, OFFER);
                    (self.select(&step), step)
                };
                let coming = turns[turn..].par_iter().take(threads.min(count - failures));
                ahead = coming.rev().map(make).collect();
            }
            let (next, step) = ahead.pop().expect("a move was made");
            watch(&step);
            failures = if next.energy < state.energy - LEAST_GAIN { 0 } else { failures + 1 };
            if next.energy < state.energy {
                state = next;
                ahead.clear();
            }
            if failures == count {
                break;
            }
        }
        state
    }

    /// A class's index among those on offer.
    pub fn label(&self, class: u32) -> u32 {
        self.classes.partition_point(|&other| other < class) as u32
    }

    pub fn select(&self, step: &Move) -> State {
        let start = Some(&step.start[..]).filter(|start| !start.is_empty());
        let effort = Effort { start, gap: EFFORT.0, iterations: EFFORT.1, ..Effort::default() };
        let selection = step.dictionary.select(&effort).expect("the cells alone are a cover");
        self.state_of(step, &selection.chosen)
    }

    fn state_of(&self, step: &Move, chosen: &[(u32, u32)]) -> State {
        let mut choice_of = vec![0; step.cells.count()];
        for (&(region, _), choice) in chosen.iter().zip(0..) {
            let cells = &step.dictionary.regions[region as usize];
            cells.iter().for_each(|&cell| choice_of[cell as usize] = choice);
        }
        let choices =
            Vec::from_iter(step.cells.labels().iter().map(|&cell| choice_of[cell as usize]));
        let regions = Partition::from_labels(&self.pieces.graph, &choices);
        let class =
            |&piece: &u32| self.classes[chosen[choices[piece as usize] as usize].1 as usize];
        let classes = regions.first_nodes().iter().map(class).collect();
        self.model.state(&self.pieces, regions, classes)
    }
}

fn lowest(costs: &[f32]) -> f32 {
    costs.iter().copied().fold(f32::MAX, f32::min)
}

fn least(states: Vec<State>) -> State {
    states.into_iter().min_by(|a, b| a.energy.total_cmp(&b.energy)).expect("a state")
}
