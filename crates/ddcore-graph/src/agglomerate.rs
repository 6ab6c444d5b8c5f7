//! One engine for greedy merging, steered by a [`Linkage`].

use std::cmp::Reverse;
use std::collections::BinaryHeap;

use ddcore_host::{checkpoint, checkpoint_at};

use crate::{Boundary, Graph, Partition, Sets};

/// What is merged, and at which price.
pub trait Linkage {
    /// The price of merging two neighbouring clusters. The cheapest pair goes first.
    fn cost(&mut self, a: usize, b: usize, boundary: Boundary) -> f32;
    /// Adds cluster `gone` to cluster `kept`.
    fn merge(&mut self, kept: usize, gone: usize);
}

/// Nested partitions of a graph.
#[derive(Clone, Debug)]
pub struct Hierarchy {
    /// For each edge, the number of clusters just before its ends were joined; 0 if they never were.
    pub joined_at: Vec<u32>,
}

impl Hierarchy {
    /// The partition with `count` parts, or the nearest that the hierarchy has.
    pub fn cut(&self, graph: &Graph, count: usize) -> Partition {
        Partition::components(graph, |edge, _, _| self.joined_at[edge] as usize > count)
    }
}

/// A cluster's prices are all taken again once it has grown by this factor. In between, only those
/// that reach the front of the queue are, which keeps a large cluster from costing quadratic time.
const REPRICE_GROWTH: f32 = 1.3;

/// Merges neighbours, cheapest first, while the price is under `limit` and more than `fewest` remain.
pub fn agglomerate(
    graph: &Graph,
    boundaries: &[Boundary],
    linkage: &mut impl Linkage,
    limit: f32,
    fewest: usize,
) -> Hierarchy {
    checkpoint();
    let mut clusters = Clusters::new(graph, boundaries, limit);
    checkpoint();
    let mut joined_at = vec![0; graph.edge_count()];
    let mut count = graph.node_count();
    // Stale prices can hide a merge, so stop only when fresh ones offer none.
    while count > fewest && clusters.price_all(linkage) {
        while count > fewest
            && let Some(edge) = clusters.cheapest(linkage)
        {
            checkpoint_at(count);
            joined_at[clusters.parallel.find(edge) as usize] = count as u32;
            clusters.merge(edge, linkage);
            count -= 1;
        }
    }
    let joined_at = (0..graph.edge_count() as u32)
        .map(|edge| joined_at[clusters.parallel.find(edge) as usize])
        .collect();
    Hierarchy { joined_at }
}

struct Edge {
    ends: [u32; 2],
    boundary: Boundary,
    /// The entry that stands for this edge in the queue; any other is out of date.
    entry: u64,
    priced_at: u32,
    alive: bool,
}

struct Cluster {
    edges: Vec<u32>,
    size: f32,
    priced_size: f32,
    changed_at: u32,
}

struct Clusters {
    edges: Vec<Edge>,
    clusters: Vec<Cluster>,
    /// The edges that have been folded into one.
    parallel: Sets,
    queue: BinaryHeap<Reverse<u64>>,
    merges: u32,
    limit: f32,
}

impl Clusters {
    fn new(graph: &Graph, boundaries: &[Boundary], limit: f32) -> Self {
        let edges = graph.ends().iter().zip(boundaries).map(|(&ends, &boundary)| Edge {
            ends,
            boundary,
            entry: 0,
            priced_at: 0,
            alive: true,
        });
        let clusters = (0..graph.node_count() as u32).map(|node| Cluster {
            edges: graph.links(node).iter().map(|link| link.edge).collect(),
            size: 1.0,
            priced_size: 1.0,
            changed_at: 0,
        });
        Self {
            edges: edges.collect(),
            clusters: clusters.collect(),
            parallel: Sets::new(graph.edge_count()),
            queue: BinaryHeap::with_capacity(2 * graph.edge_count()),
            merges: 0,
            limit,
        }
    }

    fn price(&mut self, index: u32, linkage: &mut impl Linkage) {
        let edge = &mut self.edges[index as usize];
        let cost = linkage.cost(edge.ends[0] as usize, edge.ends[1] as usize, edge.boundary);
        edge.priced_at = self.merges;
        let entry = u64::from(sortable_bits(cost)) << 32 | u64::from(index);
        if std::mem::replace(&mut edge.entry, entry) != entry && cost < self.limit {
            self.queue.push(Reverse(entry));
        }
    }

    /// Prices every edge, and says whether any is under the limit.
    fn price_all(&mut self, linkage: &mut impl Linkage) -> bool {
        for edge in 0..self.edges.len() {
            checkpoint_at(edge);
            if self.edges[edge].alive {
                self.price(edge as u32, linkage);
            }
        }
        !self.queue.is_empty()
    }

    fn cheapest(&mut self, linkage: &mut impl Linkage) -> Option<u32> {
        loop {
            let Reverse(entry) = self.queue.pop()?;
            let index = entry as u32;
            let edge = &mut self.edges[index as usize];
            if !edge.alive || edge.entry != entry {
                continue;
            }
            if edge.ends.iter().all(|&end| self.clusters[end as usize].changed_at <= edge.priced_at)
            {
                return Some(index);
            }
            edge.entry = 0;
            self.price(index, linkage);
        }
    }

    fn merge(&mut self, edge: u32, linkage: &mut impl Linkage) {
        self.edges[edge as usize].alive = false;
        let [mut kept, mut gone] = self.edges[edge as usize].ends;
        if self.clusters[kept as usize].size < self.clusters[gone as usize].size {
            (kept, gone) = (gone, kept);
        }
        linkage.merge(kept as usize, gone as usize);
        self.merges += 1;

        let mut touched = std::mem::take(&mut self.clusters[gone as usize].edges);
        touched.retain(|&edge| self.edges[edge as usize].alive);
        for edge in &mut touched {
            *edge = self.hand_over(*edge, gone, kept);
        }

        let gained = self.clusters[gone as usize].size;
        let cluster = &mut self.clusters[kept as usize];
        cluster.size += gained;
        cluster.changed_at = self.merges;
        if cluster.size >= REPRICE_GROWTH * cluster.priced_size {
            cluster.priced_size = cluster.size;
            cluster.edges.retain(|&edge| self.edges[edge as usize].alive);
            touched.clone_from(&cluster.edges);
        }
        for edge in touched {
            self.price(edge, linkage);
        }
    }

    /// Moves an edge from `gone` to `kept`, folding it into a parallel one. Returns the survivor.
    fn hand_over(&mut self, edge: u32, gone: u32, kept: u32) -> u32 {
        let Edge { ends: [a, b], boundary, .. } = self.edges[edge as usize];
        let other = a ^ b ^ gone;
        let (of_kept, of_other) =
            (&self.clusters[kept as usize].edges, &self.clusters[other as usize].edges);
        let shorter = if of_kept.len() < of_other.len() { of_kept } else { of_other };
        let parallel = shorter.iter().copied().find(|&candidate| {
            let Edge { ends, alive, .. } = self.edges[candidate as usize];
            alive & (ends == [kept, other] || ends == [other, kept])
        });
        if let Some(parallel) = parallel {
            self.edges[parallel as usize].boundary += boundary;
            self.edges[edge as usize].alive = false;
            self.parallel.join(edge, parallel);
            return parallel;
        }
        self.edges[edge as usize].ends = [kept, other];
        self.clusters[kept as usize].edges.push(edge);
        edge
    }
}

/// Bits that sort as the numbers do.
fn sortable_bits(value: f32) -> u32 {
    let bits = value.to_bits();
    if bits >> 31 == 0 { bits | 1 << 31 } else { !bits }
}
