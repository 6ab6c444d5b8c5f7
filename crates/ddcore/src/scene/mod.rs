//! Scene labelling by region selection (Kumar and Koller, CVPR 2010).
//!
//! A [`Scene`] gives [`Examples`] to fit a [`Model`] on, with any library, and is labelled by one.

mod alternatives;
mod baselines;
mod dictionary;
mod energy;
mod examples;
mod labeling;
mod level;
mod moves;
mod segmentations;

use ddcore_factor::selection::Dictionary;
use ddcore_graph::{NONE, Partition};
use ddcore_image::upscale_classes;
pub use energy::{Model, Weights};
pub use examples::Examples;
pub use labeling::{Labeling, TRAITS};

pub use crate::descriptions::BORDER_DEPTH;
use crate::descriptions::colours;
use crate::error::{check_length, check_range};
use crate::{Atoms, Error, Image, MAX_ALTERNATIVES, Options, Plane, Vectors};
use level::Level;
use moves::Search;
use segmentations::segmentations;

/// The most pairwise costs of an image, and the pairs of regions that a move is allowed to add.
const MOST_COSTS: usize = 1 << 24;
const PAIRS_OF_A_MOVE: usize = 2000;

/// How the labeling of least energy is sought.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Method {
    /// Moves that each select from a dictionary of regions.
    Selection,
    /// A baseline: moves that each make one region.
    Greedy,
    /// A baseline: the best of the segmentations.
    Segmentation,
    /// A baseline: their intersection.
    Intersection,
}

/// An image with its atoms, and segmentations of them at several scales.
pub struct Scene {
    atoms: Atoms,
    level: Level,
    /// The intersection of the segmentations.
    pieces: Partition,
    /// Partitions of the pieces, from fine to coarse. The first keeps them all apart.
    segmentations: Vec<Partition>,
}

impl Scene {
    /// Does all the work that does not depend on a model.
    pub fn new(image: &Image, options: &Options) -> Result<Self, Error> {
        let atoms = Atoms::new(image, options)?;
        if atoms.count() == 0 {
            return Err(Error::AllMasked);
        }
        let colours = colours(&atoms, image)?;
        let (level, (pieces, segmentations)) =
            rayon::join(|| Level::of_atoms(&atoms, &colours), || segmentations(&atoms));
        Ok(Self { atoms, level, pieces, segmentations })
    }

    /// The atoms that it works on.
    pub fn atoms(&self) -> &Atoms {
        &self.atoms
    }

    /// The length of a region's description, which depends on the cues.
    pub fn depth(&self) -> usize {
        self.level.depth()
    }

    /// At most `count` different labelings, the best first.
    pub fn label(
        &self,
        model: &Model,
        method: Method,
        count: usize,
    ) -> Result<Vec<Labeling>, Error> {
        check_range("k", count as f64, 1.0, MAX_ALTERNATIVES as f64)?;
        let (search, on_atoms) = self.search(model)?;
        let best = match method {
            Method::Selection => search.descend(search.start(), |_| {}),
            Method::Greedy => search.greedy(search.start()),
            Method::Segmentation => search.best_segmentation(),
            Method::Intersection => search.classify(&self.segmentations[0]),
        };
        Ok(self.labelings(&search, &on_atoms, &search.alternatives(best, count)))
    }

    /// A baseline: the likeliest class of each atom on its own.
    pub fn label_atoms(&self, model: &Model) -> Result<Vec<u32>, Error> {
        let (_, costs) = self.search(model)?;
        let least =
            |costs: &[f32]| (0..).zip(costs).min_by(|a, b| a.1.total_cmp(b.1)).map(|own| own.0);
        Ok(costs.data.chunks(costs.depth).filter_map(least).collect())
    }

    /// The problems that [`Method::Selection`] solves on its way.
    pub fn dictionaries(&self, model: &Model) -> Result<Vec<Dictionary>, Error> {
        let ((search, _), mut seen) = (self.search(model)?, Vec::new());
        search.descend(search.start(), |step| seen.push(step.dictionary.clone()));
        Ok(seen)
    }

    /// A class for each pixel of `image`, which is the scene's own, or else `masked`.
    pub fn paint(&self, image: &Image, classes: &[u32], masked: u32) -> Plane<u32> {
        let working = self.atoms.labels().map(|atom| *classes.get(atom as usize).unwrap_or(&NONE));
        upscale_classes(&working, &self.atoms.front().working, image, masked)
    }

    /// The search, and what each class costs on each atom.
    fn search<'a>(&'a self, model: &'a Model) -> Result<(Search<'a>, Vectors), Error> {
        let pairs = model.regions.outputs().pow(2);
        check_length("a region's description", self.depth(), model.regions.inputs())?;
        check_length("a border's description", BORDER_DEPTH, model.borders.inputs())?;
        check_length("stacked", model.stacked.len(), pairs)?;
        check_length("abreast", model.abreast.len(), pairs)?;
        let mut level = self.level.clone();
        model.weigh(&self.atoms, &mut level)?;
        let search = Search::new(model, level.contract(&self.pieces), &self.segmentations);
        let (borders, classes) = (search.pieces.borders.len(), search.classes.len());
        if (borders + PAIRS_OF_A_MOVE) * classes * classes > MOST_COSTS {
            return Err(Error::SceneTooLarge { borders, classes });
        }
        Ok((search, level.costs))
    }
}
