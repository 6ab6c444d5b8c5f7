//! Finishing a point estimate: boundary diffusion on the pixel lattice, free of the atoms.

mod density;
mod lattice;

use std::ops::Range;

use ddcore_graph::{Run, for_each_difference};
use ddcore_host::{checkpoint, checkpoint_at};
use rayon::prelude::*;

use crate::chain::Tally;
use crate::choices::Generator;
use crate::energy::Likelihood;
use crate::models::Model;
use crate::pixels::Pixels;
use crate::statistics::Statistics;
pub use density::PixelEnergy;
pub use lattice::{Lattice, Tension};

/// How to refine.
#[derive(Clone, Copy, Debug)]
pub struct Refinement<'a> {
    /// The cost of boundaries.
    pub tension: Tension<'a>,
    /// The weight of a pixel's colour.
    pub beta: f64,
    /// The weight of a pixel's filter responses.
    pub texture_beta: f64,
    /// How often the models are fitted to the regions as they then are.
    pub rounds: usize,
    /// The sweeps over the boundary in each round.
    pub sweeps: usize,
    /// The temperature at which annealing starts.
    pub temperature: f64,
}

/// Moves the boundaries in `labels`, and keeps the regions' statistics in step.
/// Every region stays connected and keeps a pixel.
pub fn refine(
    pixels: &Pixels,
    likelihood: &Likelihood,
    labels: &mut [u32],
    (regions, models): (&mut [Statistics], &[Model]),
    refinement: &Refinement,
    generator: &mut Generator,
) -> Tally {
    const COLD: f64 = 0.01;
    let mut tally = Tally::default();
    let mut left = refinement.rounds * refinement.sweeps;
    let cooling = (refinement.temperature - COLD) / left as f64;
    for _ in 0..refinement.rounds {
        let fit = |(region, model)| {
            checkpoint();
            PixelEnergy::fit(likelihood, region, model, refinement.beta, refinement.texture_beta)
        };
        let energies: Vec<_> = regions.iter().zip(models).map(fit).collect();
        let before = labels.to_vec();
        checkpoint();
        for _ in 0..refinement.sweeps {
            left -= 1;
            let temperature = COLD + cooling * left as f64;
            for first in [0, 1] {
                let bands = alternate_bands(pixels, labels, first);
                let generators: Vec<_> = bands.iter().map(|_| generator.fork()).collect();
                let sweep = |(band, mut generator): (Band, Generator)| {
                    let mut lattice =
                        Lattice::new(pixels, &energies, refinement.tension, band.labels)
                            .starting_at(band.first_row);
                    lattice.sweep_boundary(band.rows, temperature, &mut generator);
                    lattice.tally
                };
                let tallies: Vec<_> = bands.into_par_iter().zip(generators).map(sweep).collect();
                tallies.into_iter().for_each(|band| tally += band);
            }
        }

        let moved = |owners: &[u32]| {
            let mut runs = vec![Vec::new(); models.len()];
            let rows = before.chunks(pixels.width).zip(labels.chunks(pixels.width));
            for (row, ((old, new), owners)) in (0..).zip(rows.zip(owners.chunks(pixels.width))) {
                checkpoint_at(row as usize);
                for_each_difference(old, new, |x| {
                    runs[owners[x] as usize].push(Run { row, start: x as u32, end: x as u32 + 1 })
                });
            }
            runs.iter()
                .inspect(|_| checkpoint())
                .map(|runs| Statistics::of_runs(pixels, runs))
                .collect::<Vec<_>>()
        };
        let (gained, lost) = rayon::join(|| moved(labels), || moved(&before));
        for ((region, gained), lost) in regions.iter_mut().zip(gained).zip(lost) {
            *region += &gained;
            *region -= &lost;
        }
    }
    tally
}

/// Rows that one thread may change, and their labels with those of the rows on either side.
struct Band<'a> {
    rows: Range<usize>,
    labels: &'a mut [u32],
    first_row: usize,
}

/// Every other band of rows, from the first or the second. A step looks one pixel far, so those
/// cannot disturb each other.
fn alternate_bands<'a>(pixels: &Pixels, mut labels: &'a mut [u32], first: usize) -> Vec<Band<'a>> {
    const ROWS: usize = 16;
    let mut taken = 0;
    let band = |top: usize| {
        let rows = top..(top + ROWS).min(pixels.height);
        let (first_row, end) = (top.saturating_sub(1), (rows.end + 1).min(pixels.height));
        let (ours, rest) = std::mem::take(&mut labels).split_at_mut((end - taken) * pixels.width);
        let ours = &mut ours[(first_row - taken) * pixels.width..];
        (labels, taken) = (rest, end);
        Band { rows, labels: ours, first_row }
    };
    (first * ROWS..pixels.height).step_by(2 * ROWS).map(band).collect()
}

/// Takes out the pixels that join two parts of a region and plainly belong to another, as at the
/// corners of a chequerboard. If it says so, regions may have come apart.
pub fn break_bridges(
    pixels: &Pixels,
    likelihood: &Likelihood,
    labels: &mut [u32],
    regions: &[Statistics],
    tension: Tension,
) -> bool {
    // A histogram would make room for the stray pixel, so every region is judged as a Gaussian.
    let fit = |region| PixelEnergy::fit(likelihood, region, &Model::Gaussian, 1.0, 0.0);
    let energies: Vec<_> = regions.iter().map(fit).collect();
    let mend = |band: Band| {
        Lattice::new(pixels, &energies, tension, band.labels)
            .starting_at(band.first_row)
            .break_bridges(band.rows)
    };
    let any_moved = |first| {
        alternate_bands(pixels, labels, first)
            .into_par_iter()
            .map(mend)
            .reduce(|| false, |a, b| a | b)
    };
    [0, 1].map(any_moved).contains(&true)
}
