//! A template, and its scores on a filtered image: SUM2.

use ddcore_host::{checkpoint, checkpoint_at};
use ddcore_image::Plane;
use ddcore_image::math::vectorised;
use rayon::prelude::*;

use crate::background::expected;
use crate::filtered::{UNSEEN, decode};
use crate::lattice::cells;
use crate::{BasisError, Filtered, MAX_SHIFT, ORIENTATIONS, Place, Scoring};

/// The scores in a parallel task.
const TASK_CELLS: usize = 4096;

/// A Gabor pair at a cell of the template's window.
#[derive(Debug, Clone, Copy, PartialEq)]
pub struct Element {
    /// From the top of the window.
    pub row: usize,
    /// From its left.
    pub column: usize,
    /// Below [`ORIENTATIONS`]: 0 is a vertical stroke, and each step turns it clockwise.
    pub orientation: usize,
    /// What its response is multiplied by.
    pub weight: f32,
    /// What is then taken off.
    pub log_z: f32,
}

/// An element where it moved to in an image.
#[derive(Debug, Clone, Copy, PartialEq)]
pub struct Stroke {
    /// In cells from [`Template::trace`], and in pixels in a [`Detection`](crate::Detection).
    pub row: f32,
    /// Likewise.
    pub column: f32,
    /// As an [`Element`]'s.
    pub orientation: f32,
    /// Its MAX1, up to [`SATURATION`](crate::SATURATION).
    pub response: f32,
}

/// Elements in a window. A template is *placed* by the cell under its top left one, and may reach
/// past the image's borders, where every element gets a middling response.
#[derive(Debug, Clone, PartialEq)]
pub struct Template {
    pub(crate) size: (usize, usize),
    pub(crate) shift: usize,
    pub(crate) scoring: Scoring,
    pub(crate) elements: Vec<Element>,
}

impl Template {
    /// A template whose window has this height and width in pixels.
    pub fn new(
        size: (usize, usize),
        shift: usize,
        scoring: Scoring,
        elements: Vec<Element>,
    ) -> Result<Self, BasisError> {
        let (rows, columns) = cells(size);
        let sound = |element: &Element| {
            let inside = element.row < rows && element.column < columns;
            inside
                && element.orientation < ORIENTATIONS
                && (element.weight + element.log_z).is_finite()
        };
        let fits = size.0.saturating_mul(size.1) <= ddcore_image::MAX_PIXELS;
        if shift > MAX_SHIFT || !fits || elements.is_empty() || !elements.iter().all(sound) {
            return Err(BasisError::Template);
        }
        Ok(Self { size, shift, scoring, elements })
    }

    /// The window's height and width in pixels.
    pub fn size(&self) -> (usize, usize) {
        self.size
    }

    /// Its rows and columns of cells.
    pub fn shape(&self) -> (usize, usize) {
        cells(self.size)
    }

    /// The cells by which elements may move either way.
    pub fn shift(&self) -> usize {
        self.shift
    }

    /// How responses are added up.
    pub fn scoring(&self) -> Scoring {
        self.scoring
    }

    /// The elements, in the order in which they were chosen.
    pub fn elements(&self) -> &[Element] {
        &self.elements
    }

    /// Refuses maps that were made for another shift, under which the weights would mean nothing.
    pub fn check(&self, image: &Filtered) -> Result<(), BasisError> {
        let error = BasisError::Shift { template: self.shift, image: image.shift() };
        if self.shift == image.shift() { Ok(()) } else { Err(error) }
    }

    /// The score at one placement.
    pub fn score(&self, image: &Filtered, (top, left): Place) -> f32 {
        let term = |element: &Element| {
            let (row, column) = (top + element.row as isize, left + element.column as isize);
            let code = image.best(element.orientation, row, column);
            element.weight * self.scoring.feature(code) - element.log_z
        };
        self.elements.iter().map(term).sum()
    }

    /// Roughly what a new example will score, if the `count` that it was learned from have this mean.
    pub fn expected_score(&self, mean: f32, count: f32) -> f32 {
        expected(mean, count, self.uniform_score(self.scoring.background(self.shift)))
    }

    /// The score if every element has this feature.
    pub(crate) fn uniform_score(&self, feature: f32) -> f32 {
        self.elements.iter().map(|element| element.weight * feature - element.log_z).sum()
    }

    /// Where each element moves to at one placement, in the image's cells.
    pub fn trace(&self, image: &Filtered, (top, left): Place) -> Vec<Stroke> {
        let trace = |element: &Element| {
            image.trace(
                element.orientation,
                top + element.row as isize,
                left + element.column as isize,
            )
        };
        self.elements.iter().map(trace).collect()
    }

    /// The scores of all placements that reach at most `overhang` rows and columns past the
    /// borders. The first is at minus `overhang`. The plane is empty if the window does not fit.
    pub fn sum2(&self, image: &Filtered, overhang: (usize, usize)) -> Plane {
        let count =
            |image: usize, own: usize, over: usize| (image + 2 * over + 1).saturating_sub(own);
        let rows = count(image.shape().0, self.shape().0, overhang.0);
        let columns = count(image.shape().1, self.shape().1, overhang.1);
        if rows == 0 || columns == 0 {
            return Plane::default();
        }
        let base = self.uniform_score(self.scoring.feature(UNSEEN));
        let mut scores = Plane::filled(columns, rows, base);
        let strip = TASK_CELLS.div_ceil(columns);
        scores.data.par_chunks_mut(strip * columns).enumerate().for_each(|(index, scores)| {
            checkpoint();
            let origin = ((index * strip) as isize - overhang.0 as isize, -(overhang.1 as isize));
            add_elements(self, image, origin, columns, scores);
        });
        scores
    }

    /// The best score within `overhang`, and its placement: MAX2.
    pub fn max2(&self, image: &Filtered, overhang: (usize, usize)) -> Option<(f32, Place)> {
        let scores = self.sum2(image, overhang);
        let best = scores.data.iter().enumerate().min_by(|a, b| b.1.total_cmp(a.1))?;
        let (row, column) = ((best.0 / scores.width) as isize, (best.0 % scores.width) as isize);
        Some((*best.1, (row - overhang.0 as isize, column - overhang.1 as isize)))
    }
}

vectorised! {
    /// Adds what the image changes, against an unseen one, to rows of scores that start at `origin`.
    fn add_elements(template: &Template, image: &Filtered, origin: Place, width: usize, scores: &mut [f32]) {
        let scoring = template.scoring;
        let unseen = scoring.feature(UNSEEN);
        for element in &template.elements {
            let (top, left) = (origin.0 + element.row as isize, origin.1 + element.column as isize);
            let skipped = (-left).clamp(0, width as isize);
            for (row, scores) in (top..).zip(scores.chunks_exact_mut(width)) {
                let Some(start) = image.lattice.find(element.orientation, row, left + skipped) else {
                    continue;
                };
                let codes = &image.max1[start..][..image.lattice.columns - (left + skipped) as usize];
                let scores = &mut scores[skipped as usize..];
                let weight = element.weight;
                // Apart, so that the common case takes no root.
                match scoring {
                    Scoring::Likelihood => add(scores, codes, |h| weight * (h - unseen)),
                    Scoring::Correlation => add(scores, codes, |h| weight * (h.sqrt() - unseen)),
                }
            }
        }
    }
}

/// Adds a function of each response.
#[inline(always)]
fn add(scores: &mut [f32], codes: &[u8], term: impl Fn(f32) -> f32) {
    for (score, &code) in scores.iter_mut().zip(codes) {
        *score += term(decode(code));
    }
}

/// What `measure` gives for each image and template, a row for each image.
pub fn for_each_pair<T: Send>(
    templates: &[&Template],
    images: &[&Filtered],
    measure: impl Fn(&Template, &Filtered) -> T + Sync,
) -> Result<Vec<T>, BasisError> {
    let pair = |index: usize| {
        checkpoint_at(index);
        let (template, image) =
            (templates[index % templates.len()], images[index / templates.len()]);
        template.check(image).map(|()| measure(template, image))
    };
    (0..templates.len() * images.len()).into_par_iter().map(pair).collect()
}
