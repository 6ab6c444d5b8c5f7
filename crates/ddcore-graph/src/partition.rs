//! Partitions of a graph's nodes into connected parts.

use std::collections::HashMap;
use std::hash::Hash;

use ddcore_host::{checkpoint, checkpoint_at};

use crate::{Graph, Sets};

/// A partition into connected parts, numbered in the order of their first nodes.
///
/// The numbering is canonical, so equal partitions compare equal.
#[derive(Clone, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct Partition {
    labels: Vec<u32>,
    count: usize,
}

impl Partition {
    /// The connected components over the edges for which `joined(edge, a, b)` holds.
    pub fn components(graph: &Graph, mut joined: impl FnMut(usize, usize, usize) -> bool) -> Self {
        checkpoint();
        let mut sets = Sets::new(graph.node_count());
        for (edge, &[a, b]) in graph.ends().iter().enumerate() {
            if joined(edge, a as usize, b as usize) {
                sets.join(a, b);
            }
        }
        let (labels, count) = sets.numbered();
        Self { labels, count }
    }

    /// The connected pieces of a labelling.
    pub fn from_labels(graph: &Graph, labels: &[u32]) -> Self {
        Self::components(graph, |_, a, b| labels[a] == labels[b])
    }

    /// One part for each distinct key: a partition of the graph in which all nodes are neighbours.
    pub fn grouped<Key: Hash + Eq>(keys: impl IntoIterator<Item = Key>) -> Self {
        let mut parts = HashMap::new();
        let part_of = |(node, key)| {
            checkpoint_at(node);
            let next = parts.len() as u32;
            *parts.entry(key).or_insert(next)
        };
        let labels = keys.into_iter().enumerate().map(part_of).collect();
        Self { labels, count: parts.len() }
    }

    /// Every node on its own.
    pub fn singletons(graph: &Graph) -> Self {
        Self::components(graph, |_, _, _| false)
    }

    /// One part for each connected component of the graph.
    pub fn whole(graph: &Graph) -> Self {
        Self::components(graph, |_, _, _| true)
    }

    /// The coarsest partition that refines both.
    pub fn meet(&self, other: &Self, graph: &Graph) -> Self {
        Self::components(graph, |_, a, b| {
            self.labels[a] == self.labels[b] && other.labels[a] == other.labels[b]
        })
    }

    /// Joins our parts as `coarser`, a partition of the contracted graph, says.
    pub fn then(&self, coarser: &Self) -> Self {
        let labels = self.labels.iter().map(|&part| coarser.label(part)).collect();
        Self { labels, count: coarser.count }
    }

    /// The first node of each part.
    pub fn first_nodes(&self) -> Vec<u32> {
        let mut firsts = Vec::with_capacity(self.count);
        for (&label, node) in self.labels.iter().zip(0..) {
            if label as usize == firsts.len() {
                firsts.push(node);
            }
        }
        firsts
    }

    /// The part of one node.
    #[inline]
    pub fn label(&self, node: u32) -> u32 {
        self.labels[node as usize]
    }

    /// The part of every node.
    pub fn labels(&self) -> &[u32] {
        &self.labels
    }

    /// The nodes of each part, in rising order.
    pub fn members(&self) -> Vec<Vec<u32>> {
        let mut members = vec![Vec::new(); self.count()];
        self.labels().iter().zip(0..).for_each(|(&part, node)| members[part as usize].push(node));
        members
    }

    /// The number of parts.
    pub fn count(&self) -> usize {
        self.count
    }
}
