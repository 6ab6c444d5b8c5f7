//! From an image to the posterior over partitions of its atoms.

use std::sync::{Arc, OnceLock};

use ddcore_graph::{Boundary, LabelGrid, NONE, Partition};
use ddcore_image::{Cues, FilterBank, Working, atoms, connected_labels, texture_codes};
use ddcore_sampler::{
    self as sampler, Chain, Energy, FeatureGrid, Generator, Guidance, Likelihood, Palette,
    Particles, Pixels, Prior, Statistics,
};

use crate::detail::Detail;
use crate::error::check_length;
use crate::regions::{enlarge_nearest, numbered_from_one};
use crate::settings::{FITTED, Weights};
use crate::{Error, Image, ModelKind, Monitor, Options, Plane, PriorChanges, cues};

/// The most atoms that a posterior may have. Each takes about 4 KB while the search runs.
pub const MAX_ATOMS: usize = 1 << 21;
/// Neighbouring filter responses overlap, so even on white noise they count for no more than this.
const MOST_TEXTURE_BETA: f64 = 0.25;

/// The share of a boundary's cost that edges can refund where `beta` is 1.
const MOST_REFUND: f64 = 0.7;
/// A deviation of colour, on top of quantisation, that no model needs to explain: under what eyes see.
const COLOUR_TOLERANCE: f64 = 0.7;

/// The distribution over partitions of an image's atoms into connected regions.
pub struct Posterior {
    pub(crate) front: FrontEnd,
    pub(crate) on_atoms: sampler::Posterior,
    particles: OnceLock<Particles>,
    weights: Weights,
    /// The boundaries between atoms, with the edge cue as it was measured.
    measured: Vec<Boundary>,
    correlation_area: f64,
}

/// All that was worked out pixel by pixel, and the options that later steps need.
pub(crate) struct FrontEnd {
    pub working: Working,
    pub cues: Cues,
    pub atoms: Plane<u32>,
    texture: Plane<[u8; 4]>,
    palette: Palette,
    pixel_side: f64,
    scale: f64,
    prior: PriorChanges,
    models: Vec<ModelKind>,
}

impl Posterior {
    /// Runs the front end.
    pub fn new(image: &Image, options: &Options) -> Result<Self, Error> {
        let (front, atom_count, weights) = FrontEnd::new(image, options)?;
        let grid =
            LabelGrid { labels: &front.atoms.data, width: front.atoms.width, count: atom_count };
        let ((graph, measured), atoms) =
            rayon::join(|| front.adjacency(grid), || Statistics::of_labels(&front.pixels(), grid));
        let energy = Arc::new(front.energy(&weights, 1.0));
        let on_atoms = sampler::Posterior { graph, atoms, boundaries: measured.clone(), energy };
        let correlation_area = sampler::correlation_area(&on_atoms);
        let particles = OnceLock::new();
        let mut posterior =
            Self { front, on_atoms, particles, weights, measured, correlation_area };
        posterior.set_weights(weights);
        Ok(posterior)
    }

    /// Replaces the fitted weights, at almost no cost.
    pub fn set_weights(&mut self, weights: Weights) {
        let beta =
            (weights.independent_area / self.correlation_area).powf(weights.beta_power).min(1.0);
        self.on_atoms.energy = Arc::new(self.front.energy(&weights, beta));
        self.weights = weights;
        self.on_atoms.boundaries = self.weigh(&self.measured);
    }

    /// Turns the edge cue along boundaries into their evidence.
    pub(crate) fn weigh(&self, measured: &[Boundary]) -> Vec<Boundary> {
        // Where pixels are independent, the likelihood already holds all that an edge says. If
        // edges could pay for more than their length there, slivers would form to earn it twice.
        let Energy { prior, likelihood, .. } = &*self.on_atoms.energy;
        let break_even = (prior.length / likelihood.evidence).clamp(0.0, 1.0);
        let most = 1.0 + likelihood.beta * (MOST_REFUND * break_even - 1.0);
        let weigh = |&Boundary { length, strength }| {
            let mean = (strength / length).powf(self.weights.edge_power);
            Boundary { length, strength: length * mean.min(most) }
        };
        measured.iter().map(weigh).collect()
    }

    /// The weights in use.
    pub fn weights(&self) -> Weights {
        self.weights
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
            let particles = Particles::new(graph, atoms, &self.measured, Guidance::FULL);
            self.particles.get_or_init(|| particles)
        })
    }

    /// The number of atoms.
    pub fn atom_count(&self) -> usize {
        self.on_atoms.atoms.len()
    }

    /// The atom of each pixel of `image`, which this posterior was made from: from 1, or 0 if masked.
    pub fn atoms(&self, image: &Image) -> Plane<u32> {
        let counts = |pixel| image.mask().is_none_or(|mask| mask[pixel]);
        numbered_from_one(enlarge_nearest(
            &self.front.atoms,
            (image.width(), image.height()),
            counts,
        ))
    }

    /// The log-probability of a labelling of the atoms, up to a constant, with models and parameters
    /// integrated out. It is minus infinity if a region is not connected.
    pub fn log_prob(&self, labels: &[u32]) -> Result<f64, Error> {
        if self.front.models.contains(&ModelKind::Mixture) {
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

impl FrontEnd {
    fn new(image: &Image, options: &Options) -> Result<(Self, usize, Weights), Error> {
        options.check()?;
        let mut detail = Detail::new(image, options);
        match options.atoms {
            Some(atoms) => check_length("atoms", atoms.len(), image.width() * image.height())?,
            None => check_atom_count(detail.atom_count)?,
        }
        let mut working = Working::new(image, detail.size.0, detail.size.1)?;
        let mut bank = FilterBank::new(&working);
        let (mut cues, weights) = cues::choose(image, &working, &bank, options)?;
        // The cues are best at the reduced size, but a caller's atoms cannot be reduced.
        if options.atoms.is_some() && detail.size != (image.width(), image.height()) {
            detail = detail.at_full_size(image);
            working = Working::new(image, detail.size.0, detail.size.1)?;
            bank = FilterBank::new(&working);
            cues = cues::enlarged(&cues, detail.size);
        }

        let valid = working.valid.as_ref();
        let ((atoms, atom_count), (texture, palette)) = rayon::join(
            || match options.atoms {
                Some(labels) => own_atoms(labels, image),
                None => atoms(&cues.edges, valid, detail.spacing as f32),
            },
            || {
                let counts = |pixel: usize| valid.is_none_or(|valid| valid.data[pixel]);
                (
                    texture_codes(&bank),
                    Palette::new(&colour_planes(&working), variance_floor(&working), counts),
                )
            },
        );
        check_atom_count(atom_count)?;
        let models = options.models_for(working.kind);
        let (pixel_side, scale, prior) = (detail.pixel_side, options.scale, options.prior);
        Ok((
            Self { working, cues, atoms, texture, palette, pixel_side, scale, prior, models },
            atom_count,
            weights,
        ))
    }

    pub fn pixels(&self) -> Pixels<'_> {
        let features = &self.cues.features;
        Pixels {
            width: self.working.width,
            height: self.working.height,
            colour: colour_planes(&self.working),
            palette: &self.palette,
            texture: &self.texture.data,
            features: FeatureGrid {
                data: &features.data,
                depth: features.depth,
                width: features.width,
                stride: features.stride,
            },
        }
    }

    pub fn adjacency(&self, grid: LabelGrid) -> (ddcore_graph::Graph, Vec<Boundary>) {
        let edges = &self.cues.edges.data;
        grid.adjacency(|a, b| edges[a].max(edges[b]))
    }

    fn energy(&self, weights: &Weights, beta: f64) -> Energy {
        let (side, channels) = (self.pixel_side, self.working.colour.len());
        let Prior { region, length, area, complexity } = self.prior.apply(weights.prior);
        let scale = self.scale;
        let prior = Prior {
            region: scale * region,
            length: scale * length,
            area: scale * area,
            complexity,
        };
        let likelihood = Likelihood {
            channels,
            beta,
            floor: variance_floor(&self.working),
            codebook: self.palette.codebook.clone(),
            texture_beta: (weights.texture_share * beta).min(MOST_TEXTURE_BETA),
            feature_depth: self.cues.features.depth,
            feature_beta: weights.feature_beta * side * side,
            feature_floor: weights.feature_floor,
            offsets: if channels == 1 { FITTED.grey_offsets } else { FITTED.colour_offsets },
            evidence: weights.evidence * side,
        };
        Energy { prior: prior.for_pixels_of(side), likelihood, models: self.models.clone() }
    }
}

fn colour_planes(working: &Working) -> Vec<&[f32]> {
    working.colour.iter().map(|plane| &plane.data[..]).collect()
}

fn variance_floor(working: &Working) -> f64 {
    f64::from(working.step).powi(2) / 12.0 + COLOUR_TOLERANCE.powi(2)
}

fn check_atom_count(count: usize) -> Result<(), Error> {
    if count > MAX_ATOMS { Err(Error::TooManyAtoms(count)) } else { Ok(()) }
}

/// The connected pieces of a caller's labels.
fn own_atoms(labels: &[u32], image: &Image) -> (Plane<u32>, usize) {
    // The largest value means masked here, so where the caller uses it, it takes a free one.
    let spare = labels.contains(&NONE).then(|| {
        let mut used = vec![false; labels.len()];
        labels
            .iter()
            .filter(|&&label| (label as usize) < labels.len())
            .for_each(|&label| used[label as usize] = true);
        used.iter().position(|used| !used).unwrap_or(0) as u32
    });
    let counts = |pixel| image.mask().is_none_or(|mask| mask[pixel]);
    let own = |(pixel, &label)| match (counts(pixel), label) {
        (false, _) => NONE,
        (true, NONE) => spare.unwrap_or(0),
        _ => label,
    };
    let mut atoms =
        Plane::new(image.width(), image.height(), labels.iter().enumerate().map(own).collect());
    let count = connected_labels(&mut atoms);
    (atoms, count)
}
