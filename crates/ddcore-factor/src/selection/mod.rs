//! Choosing and labelling regions so that each superpixel is covered once, at least energy.
//!
//! After Kumar and Koller, "Efficiently Selecting Regions for Scene Understanding", CVPR 2010.
//!
//! `scaling` solves the covering subproblems' dual, which gives a bound and reduced costs. From
//! those, `cover` and `exchange` make a choice, and `solve` shrinks the active set. If a gap is left,
//! `decomposition` adds trees and `cliques` on what is still active.

mod check;
mod cliques;
mod cover;
mod decomposition;
mod exchange;
mod problem;
mod scaling;
mod solve;
mod stars;

pub(crate) use check::MOST_COST;

use crate::FactorError;

/// Overlapping regions, with the cost of each one's labels and of each pair's.
///
/// ```
/// use ddcore_factor::selection::{Dictionary, Effort};
///
/// let dictionary = Dictionary {
///     superpixels: 2,
///     regions: vec![vec![0], vec![1], vec![0, 1]],
///     labels: 2,
///     unary: vec![0.0, 3.0, 2.0, 0.0, 1.5, 3.0],
///     pairs: vec![[0, 1]],
///     pairwise: vec![0.0, 2.0, 2.0, 0.0],
/// };
/// let found = dictionary.select(&Effort::default())?;
/// assert_eq!((found.chosen, found.energy), (vec![(2, 0)], 1.5));
/// # Ok::<(), ddcore_factor::FactorError>(())
/// ```
#[derive(Clone, Debug, Default)]
pub struct Dictionary {
    /// The number of superpixels.
    pub superpixels: usize,
    /// Each region's superpixels, ascending. An empty region is never chosen.
    pub regions: Vec<Vec<u32>>,
    /// The number of labels.
    pub labels: usize,
    /// The costs of each region's labels in turn. An infinite one forbids its label.
    pub unary: Vec<f64>,
    /// Pairs of regions that pay if both are chosen. Repeats add up.
    ///
    /// The bound is tightest if all disjoint regions that touch are listed, even at no cost.
    pub pairs: Vec<[u32; 2]>,
    /// A table for each pair, with a row for each label of its first region.
    pub pairwise: Vec<f64>,
}

/// Where the search starts, and when it stops.
#[derive(Clone, Copy, Debug)]
pub struct Effort<'a> {
    /// Regions and labels that cover each superpixel once. The answer is never worse.
    pub start: Option<&'a [(u32, u32)]>,
    /// Stop once the energy exceeds the bound by no more than this share of its magnitude.
    pub gap: f64,
    /// The most passes over the subproblems.
    pub iterations: usize,
    /// The most steps in the search for a first cover, beyond those of a straight descent.
    pub cover_steps: usize,
}

impl Default for Effort<'_> {
    fn default() -> Self {
        Self { start: None, gap: 1e-3, iterations: 400, cover_steps: 200_000_000 }
    }
}

/// Regions that cover each superpixel once.
#[derive(Clone, Debug, PartialEq)]
pub struct Selection {
    /// Regions, ascending, and their labels.
    pub chosen: Vec<(u32, u32)>,
    /// Their energy.
    pub energy: f64,
    /// No choice has a lower energy.
    pub lower_bound: f64,
}

impl Dictionary {
    /// The best choice found with this effort. The same input gives the same answer.
    pub fn select(&self, effort: &Effort) -> Result<Selection, FactorError> {
        self.check(effort)?;
        solve::solve(self, effort)
    }
}
