//! Many answers: an ensemble over levels of detail, and what sums it up.

mod draws;
mod hierarchy;
mod probability;

use std::sync::Arc;

use ddcore_graph::{Measured, Partition};
use ddcore_host::checkpoint;
use ddcore_sampler::{Adventurers, Generator, Solution};
use rayon::prelude::*;

use crate::error::check_range;
use crate::settings::{Exploration, Finish};
use crate::{Effort, Error, Image, Monitor, Options, Posterior, Segmentation, Tally};
pub use draws::{Draws, Rungs};
pub use probability::{BOUNDARY_TERMS, PAIR_TERMS};

/// The most alternatives that can be asked for.
pub const MAX_ALTERNATIVES: usize = 32;
/// Candidates are judged on at most this many draws, and about this many draws are candidates.
const MOST_JUDGES: usize = 256;
const DRAWS_AS_CANDIDATES: usize = 24;
/// The width of the Parzen windows, in covering.
const BANDWIDTH: f64 = 0.01;
/// Solutions that cover each other to within this are not told apart.
const LEAST_DISTANCE: f64 = 0.01;

/// What [`explore`] finds. Ask the [`Posterior`] for probabilities and cuts, with `draws`.
#[derive(Clone, Debug)]
pub struct Ensemble {
    /// Distinct segmentations with the share of draws nearest to each, the heaviest first.
    pub alternatives: Vec<(Segmentation, f64)>,
    /// The candidate with the least mean variation of information to the draws.
    pub consensus: Segmentation,
    /// The draws that were kept.
    pub draws: Draws,
    /// The scale of each rung, as a multiple of the caller's.
    pub scales: Vec<f64>,
    /// Summaries of the draws that do not depend on labels: by name, then chain, rung and time.
    pub traces: [(&'static str, Vec<f64>); 3],
    /// The moves that were proposed and accepted.
    pub tally: Tally,
}

/// Draws an ensemble and picks at most `k` alternatives. The same seed gives the same result.
pub fn explore(
    image: &Image,
    options: &Options,
    k: usize,
    effort: Effort,
    seed: u64,
) -> Result<(Posterior, Ensemble), Error> {
    let posterior = Posterior::new(image, options)?;
    let ensemble = posterior.explore(
        image,
        k,
        (&effort.exploration(), &effort.plan().finish),
        seed,
        &|_| true,
    )?;
    Ok((posterior, ensemble))
}

impl Posterior {
    /// As [`explore`], for `image`, which this posterior was made from.
    pub fn explore(
        &self,
        image: &Image,
        k: usize,
        (plan, finish): (&Exploration, &Finish),
        seed: u64,
        monitor: Monitor,
    ) -> Result<Ensemble, Error> {
        check_range("k", k as f64, 1.0, MAX_ALTERNATIVES as f64)?;
        plan.check()?;
        let mut generator = Generator::new(seed);
        let rungs = self.rungs(plan, &mut generator, monitor)?;
        let (states, tally) = rungs.sample(plan, &mut generator, monitor)?;
        let partitions: Vec<_> = states.iter().map(|state| &state.partition).collect();
        let draws = Draws::new(&rungs.pieces, &partitions);

        // Modes and cuts are cleaner than draws, which are there for whatever those miss.
        let mut candidates: Vec<_> =
            rungs.modes.iter().map(|mode| mode.partition.clone()).collect();
        candidates.push(rungs.best.clone());
        candidates.extend(self.cuts_of_pieces(&draws, &rungs));
        candidates.extend(thinned(&partitions, DRAWS_AS_CANDIDATES).cloned());
        candidates.sort();
        candidates.dedup();
        let shares = rungs.shares();
        let best = candidates.binary_search(&rungs.best).expect("it is a candidate");
        let (consensus, alternatives) = select((&candidates, best), &partitions, &shares, k);

        // A segmentation that is both the consensus and an alternative is finished once.
        let mut wanted: Vec<_> = alternatives.iter().map(|(candidate, _)| *candidate).collect();
        let consensus_slot =
            wanted.iter().position(|&candidate| candidate == consensus).unwrap_or(wanted.len());
        wanted.extend((consensus_slot == wanted.len()).then_some(consensus));
        let lenient = Arc::new(self.terms.energy_at(plan.piece_scale));
        let finished = wanted.par_iter().map(|&candidate| {
            let solution = self.on_atoms.explain(rungs.pieces.then(&candidates[candidate]));
            self.finish(image, &solution, finish, lenient.clone(), &mut generator.clone())
        });
        let finished: Vec<_> = finished.collect();

        let trace = |summary: &dyn Fn(&Solution) -> f64| states.iter().map(summary).collect();
        Ok(Ensemble {
            consensus: finished[consensus_slot].clone(),
            alternatives: without_twins(
                finished.into_iter().zip(alternatives.iter().map(|(_, weight)| *weight)),
            ),
            draws,
            scales: plan.scales().collect(),
            traces: [
                ("energy", trace(&|state| state.energy)),
                ("regions", trace(&|state| state.partition.count() as f64)),
                ("entropy", trace(&|state| Measured::new(&state.partition, &shares).entropy())),
            ],
            tally,
        })
    }
}

/// The index of the consensus among the candidates, and those of the alternatives with their weights.
/// Those are chosen around `best`, the most probable segmentation.
fn select(
    (candidates, best): (&[Partition], usize),
    draws: &[&Partition],
    shares: &[f64],
    k: usize,
) -> (usize, Vec<(usize, f64)>) {
    let candidates: Vec<_> =
        candidates.iter().map(|candidate| Measured::new(candidate, shares)).collect();
    let judges: Vec<_> =
        thinned(draws, MOST_JUDGES).map(|draw| Measured::new(draw, shares)).collect();
    let compare = |candidate: &Measured| {
        checkpoint();
        let distances = judges.iter().map(|judge| candidate.distance(judge));
        let (information, uncovered): (Vec<_>, Vec<_>) =
            distances.map(|distance| (distance.information, distance.uncovered)).unzip();
        (information.iter().sum::<f64>(), uncovered)
    };
    let (losses, distances): (Vec<_>, Vec<_>) = candidates.par_iter().map(compare).unzip();
    let consensus =
        (0..losses.len()).min_by(|&a, &b| losses[a].total_cmp(&losses[b])).expect("a candidate");
    let alike =
        |a: usize, b: usize| candidates[a].distance(&candidates[b]).uncovered < LEAST_DISTANCE;
    (consensus, Adventurers::new(&distances, BANDWIDTH).led_by(best).choose(k, alike))
}

/// At most `count` items, evenly spread.
fn thinned<'a>(items: &[&'a Partition], count: usize) -> impl Iterator<Item = &'a Partition> {
    let count = count.min(items.len());
    (0..count).map(move |index| items[(2 * index + 1) * items.len() / (2 * count)])
}

/// Refinement can turn two alternatives into the same labels; the heavier then takes both weights.
fn without_twins(
    alternatives: impl Iterator<Item = (Segmentation, f64)>,
) -> Vec<(Segmentation, f64)> {
    let mut distinct: Vec<(Segmentation, f64)> = Vec::new();
    for (found, weight) in alternatives {
        match distinct.iter_mut().find(|(other, _)| other.labels == found.labels) {
            Some((_, total)) => *total += weight,
            None => distinct.push((found, weight)),
        }
    }
    distinct.sort_by(|a, b| b.1.total_cmp(&a.1));
    distinct
}
