//! Greedy merging: where chains start, and the yardstick for what they gain.

use ddcore_graph::{Boundary, Linkage, Partition, agglomerate};

use crate::energy::Energy;
use crate::models::ModelKind;
use crate::posterior::{Posterior, Solution};
use crate::statistics::Statistics;

/// While regions are small one model is enough, and much cheaper than all.
const ATOMS_BEFORE_MODELS_COMPETE: usize = 12;
const FEW_REGIONS: usize = 64;

/// Merges neighbours by their fall in energy per pixel of shared boundary, until none falls.
pub fn greedy(posterior: &Posterior) -> Solution {
    let all = &posterior.energy.models;
    let mut kinds: Vec<_> = all.iter().copied().filter(|kind| kind.conjugate().is_some()).collect();
    if kinds.is_empty() {
        kinds.clone_from(all);
    }
    let simplest = *kinds.iter().min().expect("a model");
    let fewest = (posterior.atoms.len() / ATOMS_BEFORE_MODELS_COMPETE).max(FEW_REGIONS);
    let small = merge(posterior, &[simplest], fewest);
    let (coarse, _) = posterior.contract(&small);
    coarse.explain(merge(&coarse, &kinds, 1)).expanded(&small)
}

fn merge(posterior: &Posterior, kinds: &[ModelKind], fewest: usize) -> Partition {
    let energy = &*posterior.energy;
    let energies = posterior.atoms.iter().map(|atom| energy.best_model(atom, kinds).1).collect();
    let mut linkage = EnergyLinkage { energy, kinds, regions: posterior.atoms.clone(), energies };
    agglomerate(&posterior.graph, &posterior.boundaries, &mut linkage, f32::INFINITY, fewest)
        .cut(&posterior.graph, 0)
}

struct EnergyLinkage<'a> {
    energy: &'a Energy,
    kinds: &'a [ModelKind],
    regions: Vec<Statistics>,
    energies: Vec<f64>,
}

impl Linkage for EnergyLinkage<'_> {
    fn cost(&self, a: usize, b: usize, boundary: Boundary) -> f32 {
        let mut union = self.regions[a].clone();
        union += &self.regions[b];
        let boundary_change = -self.energy.of_boundary(boundary);
        let region_change =
            self.energy.best_model(&union, self.kinds).1 - self.energies[a] - self.energies[b];
        if boundary_change + region_change >= 0.0 {
            return f32::INFINITY;
        }
        // A small region saves its fixed costs whichever neighbour it joins. Spreading that saving
        // over its whole outline keeps it from leaking out through its shortest border.
        let outline = 4.0 * self.regions[a].area().min(self.regions[b].area()).sqrt();
        let spread =
            if region_change < 0.0 { outline.max(boundary.length) } else { boundary.length };
        (boundary_change / boundary.length + region_change / spread) as f32
    }

    fn merge(&mut self, kept: usize, gone: usize) {
        let [union, gone] = self.regions.get_disjoint_mut([kept, gone]).expect("two regions");
        *union += gone;
        self.energies[kept] = self.energy.best_model(union, self.kinds).1;
    }
}
