//! The distribution that an ensemble is drawn from, and the draws that are kept.

use ddcore_graph::Partition;
use ddcore_sampler::{self as sampler, Generator, Ladder, Particles, Solution};
use rayon::prelude::*;
use serde::{Deserialize, Serialize};

use crate::error::{check_length, check_range};
use crate::settings::Exploration;
use crate::{Effort, Error, ModelKind, Monitor, Posterior, Tally};

/// The posteriors of a ladder. Their nodes are pieces: the regions at a still finer scale, cut
/// by the boundaries of the most probable segmentation.
pub struct Rungs {
    /// The piece of each atom.
    pub pieces: Partition,
    /// The posterior at each scale, the finest first.
    pub posteriors: Vec<sampler::Posterior>,
    /// The particles of the pieces' graph.
    pub particles: Particles,
    /// The greedy answer at each scale.
    pub modes: Vec<Solution>,
    /// The most probable segmentation at the caller's scale.
    pub best: Partition,
}

/// An ensemble's partitions, stored for asking how often two atoms were apart.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Draws {
    pieces: Vec<u32>,
    /// For each piece, its label in every draw.
    labels: Vec<Vec<u32>>,
}

impl Draws {
    /// Stores partitions of the pieces.
    pub(super) fn new(pieces: &Partition, partitions: &[&Partition]) -> Self {
        let labels = |piece| partitions.iter().map(|partition| partition.label(piece)).collect();
        Self {
            pieces: pieces.labels().to_vec(),
            labels: (0..pieces.count() as u32).map(labels).collect(),
        }
    }

    /// The share of draws in which two atoms are in different regions.
    pub fn share_apart(&self, a: u32, b: u32) -> f64 {
        if self.same_piece(a, b) {
            return 0.0;
        }
        let [ours, theirs] = [a, b].map(|atom| &self.labels[self.pieces[atom as usize] as usize]);
        ours.iter().zip(theirs).filter(|(a, b)| a != b).count() as f64 / ours.len() as f64
    }

    pub(super) fn same_piece(&self, a: u32, b: u32) -> bool {
        self.pieces[a as usize] == self.pieces[b as usize]
    }

    /// Refuses the draws of another posterior.
    pub(super) fn check(&self, posterior: &Posterior) -> Result<(), Error> {
        check_length("draws", self.pieces.len(), posterior.atom_count())
    }
}

impl Exploration {
    /// The scale of each rung, as a multiple of the caller's.
    pub fn scales(&self) -> impl Iterator<Item = f64> {
        let [finest, coarsest] = self.scale_range;
        let step = (coarsest / finest).powf(1.0 / (self.rungs - 1).max(1) as f64);
        (0..self.rungs).map(move |rung| finest * step.powi(rung as i32))
    }

    pub(super) fn check(&self) -> Result<(), Error> {
        const MOST_CHAINS: usize = 64;
        const MOST_DRAWS: usize = 1 << 14;
        check_range("chains", self.chains as f64, 1.0, MOST_CHAINS as f64)?;
        check_range("draws", self.run.draws as f64, 1.0, (MOST_DRAWS / self.chains) as f64)
    }
}

impl Posterior {
    /// What an ensemble would be without a sampler: greedy merging of the atoms at each rung's scale.
    pub fn greedy_draws(&self, plan: &Exploration) -> Draws {
        let answer = |scale| {
            sampler::greedy_under(&self.on_atoms, self.terms.energy_at(scale).into()).partition
        };
        let answers: Vec<_> = plan.scales().map(answer).collect();
        Draws::new(
            &Partition::singletons(&self.on_atoms.graph),
            &answers.iter().collect::<Vec<_>>(),
        )
    }

    /// Forms the pieces, and the posterior of each rung on them.
    pub fn rungs(
        &self,
        plan: &Exploration,
        generator: &mut Generator,
        monitor: Monitor,
    ) -> Result<Rungs, Error> {
        let finest =
            || sampler::greedy_under(&self.on_atoms, self.terms.energy_at(plan.piece_scale).into());
        let best = || self.search(&Effort::Default.plan().search, generator, &|_| monitor(0.0));
        let (finest, best) = rayon::join(finest, best);
        let best = best?.0.partition;
        let pieces = finest.partition.meet(&best, &self.on_atoms.graph);
        let (coarse, edges) = self.on_atoms.contract(&pieces);
        let rung = |scale: f64| {
            let mut energy = self.terms.energy_at(scale);
            // Heat would widen the prior of a mixture's explicit parameters, and reward every region
            // that has one. Where no other model is left, the histogram stands in for it.
            energy.models.retain(|&kind| kind != ModelKind::Mixture);
            energy.models.extend(energy.models.is_empty().then_some(ModelKind::Histogram));
            let mode = sampler::greedy_under(&coarse, energy.clone().into());
            energy.prior.region += plan.temperature * plan.region_cost;
            (coarse.with_energy(energy), mode)
        };
        let (posteriors, modes) =
            plan.scales().collect::<Vec<_>>().into_par_iter().map(rung).unzip();
        let particles = self.particles().contract(&self.on_atoms, &coarse, &edges);
        let labels: Vec<_> = pieces.first_nodes().iter().map(|&atom| best.label(atom)).collect();
        let best = Partition::from_labels(&coarse.graph, &labels);
        Ok(Rungs { particles, pieces, posteriors, modes, best })
    }
}

impl Rungs {
    /// The draws, by chain, rung and time.
    pub fn sample(
        &self,
        plan: &Exploration,
        generator: &mut Generator,
        monitor: Monitor,
    ) -> Result<(Vec<Solution>, Tally), Error> {
        let start = |chain: usize| {
            let from = |partition: fn(&_) -> _| {
                self.posteriors.iter().map(|rung| rung.explain(partition(&rung.graph))).collect()
            };
            match (plan.dispersed, chain % 3) {
                (true, 0) => from(Partition::whole),
                (true, 1) => from(Partition::singletons),
                _ => self.modes.clone(),
            }
        };
        let starts: Vec<_> = (0..plan.chains).map(start).collect();
        let ladder = Ladder {
            rungs: &self.posteriors,
            particles: &self.particles,
            temperature: plan.temperature,
        };
        ladder.sample(&starts, plan.run, generator, monitor).ok_or(Error::Cancelled)
    }

    /// Each piece's share of the image.
    pub fn shares(&self) -> Vec<f64> {
        let areas = self.posteriors[0].atoms.iter().map(sampler::Statistics::area);
        let total: f64 = areas.clone().sum();
        areas.map(|area| area / total).collect()
    }
}
