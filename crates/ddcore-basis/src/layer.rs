//! The classifier's features: how strongly each word stands out in each zone of an image.
//!
//! A zone is a square of tiles, and zones overlap. In each the words compete: what counts is how far
//! a word's best score rises above the others', which discounts clutter.

use ddcore_image::math::{larger, vectorised};

use crate::sums::{long_dot, sum_of};
use crate::words::{TILE, Words};
use crate::{BasisError, CELL, Filtered, Grey, Template};

/// The standard deviations by which a word must beat the zone's mean word to count.
const THRESHOLD: f32 = 0.75;
/// Far more than a layer has use for.
const MOST_TILES: usize = 256;

/// Words, and the tiles to which an image is resized for them.
#[derive(Debug, Clone)]
pub struct Layer {
    words: Words,
    tiles: (usize, usize),
    span: usize,
    shift: usize,
}

impl Layer {
    /// A layer with these rows and columns of tiles, and `span` of them along a zone's side.
    pub fn new(
        words: &[&Template],
        tiles: (usize, usize),
        span: usize,
    ) -> Result<Self, BasisError> {
        let first = words.first().ok_or(BasisError::Layer)?;
        let sound = |word: &&Template| {
            let fits = word.shape().0.max(word.shape().1) <= TILE * MOST_TILES;
            fits && (word.shift(), word.scoring()) == (first.shift(), first.scoring())
        };
        let fit = |tiles: usize| (span..=MOST_TILES).contains(&tiles);
        if span == 0 || !fit(tiles.0) || !fit(tiles.1) || !words.iter().all(sound) {
            return Err(BasisError::Layer);
        }
        Ok(Self { words: Words::new(words, tiles), tiles, span, shift: first.shift() })
    }

    /// The features of an image: one for each zone and word.
    pub fn width(&self) -> usize {
        (self.tiles.0 + 1 - self.span) * (self.tiles.1 + 1 - self.span) * self.words.len()
    }

    /// The maps that the words of a layer with these tiles see.
    pub fn filter(image: &Grey, tiles: (usize, usize), shift: usize) -> Filtered {
        let size = (CELL * TILE * tiles.0, CELL * TILE * tiles.1);
        // Detection discounts long lines and stripes, but they tell classes apart.
        image.resized(size).evenly_normalised().filter(shift)
    }

    /// Each word's best score (MAX2), by zone row, zone column and word.
    ///
    /// A word is tried with its centre 1, 3 and 5 cells into each tile, down and across. If its window
    /// has an even number of columns, mirroring both it and the image therefore mirrors the scores.
    /// Each element adds an error of up to 1e-4 of the range of its word's score.
    ///
    /// # Panics
    /// If the maps are not from [`filter`](Self::filter), for this layer's tiles.
    pub fn scores(&self, image: &Filtered) -> Vec<f32> {
        assert_eq!(image.shape(), (TILE * self.tiles.0, TILE * self.tiles.1));
        let mut scores = vec![0.0; self.width()];
        self.words.best_in_zones(image, self.span, &mut scores);
        scores
    }

    /// In the order of [`scores`](Self::scores). They are mostly 0, and have unit norm.
    pub fn features(&self, image: &Grey) -> Vec<f32> {
        let mut features = self.scores(&Self::filter(image, self.tiles, self.shift));
        compete(&mut features, self.words.len());
        features
    }
}

vectorised! {
    fn compete(scores: &mut [f32], words: usize) {
        let mut squares = 0.0;
        for zone in scores.chunks_exact_mut(words) {
            let mean = sum_of::<16, _, _>(zone, zone, |score, _| score) / words as f32;
            let scatter = sum_of::<16, _, _>(zone, zone, |score, _| (score - mean) * (score - mean));
            let gain = 1.0 / ((scatter / words as f32).sqrt() + 1e-3);
            for score in zone.iter_mut() {
                *score = larger((*score - mean) * gain - THRESHOLD, 0.0);
            }
            squares += sum_of::<16, _, _>(zone, zone, |a, b| a * b);
        }
        let gain = 1.0 / (f32::sqrt(squares) + 1e-6);
        scores.iter_mut().for_each(|score| *score *= gain);
    }
}

/// The features of one layer after another.
pub fn describe(layers: &[&Layer], image: &Grey) -> Vec<f32> {
    layers.iter().map(|layer| layer.features(image)).collect::<Vec<_>>().concat()
}

/// Each class's score. `votes` has a row for each, in the order of [`describe`].
pub fn vote(layers: &[&Layer], votes: &[f32], image: &Grey) -> Vec<f32> {
    let features = describe(layers, image);
    votes.chunks_exact(features.len()).map(|votes| long_dot(&features, votes)).collect()
}
