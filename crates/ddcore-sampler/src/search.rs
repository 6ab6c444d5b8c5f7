//! The search for one best answer: annealed chains, in parallel, on graphs of varying coarseness.
//!
//! Annealing and keeping the best break detailed balance, so nothing here yields a draw.

use rayon::prelude::*;
use serde::{Deserialize, Serialize};

use crate::chain::{Chain, MoveMix, Tally};
use crate::choices::Generator;
use crate::fusion::fuse;
use crate::math::GOLDEN;
use crate::particles::Particles;
use crate::posterior::{Posterior, Solution};

/// How long and how hot to search.
#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub struct Schedule {
    /// The number of chains. It changes the result, so it is never taken from the number of cores.
    pub chains: usize,
    /// How often the chains pool their answers and start again from the best.
    pub rounds: usize,
    /// Further rounds, times the root of `beta`: the more that pixels count, the more greedy's
    /// first merges, under one model, get wrong.
    pub rounds_for_pixels: f64,
    /// How often in a round a chain anneals on a coarse graph and then settles on the atoms.
    pub cycles: usize,
    /// The fewest and the most atoms that a node of a coarse graph should hold.
    pub atoms_per_node: [f64; 2],
    /// The number of coarse graphs in a cycle, each three times as fine as the one before.
    pub levels: usize,
    /// The sweeps on a coarse graph.
    pub coarse_sweeps: usize,
    /// The sweeps on the atoms.
    pub fine_sweeps: usize,
    /// The moves of a sweep on a coarse graph and on the atoms, as multiples of the usual ones.
    pub mixes: [MoveMix; 2],
    /// The temperature at which annealing starts: on a cycle's first graph, for each atom along the
    /// side of a node, and on the finer graphs.
    pub temperatures: [f64; 2],
    /// Moves that would need a pixel to gain more nats than this, before weighting, are not priced.
    pub hope: f64,
}

/// The temperature at which annealing ends.
const COLD: f64 = 0.05;
/// A feature vector can gain about this many times what a colour can.
const FEATURE_WORTH: f64 = 8.0;

/// Searches from `start`. `proceed` hears the share of the work done and the best answer before each
/// round, and stops the search by returning false.
pub fn search(
    posterior: &Posterior,
    particles: &Particles,
    start: Solution,
    schedule: &Schedule,
    generator: &mut Generator,
    mut proceed: impl FnMut(f64, &Solution) -> bool,
) -> (Solution, Tally) {
    let mut searchers: Vec<_> = (0..schedule.chains)
        .map(|_| Searcher {
            posterior,
            particles,
            schedule,
            generator: generator.fork(),
            turn: 0.25,
            tally: Tally::default(),
        })
        .collect();
    let mut best = start;
    let further = schedule.rounds_for_pixels * posterior.energy.likelihood.beta.sqrt();
    let rounds = schedule.rounds + further.round() as usize;
    if rounds > 0 {
        let mut chain = Chain::new(posterior, particles, &best);
        chain.adapt_models();
        best = chain.solution();
    }
    for round in 0..rounds {
        if !proceed(round as f64 / rounds as f64, &best) {
            break;
        }
        let answers: Vec<_> =
            searchers.par_iter_mut().map(|searcher| searcher.run(best.clone())).collect();
        best = answers.into_iter().reduce(|a, b| fuse(posterior, a, b)).unwrap_or(best);
    }
    let mut tally = Tally::default();
    searchers.iter().for_each(|searcher| tally += searcher.tally);
    (best, tally)
}

struct Searcher<'a> {
    posterior: &'a Posterior,
    particles: &'a Particles,
    schedule: &'a Schedule,
    generator: Generator,
    /// Where the last cycle's coarseness lay in its range, from 0 to 1.
    turn: f64,
    tally: Tally,
}

impl Searcher<'_> {
    fn run(&mut self, mut best: Solution) -> Solution {
        let (posterior, schedule) = (self.posterior, self.schedule);
        let fine_mix = MoveMix::for_posterior(posterior).times(schedule.mixes[1]);
        for _ in 0..schedule.cycles {
            let [fewest, most] = schedule.atoms_per_node;
            // The same in every chain, so that none has to wait for another.
            self.turn = (self.turn + GOLDEN).fract();
            let mut size = fewest * (most / fewest).powf(self.turn);
            let (mut trial, mut hot) = (best.clone(), schedule.temperatures[0] * size.sqrt());
            for _ in 0..schedule.levels {
                trial = self.anneal_coarse(&trial, size, hot);
                (size, hot) = (size / 3.0, schedule.temperatures[1]);
            }
            let mut chain = Chain::new(posterior, self.particles, &trial).with_mix(fine_mix);
            self.anneal(&mut chain, schedule.temperatures[1], schedule.fine_sweeps);
            chain.adapt_models();
            best = fuse(posterior, best, chain.solution());
        }
        best
    }

    /// Anneals on a graph whose nodes hold about `size` atoms and do not straddle regions.
    fn anneal_coarse(&mut self, start: &Solution, size: f64, hot: f64) -> Solution {
        let graph = &self.posterior.graph;
        let count = (graph.node_count() as f64 / size).ceil() as usize;
        let parts = self
            .particles
            .draw_partition(graph, count, &mut self.generator)
            .meet(&start.partition, graph);
        let (coarse, edges) = self.posterior.contract(&parts);
        let particles = self.particles.contract(self.posterior, &coarse, &edges);
        let mut chain = Chain::new(&coarse, &particles, &start.contracted(&parts, &coarse.graph))
            .with_mix(MoveMix::for_posterior(&coarse).times(self.schedule.mixes[0]));
        self.anneal(&mut chain, hot, self.schedule.coarse_sweeps);
        chain.solution().expanded(&parts)
    }

    fn anneal(&mut self, chain: &mut Chain, hot: f64, sweeps: usize) {
        let likelihood = &self.posterior.energy.likelihood;
        let weight =
            likelihood.beta + likelihood.texture_beta + FEATURE_WORTH * likelihood.feature_beta;
        chain.hope = self.schedule.hope * weight;
        for left in (0..sweeps).rev() {
            chain.temperature = COLD + (hot - COLD) * left as f64 / sweeps as f64;
            chain.sweep(&mut self.generator);
        }
        self.tally += chain.tally;
    }
}
