//! From clues to each label's probability at each atom, in a few rounds.
//!
//! One small network scores every label, from its own clues and the best of its rivals'. So any
//! number of labels works, and their order does not matter. Later rounds also see clues from the
//! probabilities of the round before, much as GrabCut refits its colours.

use ddcore_host::{Lazy, checkpoint};
use ddcore_image::math::{larger, logistic, update};
use ddcore_network::Perceptron;
use rayon::prelude::*;

use super::clues::{Clues, Ground};
use super::seeds::Seeds;
use crate::Atoms;
use crate::band::Tension;

/// All that was fitted for one source of cues.
#[derive(serde::Deserialize)]
pub struct Weights {
    /// The log-odds that an atom is on an object, from the network's inner features.
    pub(super) objectness: Option<Perceptron>,
    pub(super) rounds: Vec<Perceptron>,
    /// A boundary costs `smoothness * (floor + exp(-sharpness * edge))` a pixel, in an image of the
    /// reference size. A pixel costs its label's negative log-probability.
    pub(super) smoothness: f64,
    pub(super) floor: f64,
    pub(super) sharpness: f64,
    pub(super) band: Tension,
}

impl Weights {
    pub(super) fn fitted(learned: bool) -> &'static Self {
        fn parse(text: &str) -> Weights {
            serde_json::from_str(text).expect("the embedded weights are valid")
        }
        static LEARNED: Lazy<Weights> = Lazy::new(|| parse(include_str!("learned.json")));
        static CLASSIC: Lazy<Weights> = Lazy::new(|| parse(include_str!("classic.json")));
        if learned { &LEARNED } else { &CLASSIC }
    }
}

/// The clues of one prompt, with an entry for each label.
pub(super) struct Scorer<'a> {
    atoms: &'a Atoms,
    ground: &'a Ground,
    seeds: &'a Seeds,
    lasting: Vec<Clues>,
    /// Those from the round before.
    fresh: Vec<Clues>,
}

impl<'a> Scorer<'a> {
    pub fn new(atoms: &'a Atoms, ground: &'a Ground, seeds: &'a Seeds) -> Self {
        let labels = (0..seeds.values.len()).into_par_iter();
        let lasting =
            with_rivals(labels.map(|label| ground.of_seeds(atoms, seeds, label)).collect());
        Self { atoms, ground, seeds, fresh: vec![Clues::new(); lasting.len()], lasting }
    }

    /// Each label's probabilities after some rounds, of which there must be one.
    pub fn run(mut self, rounds: &[Perceptron]) -> Vec<Vec<f32>> {
        let (last, earlier) = rounds.split_last().expect("a round");
        earlier.iter().for_each(|round| self.advance(round));
        self.probabilities(last)
    }

    /// The inputs that a further round would get.
    pub fn inputs_after(mut self, rounds: &[Perceptron]) -> Vec<Vec<f32>> {
        rounds.iter().for_each(|round| self.advance(round));
        (0..self.lasting.len()).map(|label| self.inputs(label)).collect()
    }

    fn inputs(&self, label: usize) -> Vec<f32> {
        let own = self.lasting[label].iter().chain(&self.fresh[label]);
        rows(&Vec::from_iter(self.ground.common.iter().chain(own)))
    }

    fn probabilities(&self, round: &Perceptron) -> Vec<Vec<f32>> {
        let score = |label| {
            checkpoint();
            round.apply(&self.inputs(label))
        };
        normalised((0..self.lasting.len()).into_par_iter().map(score).collect(), self.seeds)
    }

    fn advance(&mut self, round: &Perceptron) {
        let clues = |own: &Vec<f32>| self.ground.of_probabilities(self.atoms, own);
        self.fresh = with_rivals(self.probabilities(round).par_iter().map(clues).collect());
    }
}

/// Appends to each label's clues the highest that any other label has.
fn with_rivals(mut labels: Vec<Clues>) -> Vec<Clues> {
    for clue in 0..labels[0].len() {
        checkpoint();
        let lowest = vec![f32::NEG_INFINITY; labels[0][clue].len()];
        // Those before a label, and then those after it.
        let mut best = lowest.clone();
        for label in &mut labels {
            label.push(best.clone());
            update(&mut best, &label[clue], larger);
        }
        best = lowest;
        for label in labels.iter_mut().rev() {
            update(label.last_mut().expect("one was pushed"), &best, larger);
            update(&mut best, &label[clue], larger);
        }
    }
    labels
}

fn rows(columns: &[&Vec<f32>]) -> Vec<f32> {
    let mut rows = vec![0.0; columns.len() * columns[0].len()];
    for (block, rows) in rows.chunks_mut(64 * columns.len()).enumerate() {
        for (index, column) in columns.iter().enumerate() {
            let places = rows.chunks_exact_mut(columns.len());
            places.zip(&column[64 * block..]).for_each(|(row, &value)| row[index] = value);
        }
    }
    rows
}

/// Probabilities from log-odds. A marked atom is shared among the labels that mark it.
fn normalised(mut scores: Vec<Vec<f32>>, seeds: &Seeds) -> Vec<Vec<f32>> {
    let mut totals = vec![0.0; scores[0].len()];
    for scores in &mut scores {
        update(scores, &totals, |score, _| logistic(larger(score, -30.0)));
        seeds.atoms.iter().flatten().for_each(|&atom| scores[atom as usize] = 0.0);
    }
    for (scores, own) in scores.iter_mut().zip(&seeds.atoms) {
        own.iter().for_each(|&atom| scores[atom as usize] = 1.0);
        update(&mut totals, scores, |total, score| total + score);
    }
    scores.iter_mut().for_each(|scores| update(scores, &totals, |score, total| score / total));
    scores
}
