//! Greedy merging: where chains start, and the yardstick for what they gain.

use std::sync::Arc;

use ddcore_graph::{Boundary, Linkage, Partition, agglomerate};
use ddcore_host::checkpoint_at;

use crate::energy::Energy;
use crate::models::{Model, ModelKind, features, gaussian};
use crate::posterior::{Posterior, Solution};
use crate::statistics::Statistics;

/// While regions are small one model is enough, and much cheaper than all.
const ATOMS_BEFORE_MODELS_COMPETE: usize = 12;
const FEW_REGIONS: usize = 64;
/// Larger areas seldom come up twice.
const LARGEST_TABULATED: f64 = 8192.0;

/// Merges neighbours by their fall in energy per pixel of shared boundary, until none falls.
pub fn greedy(posterior: &Posterior) -> Solution {
    greedy_under(posterior, posterior.energy.clone())
}

/// The same, with another energy in place of the posterior's own.
pub fn greedy_under(posterior: &Posterior, energy: Arc<Energy>) -> Solution {
    let all = &energy.models;
    let mut kinds: Vec<_> = all.iter().copied().filter(|kind| kind.conjugate().is_some()).collect();
    if kinds.is_empty() {
        kinds.clone_from(all);
    }
    let simplest = *kinds.iter().min().expect("a model");
    let fewest = (posterior.atoms.len() / ATOMS_BEFORE_MODELS_COMPETE).max(FEW_REGIONS);
    let small = merge(posterior, &energy, &[simplest], fewest);
    let coarse = Posterior { energy, ..posterior.contract(&small).0 };
    coarse.explain(merge(&coarse, &coarse.energy, &kinds, 1)).expanded(&small)
}

fn merge(posterior: &Posterior, energy: &Energy, kinds: &[ModelKind], fewest: usize) -> Partition {
    let atoms = &posterior.atoms[..];
    let mut prices = Prices { energy, kinds, by_area: Vec::new() };
    let alone = |(index, atom)| {
        checkpoint_at(index);
        prices.least(atom)
    };
    let mut linkage = EnergyLinkage {
        energies: atoms.iter().enumerate().map(alone).collect(),
        prices,
        atoms,
        grown: vec![None; atoms.len()],
        union: Statistics::default(),
    };
    agglomerate(&posterior.graph, &posterior.boundaries, &mut linkage, f32::INFINITY, fewest)
        .cut(&posterior.graph, 0)
}

/// The energies of regions under the best of some models.
struct Prices<'a> {
    energy: &'a Energy,
    kinds: &'a [ModelKind],
    /// The terms of a Gaussian region's energy that depend on its area alone, or NaN until needed.
    by_area: Vec<f64>,
}

impl Prices<'_> {
    fn least(&mut self, region: &Statistics) -> f64 {
        let kinds = match self.kinds {
            [ModelKind::Gaussian] if region.area() < LARGEST_TABULATED => {
                return self.gaussian(region);
            }
            [others @ .., ModelKind::Shading]
                if !others.is_empty() && !self.energy.likelihood.affords_shading(region) =>
            {
                others
            }
            all => all,
        };
        self.energy.best_model(region, kinds).1
    }

    fn gaussian(&mut self, region: &Statistics) -> f64 {
        let (likelihood, area) = (&self.energy.likelihood, region.area() as usize);
        let misfit = gaussian::fit(likelihood, &region.colour).1.misfit()
            + features::misfit(likelihood, region);
        if area >= self.by_area.len() {
            self.by_area.resize(area + 1, f64::NAN);
        }
        if self.by_area[area].is_nan() {
            self.by_area[area] = self.energy.of_region(region, &Model::Gaussian) - misfit;
        }
        self.by_area[area] + misfit
    }
}

struct EnergyLinkage<'a> {
    prices: Prices<'a>,
    atoms: &'a [Statistics],
    /// The statistics of regions that are more than one atom.
    grown: Vec<Option<Box<Statistics>>>,
    energies: Vec<f64>,
    union: Statistics,
}

impl Linkage for EnergyLinkage<'_> {
    fn cost(&mut self, a: usize, b: usize, boundary: Boundary) -> f32 {
        let apart = self.energies[a] + self.energies[b];
        let [a, b] =
            [a, b].map(|region| self.grown[region].as_deref().unwrap_or(&self.atoms[region]));
        if self.prices.kinds == [ModelKind::Gaussian] {
            self.union.set_moments(a, b);
        } else {
            self.union.clone_from(a);
            self.union += b;
        }
        let region_change = self.prices.least(&self.union) - apart;
        let boundary_change = -self.prices.energy.of_boundary(boundary);
        if boundary_change + region_change >= 0.0 {
            return f32::INFINITY;
        }
        // A small region saves its fixed costs whichever neighbour it joins. Spreading that saving
        // over its whole outline keeps it from leaking out through its shortest border.
        let outline = 4.0 * a.area().min(b.area()).sqrt();
        let spread =
            if region_change < 0.0 { outline.max(boundary.length) } else { boundary.length };
        (boundary_change / boundary.length + region_change / spread) as f32
    }

    fn merge(&mut self, kept: usize, gone: usize) {
        let gained = self.grown[gone].take();
        let union = self.grown[kept].get_or_insert_with(|| Box::new(self.atoms[kept].clone()));
        **union += gained.as_deref().unwrap_or(&self.atoms[gone]);
        self.energies[kept] = self.prices.least(union);
    }
}
