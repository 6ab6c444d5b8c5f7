//! Merging what is left of regions that only a boundary or the image's border gave rise to.

use std::sync::Arc;

use ddcore_graph::{Boundary, Graph, LabelGrid, Link};
use ddcore_sampler::models::Model;
use ddcore_sampler::{self as sampler, Energy, Statistics};

use crate::segment::joined;
use crate::{Plane, Posterior};

/// In a region narrower than this, filter responses are those of its boundary.
const FILTER_WIDTH: f64 = 12.0;
/// One narrower than this, whose colour lies between its neighbours', is their blurred boundary.
const BLEND_WIDTH: f64 = 6.0;
/// Whatever its colour, one between others is a sliver under this width, and any under this area.
const HAIR_WIDTH: f64 = 1.6;
const SPECK_AREA: f64 = 6.0;
/// So is a narrow one in which a caller's edge map has this share of the strength along its outline.
const INSIDE_EDGE: f64 = 0.8;
/// A region with this share of the image is never taken for a sliver.
const LARGEST_SLIVER: f64 = 0.01;
/// A neighbour may take a sliver if their boundary has this share of the length of its longest.
const LEAST_HOST: f64 = 0.4;
/// The learned edge cue's floor lies just under this.
const NO_EDGE: f32 = 0.026;
/// The share of a boundary that must rise above it.
const LEAST_SEEN: f64 = 0.25;
/// Evidence against a boundary that no likelihood outweighs.
pub(crate) const VETO: f64 = -1e9;
pub(crate) const MOST_PASSES: usize = 3;

impl Posterior {
    /// Merges the refined regions, and gives their labels and models. Atoms that straddled a
    /// boundary may have formed a region, which has now shrunk to a sliver.
    pub(crate) fn merge_remnants(
        &self,
        mut labels: Plane<u32>,
        mut regions: Vec<Statistics>,
        energy: Arc<Energy>,
    ) -> (Plane<u32>, Vec<Model>) {
        let mut models = Vec::new();
        for _ in 0..MOST_PASSES {
            let grid =
                LabelGrid { labels: &labels.data, width: labels.width, count: regions.len() };
            let (graph, measured) = self.front.adjacency(grid);
            let mut boundaries = self.terms.weigh(&measured);
            let slivers = self.sliver_edges(&labels, &mut regions, &graph, &measured);
            let unseen = self.unseen_edges(grid, &regions, &energy);
            // One edge a region at most, or a remnant between two regions would join them both.
            let vetoes: Vec<_> = slivers
                .into_iter()
                .zip(unseen)
                .filter_map(|(sliver, unseen)| sliver.or(unseen))
                .collect();
            vetoes.iter().for_each(|&edge| boundaries[edge as usize].strength = VETO);

            let posterior =
                sampler::Posterior { graph, atoms: regions, boundaries, energy: energy.clone() };
            let merged = sampler::greedy(&posterior);
            (labels, regions) =
                (joined(&labels, &merged.partition), posterior.regions(&merged.partition));
            models = merged.models;
            if vetoes.is_empty() {
                break;
            }
        }
        (labels, models)
    }

    /// For each region that is a sliver, its boundary with the neighbour that it is most like.
    /// Narrow regions forget their texture.
    fn sliver_edges(
        &self,
        labels: &Plane<u32>,
        regions: &mut [Statistics],
        graph: &Graph,
        measured: &[Boundary],
    ) -> Vec<Option<u32>> {
        let at_border = areas_at_border(labels, regions.len(), self.front.margin);
        let inner_edges = self
            .terms
            .origin
            .own_edges
            .then(|| sums_by_region(labels, regions.len(), &self.front.cues.edges));
        // At a very fine scale, regions that narrow are what was asked for.
        let fineness = (2.0 * self.terms.scale).min(1.0);
        let small = LARGEST_SLIVER * regions.iter().map(Statistics::area).sum::<f64>();
        let means: Vec<_> =
            regions.iter().map(|region| region.colour.sum.map(|sum| sum / region.area())).collect();

        let edge = |(node, region): (usize, &mut Statistics)| {
            let length = |link: &Link| measured[link.edge as usize].length;
            let mut links = graph.links(node as u32).to_vec();
            links.sort_by(|a, b| length(b).total_cmp(&length(a)));
            let (area, outline) = (region.area(), links.iter().map(length).sum::<f64>());
            let narrower_than = |width: f64| 2.0 * area < width * outline;
            if narrower_than(FILTER_WIDTH) {
                region.texture.fill(0);
            }
            let is_blend = links.first_chunk().is_some_and(|[a, b]| {
                lies_between(means[node], [a, b].map(|link| means[link.node as usize]))
            });
            let along: f64 = links.iter().map(|link| measured[link.edge as usize].strength).sum();
            let is_edge = inner_edges
                .as_ref()
                .is_some_and(|sums| sums[node] / area > INSIDE_EDGE * along / outline);
            let width = if is_blend || is_edge { BLEND_WIDTH } else { HAIR_WIDTH };
            let is_sliver = (links.len() > 1 && narrower_than(fineness * width))
                || area < fineness * SPECK_AREA
                || at_border[node] == area;
            let hosts = links.iter().filter(|link| length(link) >= LEAST_HOST * length(&links[0]));
            let unlikeness = |link: &&Link| distance(means[node], means[link.node as usize]);
            let host = hosts.min_by(|a, b| unlikeness(a).total_cmp(&unlikeness(b)));
            host.filter(|_| is_sliver && area < small).map(|host| host.edge)
        };
        regions.iter_mut().enumerate().map(edge).collect()
    }

    /// The [`unseen_edges`] of a grid. Finer scales ask for such cuts, and keep them.
    fn unseen_edges(
        &self,
        grid: LabelGrid,
        regions: &[Statistics],
        energy: &Energy,
    ) -> Vec<Option<u32>> {
        if !self.terms.trusts_edges() || energy.prior.length < self.on_atoms.energy.prior.length {
            return vec![None; regions.len()];
        }
        let edges = &self.front.cues.edges.data;
        let (graph, seen) = grid.adjacency(|a, b| is_seen(edges[a].max(edges[b])));
        unseen_edges(&graph, &seen, regions)
    }
}

/// 1 where the network sees an edge, and else 0.
pub(crate) fn is_seen(edge: f32) -> f32 {
    f32::from(edge > NO_EDGE)
}

/// For each region, its longest boundary with a larger one along most of which the network sees
/// nothing. Noise and shading can change slowly enough to outgrow any one model, but that is no boundary.
pub(crate) fn unseen_edges(
    graph: &Graph,
    seen: &[Boundary],
    regions: &[Statistics],
) -> Vec<Option<u32>> {
    let edge = |(region, node): (&Statistics, u32)| {
        let is_unseen = |link: &&Link| {
            let Boundary { length, strength } = seen[link.edge as usize];
            strength < LEAST_SEEN * length && regions[link.node as usize].area() >= region.area()
        };
        let unseen = graph.links(node).iter().filter(is_unseen).map(|link| link.edge);
        unseen.max_by(|&a, &b| seen[a as usize].length.total_cmp(&seen[b as usize].length))
    };
    regions.iter().zip(0..).map(edge).collect()
}

/// Whether a colour is about a weighted mean of two others.
fn lies_between(colour: [f64; 3], [a, b]: [[f64; 3]; 2]) -> bool {
    distance(a, colour) + distance(colour, b) <= 1.1 * distance(a, b)
}

fn distance(x: [f64; 3], y: [f64; 3]) -> f64 {
    (0..3).map(|i| (x[i] - y[i]).powi(2)).sum::<f64>().sqrt()
}

fn sums_by_region(labels: &Plane<u32>, count: usize, values: &Plane) -> Vec<f64> {
    let mut sums = vec![0.0; count];
    for (&label, &value) in labels.data.iter().zip(&values.data) {
        if let Some(sum) = sums.get_mut(label as usize) {
            *sum += f64::from(value);
        }
    }
    sums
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
