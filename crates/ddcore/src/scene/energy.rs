//! The energy of a scene: what each region costs under each class, and each pair of neighbours.

use ddcore_factor::selection::Dictionary;
use ddcore_graph::Partition;
use ddcore_host::checkpoint;
use ddcore_image::math::add_scaled;
use ddcore_network::Perceptron;
use rayon::prelude::*;

use super::level::{Border, Level};
use crate::descriptions::{check_logs, describe_border, log_softmax};
use crate::{Atoms, Error, Vectors};

/// A fitted labeller.
pub struct Model {
    /// From a region's description to a score for each class; their softmax is its share of each.
    pub regions: Perceptron,
    /// From a border's description to the log-odds that the class changes there.
    pub borders: Perceptron,
    /// How unusual each two classes are as neighbours: the row's above the column's, and side by side.
    pub stacked: Vec<f32>,
    /// See `stacked`.
    pub abreast: Vec<f32>,
    /// The weights of the terms.
    pub weights: Weights,
}

/// Areas are shares of the image, and lengths are in units of its mean side.
#[derive(Clone, Copy, Debug)]
pub struct Weights {
    /// The share of a region's cost that comes from its atoms, each on its own.
    pub atoms: f32,
    /// The cost of a region.
    pub region: f32,
    /// The weight of a border's negative log-probability.
    pub border: f32,
    /// The weight of how unusual the classes beside it are.
    pub neighbours: f32,
}

/// Regions, as a partition of the pieces, and the class of each.
#[derive(Clone)]
pub(super) struct State {
    pub regions: Partition,
    pub classes: Vec<u32>,
    pub energy: f64,
}

impl State {
    pub fn class_of(&self, piece: u32) -> u32 {
        self.classes[self.regions.label(piece) as usize]
    }
}

impl Model {
    /// The negative log-probability of each class for each region, which is a union of parts.
    pub(super) fn costs(&self, level: &Level, regions: &[Vec<u32>]) -> Vectors {
        let score = |regions: &[Vec<u32>]| {
            checkpoint();
            let mut rows = Vec::with_capacity(regions.len() * level.depth());
            regions.iter().for_each(|region| level.describe(region, &mut rows));
            self.regions.apply(&rows)
        };
        let data = regions.par_chunks(96).flat_map_iter(score).collect();
        let mut costs = Vectors { depth: self.regions.outputs(), data };
        log_softmax(&mut costs);
        costs.data.iter_mut().for_each(|cost| *cost = -*cost);
        costs
    }

    /// Fills in the costs of the atoms and of their borders.
    pub(super) fn weigh(&self, atoms: &Atoms, level: &mut Level) -> Result<(), Error> {
        let singles = Vec::from_iter((0..atoms.count() as u32).map(|atom| vec![atom]));
        let mut costs = self.costs(level, &singles);
        check_logs(&costs)?;
        for (costs, atom) in costs.data.chunks_mut(costs.depth).zip(0..) {
            costs.iter_mut().for_each(|cost| *cost *= level.area(atom));
        }
        level.costs = costs;
        let rows = (0..level.borders.len()).flat_map(|edge| describe_border(atoms, edge));
        let log_odds = self.borders.apply(&Vec::from_iter(rows));
        for (border, log_odds) in level.borders.iter_mut().zip(log_odds) {
            border.cost = border.length * (-log_odds).min(30.0).exp().ln_1p();
        }
        Ok(())
    }

    /// What each region costs under each class.
    pub(super) fn unary(&self, level: &Level, regions: &[Vec<u32>]) -> Vectors {
        self.unary_from(self.costs(level, regions), level, regions)
    }

    /// The same, given the regions' [`Self::costs`].
    pub(super) fn unary_from(
        &self,
        costs: Vectors,
        level: &Level,
        regions: &[Vec<u32>],
    ) -> Vectors {
        let (mut unary, weights) = (costs, self.weights);
        for (costs, region) in unary.data.chunks_mut(unary.depth).zip(regions) {
            let area: f32 = region.iter().map(|&part| level.area(part)).sum();
            let own = (1.0 - weights.atoms) * area;
            costs.iter_mut().for_each(|cost| *cost = own * *cost + weights.region / level.extent);
            for &part in region {
                add_scaled(costs, level.costs.of(part as usize), weights.atoms);
            }
        }
        unary
    }

    /// What two classes cost on the first and the second side of a border.
    #[inline]
    pub(super) fn pairwise(&self, border: &Border, [a, b]: [u32; 2]) -> f64 {
        if a == b {
            return 0.0;
        }
        let (count, [above, below]) = (self.regions.outputs(), border.stacked);
        let (forth, back) = (a as usize * count + b as usize, b as usize * count + a as usize);
        let unusual = above * self.stacked[forth]
            + below * self.stacked[back]
            + (border.length - above - below).max(0.0) * self.abreast[forth];
        f64::from(self.weights.border * border.cost + self.weights.neighbours * unusual)
    }

    /// The problem of choosing among `regions`, with only some of the classes as its labels.
    pub(super) fn dictionary(
        &self,
        level: &Level,
        regions: Vec<Vec<u32>>,
        classes: &[u32],
    ) -> Dictionary {
        let (unary, (pairs, borders)) =
            rayon::join(|| self.unary(level, &regions), || neighbours(level, &regions));
        let unary = unary.data.chunks(unary.depth);
        let mut pairwise = Vec::with_capacity(pairs.len() * classes.len().pow(2));
        for border in &borders {
            for &a in classes {
                pairwise.extend(classes.iter().map(|&b| self.pairwise(border, [a, b])));
            }
        }
        Dictionary {
            superpixels: level.graph.node_count(),
            labels: classes.len(),
            unary: unary.flat_map(|own| classes.iter().map(|&c| own[c as usize].into())).collect(),
            regions,
            pairs,
            pairwise,
        }
    }

    /// The state of a partition of `pieces` with a class for each part.
    pub(super) fn state(&self, pieces: &Level, regions: Partition, classes: Vec<u32>) -> State {
        let unary = self.unary(pieces, &regions.members());
        let own =
            classes.iter().enumerate().map(|(region, &class)| unary.of(region)[class as usize]);
        State { energy: self.energy(pieces, &regions, &classes, own), regions, classes }
    }

    /// The energy of such a partition, given what each of its regions costs.
    pub(super) fn energy(
        &self,
        pieces: &Level,
        regions: &Partition,
        classes: &[u32],
        own: impl Iterator<Item = f32>,
    ) -> f64 {
        let between = pieces.borders.iter().zip(pieces.graph.ends()).map(|(border, ends)| {
            self.pairwise(border, ends.map(|piece| classes[regions.label(piece) as usize]))
        });
        own.map(f64::from).sum::<f64>() + between.sum::<f64>()
    }
}

/// The pairs of regions that touch and do not overlap, and the border between each.
fn neighbours(level: &Level, regions: &[Vec<u32>]) -> (Vec<[u32; 2]>, Vec<Border>) {
    let mut holders = vec![Vec::new(); level.graph.node_count()];
    for (region, index) in regions.iter().zip(0u32..) {
        region.iter().for_each(|&part| holders[part as usize].push(index));
    }
    let (mut pairs, mut borders) = (Vec::new(), Vec::<Border>::new());
    // For each region: the last one that overlapped it, and its latest pair.
    let (mut overlapped, mut latest) = (vec![u32::MAX; regions.len()], vec![0; regions.len()]);
    for (region, index) in regions.iter().zip(0u32..) {
        checkpoint();
        let overlapping = region.iter().flat_map(|&part| &holders[part as usize]);
        overlapping.for_each(|&other| overlapped[other as usize] = index);
        for &part in region {
            let outwards = level.graph.links(part).iter();
            for link in outwards.filter(|link| region.binary_search(&link.node).is_err()) {
                let is_reversed = level.graph.ends()[link.edge as usize][0] != part;
                for &other in &holders[link.node as usize] {
                    if other < index || overlapped[other as usize] == index {
                        continue;
                    }
                    let pair = &mut latest[other as usize];
                    if pairs.get(*pair) != Some(&[index, other]) {
                        *pair = pairs.len();
                        pairs.push([index, other]);
                        borders.push(Border::default());
                    }
                    borders[*pair].add(&level.borders[link.edge as usize], is_reversed);
                }
            }
        }
    }
    (pairs, borders)
}
