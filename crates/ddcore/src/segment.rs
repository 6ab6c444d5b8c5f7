//! The search for the most probable segmentation, from atoms to full-size labels.

use ddcore_graph::{Boundary, Graph, LabelGrid, NONE, Partition};
use ddcore_image::{connected_labels, upscale};
use ddcore_sampler::{self as sampler, Generator, Refinement, Solution, Statistics, Tension};

use crate::regions::{describe, numbered_from_one};
use crate::settings::{Finish, Plan};
use crate::{
    Border, Effort, Error, Image, ModelKind, Monitor, Options, Plane, Posterior, Region, Tally,
};

/// An image's regions. They are 4-connected and numbered from 1 in raster order; 0 means masked.
#[derive(Clone, Debug)]
pub struct Segmentation {
    /// The region of each pixel.
    pub labels: Plane<u32>,
    /// The regions; label `n` is at index `n - 1`.
    pub regions: Vec<Region>,
    /// The pairs of regions that touch.
    pub borders: Vec<Border>,
    /// The regions before boundaries were refined, at the working size; see [`enlarge`](crate::enlarge).
    pub atom_labels: Plane<u32>,
    /// The log posterior, up to a constant, of the state behind `atom_labels`.
    pub log_prob: f64,
    /// The weight that a pixel's colour had.
    pub beta: f64,
    /// The moves that were proposed and accepted.
    pub tally: Tally,
}

/// Finds the most probable segmentation. The same seed gives the same result.
pub fn segment(
    image: &Image,
    options: &Options,
    effort: Effort,
    seed: u64,
) -> Result<Segmentation, Error> {
    Posterior::new(image, options)?.segment(image, &effort.plan(), seed, &|_| true)
}

impl Posterior {
    /// Finds the most probable segmentation of `image`, which this posterior was made from.
    pub fn segment(
        &self,
        image: &Image,
        plan: &Plan,
        seed: u64,
        monitor: Monitor,
    ) -> Result<Segmentation, Error> {
        let mut generator = Generator::new(seed);
        let greedy = || sampler::greedy(&self.on_atoms);
        let (best, tally) = if plan.search.rounds == 0 {
            (greedy(), Tally::default())
        } else {
            let (start, particles) = rayon::join(greedy, || self.particles());
            let proceed = |done, _: &Solution| monitor(done);
            sampler::search(&self.on_atoms, particles, start, &plan.search, &mut generator, proceed)
        };
        if !monitor(1.0) {
            return Err(Error::Cancelled);
        }
        let mut segmentation = self.finish(image, &best, &plan.finish, &mut generator);
        segmentation.tally += tally;
        Ok(segmentation)
    }

    /// Turns a state on the atoms into a segmentation of the image.
    pub(crate) fn finish(
        &self,
        image: &Image,
        solution: &Solution,
        finish: &Finish,
        generator: &mut Generator,
    ) -> Segmentation {
        let atom_labels = joined(&self.front.atoms, &solution.partition);
        let (working_labels, models, tally) =
            self.refine(&atom_labels, solution, finish, generator);

        let (labels, count) = if working_labels.size() == (image.width(), image.height()) {
            let mut labels = working_labels.clone();
            let count = connected_labels(&mut labels);
            (labels, count)
        } else {
            let labels = upscale(&working_labels, &self.front.working, image);
            let count = labels.data.iter().map(|label| label.wrapping_add(1)).max().unwrap_or(0);
            (labels, count as usize)
        };
        let model_at = |pixel| models[working_labels[pixel] as usize];
        let (regions, borders) = describe(&labels, count, &self.front.cues.edges, model_at);
        Segmentation {
            labels: numbered_from_one(labels),
            regions,
            borders,
            atom_labels: numbered_from_one(atom_labels),
            log_prob: self.on_atoms.log_prob_of(solution),
            beta: self.on_atoms.energy.likelihood.beta,
            tally,
        }
    }

    fn refine(
        &self,
        atom_labels: &Plane<u32>,
        solution: &Solution,
        finish: &Finish,
        generator: &mut Generator,
    ) -> (Plane<u32>, Vec<ModelKind>, Tally) {
        const SWEEPS_PER_FIT: f64 = 20.0;
        let energy = self.on_atoms.energy.clone();
        let beta = energy.likelihood.beta;
        let sweeps = finish.sweeps[0] + beta * (finish.sweeps[1] - finish.sweeps[0]);
        let rounds = (sweeps / SWEEPS_PER_FIT).ceil().max(1.0);
        let pixel_beta = beta.powf(finish.beta_power);
        let refinement = Refinement {
            tension: Tension {
                cost: finish.tension,
                edges: &self.front.cues.edges.data,
                slack: finish.slack * (1.0 - pixel_beta as f32),
            },
            beta: pixel_beta,
            texture_beta: finish.texture_beta,
            rounds: rounds as usize,
            sweeps: (sweeps / rounds).round() as usize,
            temperature: finish.temperature,
        };
        let mut labels = atom_labels.clone();
        let mut regions = self.on_atoms.regions(&solution.partition);
        let tally = sampler::refine(
            &self.front.pixels(),
            &energy.likelihood,
            &mut labels.data,
            (&mut regions, &solution.models),
            &refinement,
            generator,
        );

        // Atoms that straddled a boundary may have formed a region, which has now shrunk to nothing.
        let grid = LabelGrid { labels: &labels.data, width: labels.width, count: regions.len() };
        let (graph, measured) = self.front.adjacency(grid);
        forget_texture_of_slivers(&mut regions, &graph, &measured);
        let boundaries = self.weigh(&measured);
        let merged =
            sampler::greedy(&sampler::Posterior { graph, atoms: regions, boundaries, energy });
        (
            joined(&labels, &merged.partition),
            merged.models.iter().map(|model| model.kind()).collect(),
            tally,
        )
    }
}

/// In a region narrower than the filters, their responses tell of its boundary and not of its texture.
fn forget_texture_of_slivers(regions: &mut [Statistics], graph: &Graph, boundaries: &[Boundary]) {
    const FILTER_WIDTH: f64 = 8.0;
    for (region, node) in regions.iter_mut().zip(0..) {
        let lengths = graph.links(node).iter().map(|link| boundaries[link.edge as usize].length);
        if 2.0 * region.area() < FILTER_WIDTH * lengths.sum::<f64>() {
            region.texture.fill(0);
        }
    }
}

/// A label image with its labels joined as a partition of them says.
fn joined(labels: &Plane<u32>, partition: &Partition) -> Plane<u32> {
    labels.map(|label| partition.labels().get(label as usize).copied().unwrap_or(NONE))
}
