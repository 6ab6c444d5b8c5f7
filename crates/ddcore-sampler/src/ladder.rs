//! An ensemble over levels of detail: a ladder of posteriors, sampled with replica exchange.
//!
//! The rungs' normalisers are unknown, so the ensemble weights all rungs alike. Every kernel here is
//! exact and fixed.

use rayon::prelude::*;
use serde::{Deserialize, Serialize};

use crate::chain::{Chain, Tally};
use crate::choices::Generator;
use crate::particles::Particles;
use crate::posterior::{Posterior, Solution};

/// Posteriors on one graph that differ in their energies alone.
pub struct Ladder<'a> {
    /// The posteriors; neighbours exchange states.
    pub rungs: &'a [Posterior],
    /// The particles of their graph.
    pub particles: &'a Particles,
    /// The temperature of every rung.
    pub temperature: f64,
}

/// How long to sample.
#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub struct Run {
    /// The sweeps before the first draw.
    pub warm_up: usize,
    /// The draws to keep from each rung of each chain.
    pub draws: usize,
    /// The sweeps from one draw to the next.
    pub thin: usize,
}

impl Ladder<'_> {
    /// Runs one chain of replicas from each of `starts`, which hold a state for every rung, and gives
    /// the draws by chain, rung and time. `proceed` hears the share done; false stops the run.
    pub fn sample(
        &self,
        starts: &[Vec<Solution>],
        run: Run,
        generator: &mut Generator,
        proceed: &(dyn Fn(f64) -> bool + Sync),
    ) -> Option<(Vec<Solution>, Tally)> {
        // Chains advance together in short stretches, so that one share describes them all.
        const STRETCH: usize = 16;
        let mut chains: Vec<_> =
            starts.iter().map(|start| Replicas::new(self, start, generator)).collect();
        let sweeps = run.warm_up + run.draws * run.thin;
        for first in (0..sweeps).step_by(STRETCH) {
            let going = chains.par_iter_mut().map(|replicas| {
                (first..sweeps.min(first + STRETCH)).all(|sweep| {
                    let keep =
                        sweep >= run.warm_up && (sweep + 1 - run.warm_up).is_multiple_of(run.thin);
                    replicas.sweep(sweep % 2, keep);
                    proceed(first as f64 / sweeps as f64)
                })
            });
            if !going.reduce(|| true, |a, b| a && b) {
                return None;
            }
        }
        let (mut draws, mut tally) = (Vec::new(), Tally::default());
        for replica in chains.into_iter().flat_map(|chain| chain.replicas) {
            draws.extend(replica.draws);
            tally += replica.chain.tally;
        }
        Some((draws, tally))
    }
}

struct Replica<'a> {
    chain: Chain<'a>,
    generator: Generator,
    draws: Vec<Solution>,
}

/// One replica on each rung.
struct Replicas<'a> {
    replicas: Vec<Replica<'a>>,
}

impl<'a> Replicas<'a> {
    fn new(ladder: &Ladder<'a>, starts: &[Solution], generator: &mut Generator) -> Self {
        let replica = |(rung, start)| {
            let mut chain = Chain::new(rung, ladder.particles, start);
            chain.temperature = ladder.temperature;
            Replica { chain, generator: generator.fork(), draws: Vec::new() }
        };
        Self { replicas: ladder.rungs.iter().zip(starts).map(replica).collect() }
    }

    /// Sweeps every replica, then offers exchanges to the even or the odd pairs of neighbours.
    fn sweep(&mut self, parity: usize, keep: bool) {
        self.replicas
            .par_iter_mut()
            .for_each(|replica| replica.chain.sweep(&mut replica.generator));
        let paired = self.replicas.get_mut(parity..).unwrap_or_default();
        for [lower, upper] in paired.as_chunks_mut().0 {
            lower.chain.exchange(&mut upper.chain, &mut lower.generator);
        }
        if keep {
            self.replicas
                .iter_mut()
                .for_each(|replica| replica.draws.push(replica.chain.solution()));
        }
    }
}
