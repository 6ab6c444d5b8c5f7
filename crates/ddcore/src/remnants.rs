//! Merging what is left of regions that only a boundary or the image's border gave rise to.

use std::sync::Arc;

use ddcore_graph::LabelGrid;
use ddcore_sampler::{self as sampler, Energy, Solution, Statistics};

use crate::{Plane, Posterior};

/// In a region narrower than this, filter responses are those of its boundary.
const FILTER_WIDTH: f64 = 12.0;
/// In one narrower than this, between two others, pixels are blends of theirs.
const BLEND_WIDTH: f64 = 1.6;
/// A region with this share of the image is never taken for a sliver.
const LARGEST_SLIVER: f64 = 0.01;
/// Evidence against a boundary that no likelihood outweighs.
const VETO: f64 = -1e9;

impl Posterior {
    /// Merges the refined regions greedily. Atoms that straddled a boundary may have formed a
    /// region, which has now shrunk to a sliver.
    pub(crate) fn merge_remnants(
        &self,
        labels: &Plane<u32>,
        mut regions: Vec<Statistics>,
        energy: Arc<Energy>,
    ) -> Solution {
        let grid = LabelGrid { labels: &labels.data, width: labels.width, count: regions.len() };
        let (graph, measured) = self.front.adjacency(grid);
        let mut boundaries = self.weigh(&measured);
        let at_border = areas_at_border(labels, regions.len(), self.front.margin);
        // At a very fine scale, regions that narrow are what was asked for.
        let blend_width = BLEND_WIDTH * (4.0 * self.front.scale).sqrt().min(1.0);
        let small = LARGEST_SLIVER * regions.iter().map(Statistics::area).sum::<f64>();

        for ((region, node), at_border) in regions.iter_mut().zip(0..).zip(at_border) {
            let edges = graph.links(node).iter().map(|link| link.edge as usize);
            let outline: f64 = edges.clone().map(|edge| measured[edge].length).sum();
            let narrower_than = |width: f64| 2.0 * region.area() < width * outline;
            let (untextured, blended) = (narrower_than(FILTER_WIDTH), narrower_than(blend_width));
            if untextured {
                region.texture.fill(0);
            }
            let is_sliver = (blended && edges.len() > 1) || at_border == region.area();
            let longest = edges.max_by(|&a, &b| measured[a].length.total_cmp(&measured[b].length));
            if let Some(longest) = longest.filter(|_| is_sliver && region.area() < small) {
                boundaries[longest].strength = VETO;
            }
        }
        sampler::greedy(&sampler::Posterior { graph, atoms: regions, boundaries, energy })
    }
}

/// The pixels of each region that lie within `margin` of the image's border.
fn areas_at_border(labels: &Plane<u32>, count: usize, margin: usize) -> Vec<f64> {
    let mut areas = vec![0.0; count];
    for (y, row) in labels.rows().enumerate() {
        let inside = (margin..labels.height - margin).contains(&y);
        let (left, rest) = row.split_at(if inside { margin } else { row.len() - margin });
        for &label in left.iter().chain(&rest[rest.len() - margin..]) {
            if let Some(area) = areas.get_mut(label as usize) {
                *area += 1.0;
            }
        }
    }
    areas
}
