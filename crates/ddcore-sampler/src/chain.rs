//! A Markov chain: a fixed random mixture of the moves, each reversible on its own.

use std::ops::AddAssign;

use ddcore_host::{checkpoint, checkpoint_at};

use crate::choices::{Choices, Ratio};
use crate::moves::split_merge::Flood;
use crate::moves::{Edit, Move, View, adaptation, diffusion, split_merge, swendsen_wang, switch};
use crate::particles::Particles;
use crate::posterior::{Posterior, Solution};
use crate::state::State;
use crate::statistics::Statistics;

/// The expected number of each move in a sweep.
#[derive(Clone, Copy, Debug, Default, serde::Serialize, serde::Deserialize)]
pub struct MoveMix {
    /// Boundary diffusion. Most draws land inside a region and cost next to nothing.
    pub diffusion: f64,
    /// Swendsen-Wang cuts.
    pub swendsen_wang: f64,
    /// Splits and merges.
    pub split_merge: f64,
    /// Model switches.
    pub switch: f64,
    /// Model adaptation.
    pub adaptation: f64,
}

impl MoveMix {
    /// The mix for a posterior: every edge once, and cluster moves as the boundaries have length.
    pub fn for_posterior(posterior: &Posterior) -> Self {
        let nodes = posterior.graph.node_count() as f64;
        let clusters = nodes.sqrt().max(nodes / 40.0);
        Self {
            diffusion: posterior.graph.edge_count() as f64,
            swendsen_wang: 4.0 * clusters,
            split_merge: 1.5 * clusters,
            switch: clusters,
            adaptation: clusters,
        }
    }

    /// Each number times that of another mix.
    pub fn times(self, factors: Self) -> Self {
        Self {
            diffusion: self.diffusion * factors.diffusion,
            swendsen_wang: self.swendsen_wang * factors.swendsen_wang,
            split_merge: self.split_merge * factors.split_merge,
            switch: self.switch * factors.switch,
            adaptation: self.adaptation * factors.adaptation,
        }
    }
}

/// How many moves of each kind were proposed and accepted.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Tally([[u64; 2]; Move::ALL.len()]);

impl Tally {
    /// The number proposed.
    pub fn proposed(&self, kind: Move) -> u64 {
        self.0[kind as usize][0]
    }

    /// The number accepted.
    pub fn accepted(&self, kind: Move) -> u64 {
        self.0[kind as usize][1]
    }

    #[inline]
    pub(crate) fn record(&mut self, kind: Move, accepted: bool) {
        self.0[kind as usize][0] += 1;
        self.0[kind as usize][1] += u64::from(accepted);
    }
}

impl AddAssign for Tally {
    fn add_assign(&mut self, other: Self) {
        let pairs = self.0.as_flattened_mut().iter_mut().zip(other.0.as_flattened());
        pairs.for_each(|(ours, theirs)| *ours += theirs);
    }
}

/// A chain whose stationary distribution is `exp(-energy / temperature)`.
#[derive(Clone)]
pub struct Chain<'a> {
    /// 1 for the posterior itself.
    pub temperature: f64,
    /// The moves so far.
    pub tally: Tally,
    /// Finite only in a search, where it breaks detailed balance; see `Edit::is_hopeless`.
    pub(crate) hope: f64,
    posterior: &'a Posterior,
    particles: &'a Particles,
    state: State,
    mix_sums: [f64; 5],
    edit: Edit,
    flood: Flood,
    contacts: Vec<(u32, u32)>,
}

impl<'a> Chain<'a> {
    /// A chain at temperature 1 with the usual mix of moves.
    pub fn new(posterior: &'a Posterior, particles: &'a Particles, start: &Solution) -> Self {
        let node_count = posterior.graph.node_count();
        let chain = Self {
            temperature: 1.0,
            hope: f64::INFINITY,
            tally: Tally::default(),
            posterior,
            particles,
            state: State::new(posterior, start),
            mix_sums: [0.0; 5],
            edit: Edit::new(node_count),
            flood: Flood::new(node_count),
            contacts: Vec::new(),
        };
        chain.with_mix(MoveMix::for_posterior(posterior))
    }

    /// The chain with another mix of moves.
    pub fn with_mix(mut self, mix: MoveMix) -> Self {
        let mut total = 0.0;
        self.mix_sums =
            [mix.diffusion, mix.swendsen_wang, mix.split_merge, mix.switch, mix.adaptation].map(
                |count| {
                    total += count;
                    total
                },
            );
        self
    }

    /// Tries one move.
    #[inline]
    pub fn step(&mut self, choices: &mut impl Choices) {
        let Self { posterior, particles, temperature, hope, .. } = *self;
        let view = View { posterior, particles, state: &self.state, temperature, hope };
        let edit = &mut self.edit;
        let proposal = match choices.weighted(&self.mix_sums) {
            _ if posterior.atoms.is_empty() => None,
            0..3 if posterior.graph.edge_count() == 0 => None,
            0 => diffusion::propose(view, edit, choices),
            1 => swendsen_wang::propose(view, edit, &mut self.contacts, choices),
            2 => split_merge::propose(view, edit, &mut self.flood, choices),
            3 => switch::propose(view, edit, choices),
            _ => adaptation::propose(view, edit, choices),
        };
        let Some((kind, ratio)) = proposal else { return };
        // Connectivity is part of the prior, but dear to check, so it is checked last.
        let accepted = ratio.accept(temperature, choices)
            && edit.keeps_source_connected(&posterior.graph, &self.state);
        if accepted {
            edit.apply(&mut self.state, ratio.energy_change);
        }
        self.tally.record(kind, accepted);
    }

    /// Takes as many steps as the mix has moves.
    pub fn sweep(&mut self, choices: &mut impl Choices) {
        for step in 0..self.mix_sums[4].ceil() as usize {
            checkpoint_at(step);
            self.step(choices);
        }
    }

    /// Gives each region its best model, by ascent. That breaks detailed balance.
    pub(crate) fn adapt_models(&mut self) {
        for region in self.state.regions.iter_mut().filter(|region| region.node_count > 0) {
            checkpoint();
            let (model, energy) =
                self.posterior.energy.adapted_model(&region.statistics, &region.model);
            self.state.energy += energy - region.energy;
            (region.model, region.energy) = (model, energy);
        }
    }

    /// Offers to swap states with a chain on the same graph and atoms, under another energy.
    pub fn exchange(&mut self, other: &mut Self, choices: &mut impl Choices) {
        let (ours, theirs) =
            (other.state.priced(self.posterior), self.state.priced(other.posterior));
        let energy_change = (ours.total - self.state.energy) / self.temperature
            + (theirs.total - other.state.energy) / other.temperature;
        let accepted = Ratio::symmetric(energy_change).accept(1.0, choices);
        if accepted {
            std::mem::swap(&mut self.state, &mut other.state);
            self.state.reprice(ours);
            other.state.reprice(theirs);
        }
        self.tally.record(Move::Exchange, accepted);
    }

    /// The energy, as kept from move to move.
    pub fn energy(&self) -> f64 {
        self.state.energy
    }

    /// The statistics of a node's region, as kept from move to move.
    pub fn statistics_around(&self, node: u32) -> &Statistics {
        &self.state.region_of(node).statistics
    }

    /// The present state.
    pub fn solution(&self) -> Solution {
        self.state.solution(&self.posterior.graph)
    }
}
