//! Segmentation from strokes, clicks or a box, with diverse alternatives.
//!
//! ```
//! use ddcore::interactive::{Canvas, Prompt};
//! use ddcore::{Image, Options, Samples};
//!
//! let pixels: Vec<u8> = (0..64 * 48).map(|i| if i % 64 < 24 { 40 } else { 200 }).collect();
//! let image = Image::new(Samples::U8(&pixels), 64, 48, 1)?;
//! let mut markers = vec![0u8; 64 * 48];
//! (markers[20 * 64 + 5], markers[20 * 64 + 50]) = (7, 9);
//!
//! let canvas = Canvas::new(&image, &Options::default())?;
//! let answers = canvas.solve(&image, &Prompt::from_markers(&markers, 64)?, 1)?;
//! assert_eq!(answers[0].labels.data.iter().filter(|&&label| label == 7).count(), 24 * 48);
//! # Ok::<(), ddcore::Error>(())
//! ```

mod alternatives;
mod close_up;
mod clues;
mod paint;
mod prompt;
mod scorer;
mod seeds;
mod specks;
mod traits;

use std::sync::Arc;

use ddcore_factor::Potts;
use rayon::prelude::*;

use crate::detail::{REFERENCE_AREA, SMALLEST_SIDE};
use crate::error::check_range;
use crate::{Atoms, Error, Image, MAX_ALTERNATIVES, Options, Plane};
use alternatives::smallest_label;
use clues::Ground;
pub use prompt::Prompt;
use scorer::Scorer;
pub use scorer::Weights;
use seeds::Seeds;
pub use traits::TRAITS;

/// One way to label the image.
#[derive(Clone, Debug)]
pub struct Answer {
    /// The markers' values, and 0 where masked.
    pub labels: Plane<u32>,
    /// The Potts energy of its atoms' labels, in nats for each pixel of the MAP's smallest label.
    /// So one temperature suits objects of any size.
    pub energy: f64,
    /// The numbers named by [`TRAITS`].
    pub traits: [f64; TRAITS.len()],
}

/// An image that is ready for strokes.
pub struct Canvas {
    atoms: Atoms,
    ground: Ground,
    own_weights: Option<Arc<Weights>>,
}

impl Canvas {
    /// Does all the work that does not depend on the strokes.
    pub fn new(image: &Image, options: &Options) -> Result<Self, Error> {
        let atoms = Atoms::new(image, options)?;
        if atoms.count() == 0 {
            return Err(Error::AllMasked);
        }
        let ground = Ground::new(&atoms, Weights::fitted(atoms.learned).objectness.as_ref());
        Ok(Self { atoms, ground, own_weights: None })
    }

    /// The atoms that it works on.
    pub fn atoms(&self) -> &Atoms {
        &self.atoms
    }

    /// At most `count` different answers, the most probable first. `image` is the canvas's own.
    pub fn solve(
        &self,
        image: &Image,
        prompt: &Prompt,
        count: usize,
    ) -> Result<Vec<Answer>, Error> {
        check_range("k", count as f64, 1.0, MAX_ALTERNATIVES as f64)?;
        let prompt = prompt.checked(image, self.atoms.count())?;
        if let Some(answers) = close_up::solve(self, image, &prompt, count)? {
            return Ok(answers);
        }
        let (specks, marks) = specks::separate(&prompt.marks, image, self.spacing(image));
        let rest = Prompt { marks, bounds: prompt.bounds };
        let mut answers = match rest.values()[..] {
            [] => self.on_atoms(image, &prompt, count),
            // The specks alone come first, and then the objects that they may be parts of.
            [value] => {
                let mut answers = self.on_atoms(image, &prompt, count);
                answers.insert(0, Answer { labels: paint::filled(image, value), ..answers[0] });
                answers
            }
            _ => self.on_atoms(image, &rest, count),
        };
        if !specks.is_empty() {
            for Answer { labels, .. } in &mut answers {
                for &(run, value) in &specks {
                    labels.data[run.cells(image.width())].fill(value);
                }
            }
            answers = distinct(answers);
            answers.truncate(count);
        }
        Ok(answers)
    }

    /// The typical width of an atom, in pixels of the image.
    fn spacing(&self, image: &Image) -> f64 {
        let pixel = (image.width() * image.height()) as f64 / self.atoms.labels().data.len() as f64;
        (pixel * f64::from(self.atoms.areas.iter().sum::<f32>()) / self.atoms.count() as f64).sqrt()
    }

    fn on_atoms(&self, image: &Image, prompt: &Prompt, count: usize) -> Vec<Answer> {
        let (atoms, weights) = (&self.atoms, self.weights());
        let seeds = Seeds::new(prompt, image, atoms);
        let probabilities = Scorer::new(atoms, &self.ground, &seeds).run(&weights.rounds);
        let model = self.potts(&seeds, &probabilities);
        let labelings = alternatives::alternatives(&model, &atoms.areas, count);

        let (_, area) = smallest_label(&labelings[0], &atoms.areas, seeds.values.len());
        let least = model.energy(&labelings[0]) / area;
        let answer = |labeling: &Vec<u32>| {
            let working = crate::band::to_pixels(atoms, &seeds.pixels, labeling, &weights.band);
            let energy = model.energy(labeling) / area;
            Answer {
                labels: paint::at_full_size(&working, atoms, &seeds, image),
                energy,
                traits: traits::traits(
                    atoms,
                    &probabilities,
                    [labeling, &labelings[0]],
                    energy - least,
                ),
            }
        };
        distinct(labelings.par_iter().map(answer).collect())
    }

    /// Replaces the fitted weights, for fitting.
    #[doc(hidden)]
    pub fn set_weights(&mut self, weights: Arc<Weights>) {
        self.ground = Ground::new(&self.atoms, weights.objectness.as_ref());
        self.own_weights = Some(weights);
    }

    /// For each label, the inputs that one more round would get, for fitting.
    #[doc(hidden)]
    pub fn inputs(&self, image: &Image, prompt: &Prompt) -> Result<Vec<Vec<f32>>, Error> {
        let seeds = Seeds::new(&prompt.checked(image, self.atoms.count())?, image, &self.atoms);
        Ok(Scorer::new(&self.atoms, &self.ground, &seeds).inputs_after(&self.weights().rounds))
    }

    fn weights(&self) -> &Weights {
        self.own_weights.as_deref().unwrap_or_else(|| Weights::fitted(self.atoms.learned))
    }

    fn potts(&self, seeds: &Seeds, probabilities: &[Vec<f32>]) -> Potts {
        /// Keeps the cost of an unlikely label finite.
        const LEAST_PROBABILITY: f32 = 1e-3;
        let (atoms, weights, labels) = (&self.atoms, self.weights(), probabilities.len());
        let mut costs = Vec::with_capacity(labels * atoms.count());
        for (atom, area) in atoms.areas.iter().enumerate() {
            let cost = |own: &Vec<f32>| -area * (own[atom] + LEAST_PROBABILITY).min(1.0).ln();
            costs.extend(probabilities.iter().map(cost).map(f64::from));
        }
        let pinned = seeds.pinned(probabilities);
        pinned.iter().for_each(|&(atom, _)| costs[atom * labels..][..labels].fill(f64::INFINITY));
        pinned.iter().for_each(|&(atom, label)| costs[atom * labels + label] = 0.0);

        let side = (f64::from(atoms.areas.iter().sum::<f32>()) / REFERENCE_AREA).sqrt();
        let side = side.max(SMALLEST_SIDE);
        let weight = |boundary: &ddcore_graph::Boundary| {
            let likeness = (-weights.sharpness * boundary.strength / boundary.length).exp();
            side * weights.smoothness * boundary.length * (weights.floor + likeness)
        };
        let mut weights = Vec::from_iter(atoms.boundaries().iter().map(weight));
        // A contested atom will be shared out, so each neighbour meets only the label on its side.
        for &(link, facing) in &seeds.exits {
            let weight = std::mem::take(&mut weights[link.edge as usize]);
            let others = (0..labels).filter(|&label| label != usize::from(facing));
            others.for_each(|label| costs[link.node as usize * labels + label] += weight);
        }
        Potts::new(atoms.graph(), &weights, labels, &costs).expect("each atom has a finite cost")
    }
}

/// The answers whose labels no earlier one has.
fn distinct(answers: Vec<Answer>) -> Vec<Answer> {
    let mut kept = Vec::<Answer>::new();
    for answer in answers {
        ddcore_host::checkpoint();
        if kept.iter().all(|earlier| earlier.labels != answer.labels) {
            kept.push(answer);
        }
    }
    kept
}
