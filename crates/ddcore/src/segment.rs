//! The search for the most probable segmentation, from atoms to full-size labels.

use std::sync::Arc;

use ddcore_graph::{LabelGrid, NONE, Partition};
use ddcore_host::lap;
use ddcore_image::{connected_labels, upscale};
use ddcore_sampler::models::Model;
use ddcore_sampler::{
    self as sampler, Energy, Generator, Refinement, Schedule, Solution, Statistics, Tension,
};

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
        let (best, tally) = self.search(&plan.search, &mut generator, monitor)?;
        lap("search");
        let energy = self.on_atoms.energy.clone();
        let mut segmentation = self.finish(image, &best, &plan.finish, energy, &mut generator);
        segmentation.tally += tally;
        lap("tables");
        Ok(segmentation)
    }

    /// The most probable state on the atoms that a schedule finds, starting from greedy's.
    pub(crate) fn search(
        &self,
        schedule: &Schedule,
        generator: &mut Generator,
        monitor: Monitor,
    ) -> Result<(Solution, Tally), Error> {
        let greedy = || sampler::greedy(&self.on_atoms);
        let found = if schedule.rounds == 0 {
            (greedy(), Tally::default())
        } else {
            let (start, particles) = rayon::join(greedy, || self.particles());
            lap("start");
            sampler::search(&self.on_atoms, particles, start, schedule, generator, |done, _| {
                monitor(done)
            })
        };
        if monitor(1.0) { Ok(found) } else { Err(Error::Cancelled) }
    }

    /// Refines a state's boundaries. Regions that `energy` then no longer supports are merged.
    pub(crate) fn finish(
        &self,
        image: &Image,
        solution: &Solution,
        finish: &Finish,
        energy: Arc<Energy>,
        generator: &mut Generator,
    ) -> Segmentation {
        let refined = || self.refined(solution, finish, energy, generator);
        let (((working_labels, models), tally), state) =
            rayon::join(refined, || self.state(solution));
        let model_at = |pixel| models[working_labels[pixel] as usize].kind();
        lap("refinement");
        let labels = self.at_full_size(image, &working_labels);
        lap("enlargement");
        Segmentation { tally, ..self.described(labels, state, model_at) }
    }

    /// The labels and models of that step, at the working size.
    pub(crate) fn refined(
        &self,
        solution: &Solution,
        finish: &Finish,
        energy: Arc<Energy>,
        generator: &mut Generator,
    ) -> ((Plane<u32>, Vec<Model>), Tally) {
        let (labels, regions, tally) = self.refine(solution, finish, generator);
        (self.merge_remnants(labels, regions, energy), tally)
    }

    /// A state's `atom_labels` and `log_prob`.
    pub(crate) fn state(&self, solution: &Solution) -> (Plane<u32>, f64) {
        let labels = numbered_from_one(joined(&self.front.atoms, &solution.partition));
        (labels, self.on_atoms.log_prob_of(solution))
    }

    /// Connected labels at the image's size, and their number.
    pub(crate) fn at_full_size(
        &self,
        image: &Image,
        working_labels: &Plane<u32>,
    ) -> (Plane<u32>, usize) {
        if working_labels.size() == (image.width(), image.height()) {
            let mut labels = working_labels.clone();
            let count = connected_labels(&mut labels);
            return (labels, count);
        }
        let labels = upscale(working_labels, &self.front.working, image);
        let count = labels.data.iter().map(|label| label.wrapping_add(1)).max().unwrap_or(0);
        (labels, count as usize)
    }

    /// The segmentation of full-size labels, given the model at each working pixel.
    pub(crate) fn described(
        &self,
        (labels, count): (Plane<u32>, usize),
        (atom_labels, log_prob): (Plane<u32>, f64),
        model_at: impl Fn((usize, usize)) -> ModelKind + Sync,
    ) -> Segmentation {
        let (regions, borders) = describe(&labels, count, &self.front.cues.edges, model_at);
        let (labels, beta, tally) =
            (numbered_from_one(labels), self.terms.beta(), Tally::default());
        Segmentation { labels, regions, borders, atom_labels, log_prob, beta, tally }
    }

    fn refine(
        &self,
        solution: &Solution,
        finish: &Finish,
        generator: &mut Generator,
    ) -> (Plane<u32>, Vec<Statistics>, Tally) {
        const SWEEPS_PER_FIT: f64 = 20.0;
        let beta = self.terms.beta();
        let sweeps = finish.sweeps[0] + beta * (finish.sweeps[1] - finish.sweeps[0]);
        let rounds = (sweeps / SWEEPS_PER_FIT).ceil().max(1.0);

        let refinement = Refinement {
            tension: Tension {
                cost: finish.tension,
                edges: &self.front.cues.edges.data,
                slack: finish.slack
                    * (1.0 - self.terms.edges_repeat().powf(finish.beta_power) as f32),
            },
            beta: beta.powf(finish.beta_power),
            texture_beta: finish.texture_beta,
            rounds: rounds as usize,
            sweeps: (sweeps / rounds).round() as usize,
            temperature: finish.temperature,
        };
        let mut labels = joined(&self.front.atoms, &solution.partition);
        let mut regions = self.on_atoms.regions(&solution.partition);
        let (pixels, likelihood, models) = (
            self.front.pixels(),
            &self.on_atoms.energy.likelihood,
            &for_pixels(&regions, &solution.models),
        );
        let tally = sampler::refine(
            &pixels,
            likelihood,
            &mut labels.data,
            (&mut regions, models),
            &refinement,
            generator,
        );
        if sampler::break_bridges(
            &pixels,
            likelihood,
            &mut labels.data,
            &regions,
            refinement.tension,
        ) {
            let count = connected_labels(&mut labels);
            regions = Statistics::of_labels(
                &pixels,
                LabelGrid { labels: &labels.data, width: labels.width, count },
            );
        }
        (labels, regions, tally)
    }
}

/// The models that judge single pixels. A histogram of one cell is a flat colour, and as a Gaussian
/// it is far less ready to take in a pixel of another.
fn for_pixels(regions: &[Statistics], models: &[Model]) -> Vec<Model> {
    let sharpest = |(region, model): (&Statistics, &Model)| {
        let is_flat = region.cells.iter().any(|&count| f64::from(count) > 0.98 * region.area());
        if is_flat && model.kind() == ModelKind::Histogram {
            Model::Gaussian
        } else {
            model.clone()
        }
    };
    regions.iter().zip(models).map(sharpest).collect()
}

/// A label image with its labels joined as a partition of them says.
pub(crate) fn joined(labels: &Plane<u32>, partition: &Partition) -> Plane<u32> {
    labels.map(|label| partition.labels().get(label as usize).copied().unwrap_or(NONE))
}
