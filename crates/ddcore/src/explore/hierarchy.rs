//! Nested partitions, by average linkage on how often the ensemble draws each boundary.

use ddcore_graph::{Boundary, Hierarchy, Linkage, Partition, agglomerate};

use super::{Draws, Rungs};
use crate::{Error, Image, Posterior, Segmentation};

/// The edge cue breaks ties, and orders the boundaries that no draw has.
const CUE_WEIGHT: f64 = 0.3;
/// Added to boundaries between pieces, so that every piece is whole before any two join.
const BETWEEN_PIECES: f32 = 8.0;
/// Cuts that are candidates for the consensus differ in their counts by about this factor.
const CANDIDATE_STEP: f64 = 1.12;

impl Posterior {
    /// The partition of the hierarchy that has exactly `count` regions. Its boundaries are those of
    /// the atoms, because refining them would break the nesting.
    pub fn cut(&self, image: &Image, draws: &Draws, count: usize) -> Result<Segmentation, Error> {
        draws.check(self)?;
        let graph = &self.on_atoms.graph;
        let (fewest, most) = (Partition::whole(graph).count(), self.atom_count());
        if !(fewest..=most).contains(&count) {
            return Err(Error::NoSuchCut { count, fewest, most });
        }
        Ok(self.unrefined(image, &self.on_atoms.explain(self.hierarchy(draws).cut(graph, count))))
    }

    /// Cuts of the hierarchy, as partitions of the pieces.
    pub(super) fn cuts_of_pieces(&self, draws: &Draws, rungs: &Rungs) -> Vec<Partition> {
        let (hierarchy, first_atoms) = (self.hierarchy(draws), rungs.pieces.first_nodes());
        let counts = std::iter::successors(Some(1), |&count| {
            Some((count as f64 * CANDIDATE_STEP).ceil() as usize)
        });
        let cut = |count| {
            let atoms = hierarchy.cut(&self.on_atoms.graph, count);
            let labels: Vec<_> = first_atoms.iter().map(|&atom| atoms.label(atom)).collect();
            Partition::from_labels(&rungs.posteriors[0].graph, &labels)
        };
        counts.take_while(|&count| count <= rungs.pieces.count()).map(cut).collect()
    }

    fn hierarchy(&self, draws: &Draws) -> Hierarchy {
        let graph = &self.on_atoms.graph;
        let rate = |(&[a, b], &Boundary { length, strength }): (&[u32; 2], &Boundary)| {
            let apart = if draws.same_piece(a, b) {
                0.0
            } else {
                f64::from(BETWEEN_PIECES) + draws.share_apart(a, b)
            };
            Boundary { length, strength: length * apart + CUE_WEIGHT * strength }
        };
        let boundaries: Vec<_> = graph.ends().iter().zip(&self.measured).map(rate).collect();
        let areas = self.on_atoms.atoms.iter().map(|atom| atom.area() as f32).collect();
        agglomerate(graph, &boundaries, &mut MeanRate { areas }, f32::INFINITY, 1)
    }
}

struct MeanRate {
    areas: Vec<f32>,
}

impl Linkage for MeanRate {
    fn cost(&mut self, a: usize, b: usize, boundary: Boundary) -> f32 {
        let rate = (boundary.strength / boundary.length) as f32;
        if rate > 0.5 * BETWEEN_PIECES {
            return rate;
        }
        // Within a piece small parts go first, or fine cuts would be all specks.
        (rate * self.areas[a].min(self.areas[b]).sqrt()).atan()
    }

    fn merge(&mut self, kept: usize, gone: usize) {
        self.areas[kept] += self.areas[gone];
    }
}
