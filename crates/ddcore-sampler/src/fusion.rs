//! Joining two answers: each place where they differ is decided on its own.

use std::collections::HashMap;

use ddcore_graph::{NONE, Partition};
use ddcore_host::{checkpoint, checkpoint_at};

use crate::models::Model;
use crate::posterior::{Posterior, Solution};
use crate::statistics::Statistics;

/// A trial costs a pass over all parts, so beyond this many, places are decided in groups.
const MOST_TRIALS: usize = 48;

/// A state at least as good as both.
pub(crate) fn fuse(posterior: &Posterior, first: Solution, second: Solution) -> Solution {
    let (better, worse) =
        if second.energy < first.energy { (second, first) } else { (first, second) };
    if better.partition == worse.partition {
        return better;
    }
    let parts = better.partition.meet(&worse.partition, &posterior.graph);
    let (coarse, _) = posterior.contract(&parts);
    let [ours, theirs] =
        [&better, &worse].map(|solution| solution.contracted(&parts, &coarse.graph));

    let mut known = KnownRegions { posterior: &coarse, regions: HashMap::new() };
    known.learn(&ours);
    known.learn(&theirs);
    let offered = matched_labels(&coarse, &ours.partition, &theirs.partition);
    let differs = |node: usize| offered[node] != ours.partition.labels()[node];
    let places = Partition::components(&coarse.graph, |_, a, b| differs(a) && differs(b));

    let (mut labels, mut best) = (ours.partition.labels().to_vec(), ours.clone());
    let mut differing = places.first_nodes();
    differing.retain(|&node| differs(node as usize));
    for group in differing.chunks(differing.len().div_ceil(MOST_TRIALS).max(1)) {
        let in_group = places.label(group[0])..=places.label(group[group.len() - 1]);
        let mut trial = labels.clone();
        for (node, place) in places.labels().iter().enumerate() {
            if in_group.contains(place) {
                trial[node] = offered[node];
            }
        }
        let solution = known.explain(Partition::from_labels(&coarse.graph, &trial));
        if solution.energy < best.energy {
            (labels, best) = (trial, solution);
        }
    }
    best.expanded(&parts)
}

/// Their labels, renamed to ours where two regions overlap each other most, and to new ones elsewhere.
fn matched_labels(posterior: &Posterior, ours: &Partition, theirs: &Partition) -> Vec<u32> {
    let mut by_size: Vec<_> = (0..posterior.atoms.len() as u32).collect();
    let area = |node: u32| posterior.atoms[node as usize].area();
    by_size.sort_by(|&a, &b| area(b).total_cmp(&area(a)));
    let (mut names, mut taken) = (vec![NONE; theirs.count()], vec![false; ours.count()]);
    for node in by_size {
        let name = &mut names[theirs.label(node) as usize];
        if *name == NONE && !std::mem::replace(&mut taken[ours.label(node) as usize], true) {
            *name = ours.label(node);
        }
    }
    let rename = |&label: &u32| match names[label as usize] {
        NONE => ours.count() as u32 + label,
        name => name,
    };
    theirs.labels().iter().map(rename).collect()
}

/// The best model found for each set of nodes. It keeps adapted mixtures, and spares refitting.
struct KnownRegions<'a> {
    posterior: &'a Posterior,
    regions: HashMap<Vec<u32>, (Model, f64)>,
}

impl KnownRegions<'_> {
    fn learn(&mut self, solution: &Solution) {
        for (nodes, model) in solution.partition.members().into_iter().zip(&solution.models) {
            let energy = self.posterior.energy.of_region(&sum(self.posterior, &nodes), model);
            let known = self.regions.entry(nodes).or_insert((model.clone(), energy));
            if energy < known.1 {
                *known = (model.clone(), energy);
            }
        }
    }

    fn explain(&mut self, partition: Partition) -> Solution {
        let (posterior, mut models) = (self.posterior, Vec::new());
        let mut energy = posterior.boundary_energy(partition.labels());
        for (index, nodes) in partition.members().into_iter().enumerate() {
            checkpoint_at(index);
            let fit = |nodes: &Vec<u32>| {
                checkpoint();
                posterior.energy.best_model(&sum(posterior, nodes), &posterior.energy.models)
            };
            let (model, region_energy) = self.regions.entry(nodes).or_insert_with_key(fit);
            models.push(model.clone());
            energy += *region_energy;
        }
        Solution { partition, models, energy }
    }
}

fn sum(posterior: &Posterior, nodes: &[u32]) -> Statistics {
    let mut total = Statistics::default();
    nodes.iter().for_each(|&node| total += &posterior.atoms[node as usize]);
    total
}
