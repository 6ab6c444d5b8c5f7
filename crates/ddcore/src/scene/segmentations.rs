//! The segmentations from which a scene's regions are built.

use ddcore_graph::{Partition, agglomerate};
use ddcore_sampler::{EdgeLinkage, greedy_under};
use rayon::prelude::*;

use crate::Atoms;

/// The scales of the posterior whose modes are offered. The first forms the pieces.
const SCALES: [f64; 5] = [0.1, 0.25, 0.5, 1.0, 2.0];
/// The atoms in a segment, on average, of the further segmentations that follow edges alone.
const ATOMS_A_SEGMENT: [usize; 3] = [8, 20, 60];

/// The pieces, and their partitions from fine to coarse.
pub(super) fn segmentations(atoms: &Atoms) -> (Partition, Vec<Partition>) {
    let (posterior, graph) = (&atoms.posterior, atoms.graph());
    let mode = |on, scale| greedy_under(on, posterior.terms.energy_at(scale).into()).partition;
    let by_edges = || {
        let linkage = &mut EdgeLinkage(atoms.areas.clone());
        let tree = agglomerate(graph, atoms.boundaries(), linkage, f32::INFINITY, 1);
        ATOMS_A_SEGMENT.map(|size| tree.cut(graph, atoms.count() / size))
    };
    let (finest, by_edges) = rayon::join(|| mode(&posterior.on_atoms, SCALES[0]), by_edges);
    let pieces = finest.meet(&by_edges[0], graph);
    let (coarse, _) = posterior.on_atoms.contract(&pieces);
    let firsts = pieces.first_nodes();
    let of_pieces = |parts: &Partition| {
        Partition::from_labels(
            &coarse.graph,
            &Vec::from_iter(firsts.iter().map(|&atom| parts.label(atom))),
        )
    };
    let mut all: Vec<_> = SCALES[1..].par_iter().map(|&scale| mode(&coarse, scale)).collect();
    all.extend(by_edges.iter().chain([&finest]).map(of_pieces));
    all.push(Partition::singletons(&coarse.graph));
    all.sort_by_key(|parts| std::cmp::Reverse(parts.count()));
    (pieces, all)
}
