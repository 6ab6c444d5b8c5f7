//! Merging what is left of regions that only a boundary or the image's border gave rise to.

use std::sync::Arc;

use ddcore_graph::{LabelGrid, Link};
use ddcore_sampler::{self as sampler, Energy, Solution, Statistics};

use crate::{Plane, Posterior};

/// In a region narrower than this, filter responses are those of its boundary.
const FILTER_WIDTH: f64 = 12.0;
/// One narrower than this, whose colour lies between its neighbours', is their blurred boundary.
const BLEND_WIDTH: f64 = 6.0;
/// Whatever its colour, one between others is a sliver under this width, and any under this area.
const HAIR_WIDTH: f64 = 1.6;
const SPECK_AREA: f64 = 6.0;
/// A region with this share of the image is never taken for a sliver.
const LARGEST_SLIVER: f64 = 0.01;
/// The learned edge cue's floor lies just under this.
const NO_EDGE: f64 = 0.026;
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
        let fineness = (2.0 * self.front.scale).min(1.0);
        let small = LARGEST_SLIVER * regions.iter().map(Statistics::area).sum::<f64>();

        let means: Vec<_> =
            regions.iter().map(|region| region.colour.sum.map(|sum| sum / region.area())).collect();

        for ((region, node), at_border) in regions.iter_mut().zip(0..).zip(at_border) {
            let length = |link: &Link| measured[link.edge as usize].length;
            let mut links = graph.links(node).to_vec();
            links.sort_by(|a, b| length(b).total_cmp(&length(a)));
            let (area, outline) = (region.area(), links.iter().map(length).sum::<f64>());
            let narrower_than = |width: f64| 2.0 * area < width * outline;
            if narrower_than(FILTER_WIDTH) {
                region.texture.fill(0);
            }
            let is_blend = links.first_chunk().is_some_and(|[a, b]| {
                lies_between(means[node as usize], [a, b].map(|link| means[link.node as usize]))
            });
            let width = if is_blend { BLEND_WIDTH } else { HAIR_WIDTH };
            let is_sliver = (links.len() > 1 && narrower_than(fineness * width))
                || area < fineness * SPECK_AREA
                || at_border == area;
            if is_sliver
                && area < small
                && let Some(longest) = links.first()
            {
                boundaries[longest.edge as usize].strength = VETO;
            }
        }
        // Noise and shading can change slowly enough to outgrow any one model. That is no boundary,
        // and the network, which sees even faint steps, tells it by showing nothing along the cut.
        let origin = &self.front.origin;
        if origin.learned
            && !origin.own_edges
            && energy.prior.length >= self.on_atoms.energy.prior.length
            && self.front.scale >= 1.0
        {
            for (boundary, seen) in boundaries.iter_mut().zip(&measured) {
                if seen.strength < NO_EDGE * seen.length {
                    boundary.strength = VETO;
                }
            }
        }
        sampler::greedy(&sampler::Posterior { graph, atoms: regions, boundaries, energy })
    }
}

/// Whether a colour is about a weighted mean of two others.
fn lies_between(colour: [f64; 3], [a, b]: [[f64; 3]; 2]) -> bool {
    let distance =
        |x: [f64; 3], y: [f64; 3]| (0..3).map(|i| (x[i] - y[i]).powi(2)).sum::<f64>().sqrt();
    distance(a, colour) + distance(colour, b) <= 1.1 * distance(a, b)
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
