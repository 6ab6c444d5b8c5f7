//! The posterior over partitions of an image's atoms.

use std::sync::{Arc, OnceLock};

use ddcore_graph::{Boundary, LabelGrid, NONE, Partition};
use ddcore_host::lap;
use ddcore_sampler::{
    self as sampler, Chain, ColourClusters, Generator, Guidance, Particles, Statistics,
};

use crate::error::check_length;
use crate::front_end::FrontEnd;
use crate::regions::{numbered_from_one, resize_nearest};
use crate::settings::Weights;
use crate::terms::Terms;
use crate::{Error, Image, ModelKind, Monitor, Options, Plane};

/// The distribution over partitions of an image's atoms into connected regions.
pub struct Posterior {
    pub(crate) front: FrontEnd,
    pub(crate) on_atoms: sampler::Posterior,
    pub(crate) terms: Terms,
    /// The first of the particles, if the correlation area needed it.
    colour_clusters: Option<ColourClusters>,
    particles: OnceLock<Particles>,
    /// The boundaries between atoms, with the edge cue as it was measured.
    pub(crate) measured: Vec<Boundary>,
}

impl Posterior {
    /// Runs the front end.
    pub fn new(image: &Image, options: &Options) -> Result<Self, Error> {
        let (front, terms) = FrontEnd::new(image, options, None)?;
        Ok(Self::of(front, terms, None))
    }

    /// The posterior of a front end's atoms. Without a correlation area, it measures its own.
    pub(crate) fn of(front: FrontEnd, mut terms: Terms, correlation_area: Option<f64>) -> Self {
        let grid = LabelGrid {
            labels: &front.atoms.data,
            width: front.atoms.width,
            count: front.atom_count,
        };
        let ((graph, measured), atoms) =
            rayon::join(|| front.adjacency(grid), || Statistics::of_labels(&front.pixels(), grid));
        lap("statistics");
        let energy = Arc::new(terms.energy_at(1.0));
        let on_atoms = sampler::Posterior { graph, atoms, boundaries: measured.clone(), energy };
        let mut colour_clusters = None;
        terms.correlation_area = correlation_area.unwrap_or_else(|| {
            sampler::correlation_area(
                &on_atoms,
                colour_clusters.insert(ColourClusters::new(&on_atoms)),
            )
        });
        let mut posterior =
            Self { front, on_atoms, terms, colour_clusters, particles: OnceLock::new(), measured };
        posterior.set_weights(posterior.weights());
        lap("correlation");
        posterior
    }

    /// Replaces the fitted weights, at almost no cost.
    pub fn set_weights(&mut self, weights: Weights) {
        self.terms.origin.weights = weights;
        self.on_atoms.energy = Arc::new(self.terms.energy_at(1.0));
        self.on_atoms.boundaries = self.terms.weigh(&self.measured);
    }

    /// The weights in use.
    pub fn weights(&self) -> Weights {
        self.terms.origin.weights
    }

    /// The posterior as the sampler sees it.
    pub fn on_atoms(&self) -> &sampler::Posterior {
        &self.on_atoms
    }

    /// The particles, computed when first asked for.
    pub fn particles(&self) -> &Particles {
        // Not inside `get_or_init`: a thread that waits there for parallel work may be handed a
        // task that needs the particles too.
        self.particles.get().unwrap_or_else(|| {
            let sampler::Posterior { graph, atoms, .. } = &self.on_atoms;
            let particles = Particles::reusing(
                self.colour_clusters.as_ref(),
                graph,
                atoms,
                &self.measured,
                Guidance::FULL,
            );
            self.particles.get_or_init(|| particles)
        })
    }

    /// The number of atoms.
    pub fn atom_count(&self) -> usize {
        self.on_atoms.atoms.len()
    }

    /// The atom of each pixel of `image`, which this posterior was made from: from 1, or 0 if masked.
    pub fn atoms(&self, image: &Image) -> Plane<u32> {
        let size = (image.width(), image.height());
        numbered_from_one(resize_nearest(&self.front.atoms, size, image.mask(), NONE))
    }

    /// The log-probability of a labelling of the atoms, up to a constant, with models and parameters
    /// integrated out. It is minus infinity if a region is not connected.
    pub fn log_prob(&self, labels: &[u32]) -> Result<f64, Error> {
        if self.terms.models.contains(&ModelKind::Mixture) {
            return Err(Error::MixtureHasNoMarginal);
        }
        let partition = self.partition("labels", labels)?;
        Ok(partition.map_or(f64::NEG_INFINITY, |partition| self.on_atoms.log_prob(&partition)))
    }

    /// Hands `count` draws, `thin` sweeps apart, to `keep`. The kernel is exact and never changes.
    /// The chain starts from `init`, a labelling of the atoms, or from the greedy answer.
    pub fn sample(
        &self,
        (count, thin): (usize, usize),
        init: Option<&[u32]>,
        seed: u64,
        monitor: Monitor,
        mut keep: impl FnMut(&Partition),
    ) -> Result<(), Error> {
        let start = match init {
            Some(labels) => self
                .on_atoms
                .explain(self.partition("init", labels)?.ok_or(Error::DisconnectedStart)?),
            None => sampler::greedy(&self.on_atoms),
        };
        let mut chain = Chain::new(&self.on_atoms, self.particles(), &start);
        let mut generator = Generator::new(seed);
        for draw in 0..count {
            for _ in 0..thin {
                if !monitor(draw as f64 / count as f64) {
                    return Err(Error::Cancelled);
                }
                chain.sweep(&mut generator);
            }
            keep(&chain.solution().partition);
        }
        Ok(())
    }

    /// The partition of a labelling, if each of its labels is connected.
    fn partition(
        &self,
        argument: &'static str,
        labels: &[u32],
    ) -> Result<Option<Partition>, Error> {
        check_length(argument, labels.len(), self.atom_count())?;
        let partition = Partition::from_labels(&self.on_atoms.graph, labels);
        let mut distinct = labels.to_vec();
        distinct.sort_unstable();
        distinct.dedup();
        Ok((distinct.len() == partition.count()).then_some(partition))
    }
}
