//! From a grid of labels to the runs of each node and the graph between the nodes.

use std::ops::{AddAssign, Range};

use ddcore_host::{checkpoint, checkpoint_at};

use crate::graph::group_by_key;
use crate::{Graph, NONE, for_each_difference};

/// Row-major labels in `0..count`, or [`NONE`].
#[derive(Clone, Copy, Debug)]
pub struct LabelGrid<'a> {
    /// The label of each cell.
    pub labels: &'a [u32],
    /// The length of a row.
    pub width: usize,
    /// The number of labels.
    pub count: usize,
}

/// Neighbouring cells of one row.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Run {
    /// The row.
    pub row: u32,
    /// The first column.
    pub start: u32,
    /// One past the last column.
    pub end: u32,
}

impl Run {
    /// The run's indices in a row-major grid.
    #[inline]
    pub fn cells(&self, width: usize) -> Range<usize> {
        let offset = self.row as usize * width;
        offset + self.start as usize..offset + self.end as usize
    }
}

/// The runs of each label, in raster order.
pub struct Runs {
    starts: Vec<u32>,
    runs: Vec<Run>,
}

impl Runs {
    /// The runs of one label.
    pub fn of(&self, label: usize) -> &[Run] {
        &self.runs[self.starts[label] as usize..self.starts[label + 1] as usize]
    }
}

/// What lies between two nodes.
#[derive(Clone, Copy, Debug, Default, PartialEq, serde::Serialize, serde::Deserialize)]
pub struct Boundary {
    /// The number of pairs of 4-neighbours across the boundary.
    pub length: f64,
    /// The sum of a strength over those pairs.
    pub strength: f64,
}

impl AddAssign for Boundary {
    fn add_assign(&mut self, other: Self) {
        self.length += other.length;
        self.strength += other.strength;
    }
}

impl Boundary {
    /// Sums boundaries onto the edges of `graph`, skipping those that fall on [`NONE`].
    pub fn gather(graph: &Graph, edges: &[u32], parts: &[Self]) -> Vec<Self> {
        let mut sums = vec![Self::default(); graph.edge_count()];
        for (&edge, &part) in edges.iter().zip(parts).filter(|(edge, _)| **edge != NONE) {
            sums[edge as usize] += part;
        }
        sums
    }
}

impl LabelGrid<'_> {
    /// The runs of each label.
    pub fn runs(&self) -> Runs {
        checkpoint();
        let mut found = Vec::new();
        for (labels, row) in self.labels.chunks_exact(self.width).zip(0..) {
            checkpoint_at(row as usize);
            let mut start = 0;
            let mut close = |end: usize| {
                if labels[start] != NONE {
                    found.push((labels[start], Run { row, start: start as u32, end: end as u32 }));
                }
                start = end;
            };
            for_each_difference(labels, &labels[1..], |column| close(column + 1));
            close(self.width);
        }
        let (starts, runs) = group_by_key(self.count, found.iter().copied());
        Runs { starts, runs }
    }

    /// The adjacency graph, with `strength(cell, neighbour)` summed along each boundary.
    pub fn adjacency(&self, strength: impl Fn(usize, usize) -> f32) -> (Graph, Vec<Boundary>) {
        let (mut pairs, mut pieces) = (Vec::new(), Vec::<Boundary>::new());
        // A label keeps meeting the same few others, so a small cache folds most repeats at once.
        checkpoint();
        let mut recent = vec![NONE; 1024];
        let mut add = |cell: usize, neighbour: usize| {
            let (a, b) = (self.labels[cell], self.labels[neighbour]);
            let pair = [a.min(b), a.max(b)];
            if pair[1] == NONE {
                return;
            }
            let slot = &mut recent[(pair[0] as usize * 37 + pair[1] as usize) % 1024];
            if pairs.get(*slot as usize) != Some(&pair) {
                *slot = pairs.len() as u32;
                pairs.push(pair);
                pieces.push(Boundary::default());
            }
            pieces[*slot as usize] +=
                Boundary { length: 1.0, strength: strength(cell, neighbour).into() };
        };
        for start in (0..self.labels.len()).step_by(self.width) {
            checkpoint_at(start / self.width);
            let (row, below) = self.labels[start..].split_at(self.width);
            for_each_difference(row, &row[1..], |x| add(start + x, start + x + 1));
            for_each_difference(row, below, |x| add(start + x, start + x + self.width));
        }
        let (graph, edges) = Graph::from_pairs(self.count, &pairs);
        let boundaries = Boundary::gather(&graph, &edges, &pieces);
        (graph, boundaries)
    }
}
