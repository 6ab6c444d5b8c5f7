//! The search for one best answer: annealed chains, in parallel, on graphs of varying coarseness.
//!
//! Annealing and keeping the best break detailed balance, so nothing here yields a draw.

use ddcore_graph::Partition;
use rayon::prelude::*;
use serde::{Deserialize, Serialize};

use crate::chain::{Chain, MoveMix, Tally};
use crate::choices::{Choices, Generator};
use crate::particles::Particles;
use crate::posterior::{Posterior, Solution};

/// How long and how hot to search.
#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub struct Schedule {
    /// The number of chains. It changes the result, so it is never taken from the number of cores.
    pub chains: usize,
    /// How often the chains pool their answers and start again from the best.
    pub rounds: usize,
    /// How often in a round a chain anneals on a coarse graph and then settles on the atoms.
    pub cycles: usize,
    /// The fewest and the most atoms that a node of a coarse graph should hold.
    pub atoms_per_node: [f64; 2],
    /// The sweeps on a coarse graph.
    pub coarse_sweeps: usize,
    /// The sweeps on the atoms.
    pub fine_sweeps: usize,
    /// The temperature at which annealing starts, on coarse graphs and on the atoms.
    pub temperatures: [f64; 2],
}

/// The temperature at which annealing ends.
const COLD: f64 = 0.05;
/// On the atoms, cluster moves are dear, and coarse graphs have done their work.
const FINE_CLUSTER_SHARE: f64 = 0.1;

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
            tally: Tally::default(),
        })
        .collect();
    let mut best = start;
    for round in 0..schedule.rounds {
        if !proceed(round as f64 / schedule.rounds as f64, &best) {
            break;
        }
        let mut answers: Vec<_> =
            searchers.par_iter_mut().map(|searcher| searcher.run(best.clone())).collect();
        answers.sort_by(|a, b| a.energy.total_cmp(&b.energy));
        let fuse = |best, other: Solution| searchers[0].fuse(best, &other.partition);
        best = answers.into_iter().reduce(fuse).unwrap_or(best);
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
    tally: Tally,
}

impl Searcher<'_> {
    fn run(&mut self, mut best: Solution) -> Solution {
        let (posterior, schedule) = (self.posterior, self.schedule);
        let graph = &posterior.graph;
        let usual = MoveMix::for_posterior(posterior);
        let fine_mix = MoveMix {
            diffusion: 2.0 * usual.diffusion,
            swendsen_wang: FINE_CLUSTER_SHARE * usual.swendsen_wang,
            split_merge: FINE_CLUSTER_SHARE * usual.split_merge,
            ..usual
        };
        for _ in 0..schedule.cycles {
            let [fewest, most] = schedule.atoms_per_node;
            let size = fewest * (most / fewest).powf(self.generator.below(101) as f64 / 100.0);
            let count = (graph.node_count() as f64 / size).ceil() as usize;
            let parts = self
                .particles
                .draw_partition(graph, count, &mut self.generator)
                .meet(&best.partition, graph);
            let moved = self.anneal_coarse(&best, &parts, None, schedule.temperatures[0]);
            let chain = Chain::new(posterior, self.particles, &moved).with_mix(fine_mix);
            let settled = self.anneal(chain, schedule.temperatures[1], schedule.fine_sweeps);
            best = [best, moved, settled]
                .into_iter()
                .min_by(|a, b| a.energy.total_cmp(&b.energy))
                .expect("three");
        }
        best
    }

    /// Takes from another partition whatever lowers the energy.
    fn fuse(&mut self, best: Solution, other: &Partition) -> Solution {
        if best.partition == *other {
            return best;
        }
        let parts = best.partition.meet(other, &self.posterior.graph);
        let fused = self.anneal_coarse(&best, &parts, Some(other), COLD);
        if fused.energy < best.energy { fused } else { best }
    }

    /// Anneals on the graph of `parts`, which refine the regions of `start` and of `suggestion`.
    fn anneal_coarse(
        &mut self,
        start: &Solution,
        parts: &Partition,
        suggestion: Option<&Partition>,
        hot: f64,
    ) -> Solution {
        let (coarse, edges) = self.posterior.contract(parts);
        let mut particles = self.particles.contract(self.posterior, &coarse, &edges);
        if let Some(suggestion) = suggestion {
            let labels: Vec<_> =
                parts.first_nodes().iter().map(|&node| suggestion.label(node)).collect();
            particles.add_partition(&coarse.graph, &labels);
        }
        let chain = Chain::new(&coarse, &particles, &start.contracted(parts, &coarse.graph));
        self.anneal(chain, hot, self.schedule.coarse_sweeps).expanded(parts)
    }

    fn anneal(&mut self, mut chain: Chain, hot: f64, sweeps: usize) -> Solution {
        for left in (0..sweeps).rev() {
            chain.temperature = COLD + (hot - COLD) * left as f64 / sweeps as f64;
            chain.sweep(&mut self.generator);
        }
        self.tally += chain.tally;
        chain.solution()
    }
}
