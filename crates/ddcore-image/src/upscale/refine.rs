//! One step from a grid of labels to a finer one.

use std::f32::consts::LOG2_E;
use std::ops::Range;

use ddcore_graph::for_each_difference;
use ddcore_host::checkpoint;
use rayon::prelude::*;

use super::appearance::Appearance;
use super::tidy::{Change, apply};
use crate::math::exp2;
use crate::{MASKED, Plane};

/// The side of the window of coarse cells that vote, and the deviation of their Gaussian weights.
const WINDOW: usize = 5;
const VOTE_DEVIATION: f32 = 1.3;
/// What a unanimous vote is worth against colour, in nats.
const VOTE_STRENGTH: f32 = 7.0;

/// Labels on a grid.
pub(super) struct Level {
    pub labels: Plane<u32>,
    /// The width and height of a cell, in full-size pixels.
    pub cell: [f64; 2],
}

/// A row or column of fine cells.
struct Line {
    pixels: Range<usize>,
    /// The coarse line that holds its centre.
    parent: usize,
    /// The weights of the coarse lines around that one.
    votes: [f32; WINDOW],
}

impl Line {
    fn along(len: usize, cell: usize, coarse_cell: f64, coarse_len: usize) -> Vec<Self> {
        let line = |start: usize| {
            let centre = (start as f64 + cell as f64 / 2.0) / coarse_cell;
            let parent = (centre as usize).min(coarse_len - 1);
            let offset = (centre - parent as f64) as f32 + (WINDOW / 2) as f32 - 0.5;
            let weight =
                |tap: usize| exp2(-0.5 * LOG2_E * ((tap as f32 - offset) / VOTE_DEVIATION).powi(2));
            let weights: [f32; WINDOW] = std::array::from_fn(weight);
            let total: f32 = weights.iter().sum();
            Self {
                pixels: start..(start + cell).min(len),
                parent,
                votes: weights.map(|weight| weight / total),
            }
        };
        (0..len).step_by(cell).map(line).collect()
    }
}

/// For each coarse line, the fine lines inside it.
fn children(lines: &[Line], parents: usize) -> Vec<Range<usize>> {
    let first = |parent: usize| lines.partition_point(|line| line.parent < parent);
    (0..parents).map(|parent| first(parent)..first(parent + 1)).collect()
}

impl Level {
    /// The level whose cells have a side of `cell` pixels, no more than this one's.
    pub fn refined(
        self,
        cell: usize,
        (width, height): (usize, usize),
        appearance: &Appearance,
    ) -> Level {
        let columns = Line::along(width, cell, self.cell[0], self.labels.width);
        let rows = Line::along(height, cell, self.cell[1], self.labels.height);
        let step = Step {
            coarse: &self.labels,
            child_columns: children(&columns, self.labels.width),
            child_rows: children(&rows, self.labels.height),
            columns,
            rows,
            appearance,
        };
        let changes: Vec<_> =
            (0..self.labels.height).into_par_iter().flat_map_iter(|y| step.changes(y)).collect();
        let mut labels = step.inherited();
        apply(&mut labels, changes);
        Level { labels, cell: [cell as f64; 2] }
    }
}

struct Step<'a> {
    coarse: &'a Plane<u32>,
    columns: Vec<Line>,
    rows: Vec<Line>,
    child_columns: Vec<Range<usize>>,
    child_rows: Vec<Range<usize>>,
    appearance: &'a Appearance<'a>,
}

impl Step<'_> {
    /// Each fine cell with its parent's label.
    fn inherited(&self) -> Plane<u32> {
        Plane::from_rows((self.columns.len(), self.rows.len()), 0, |y, row, _| {
            let parents = self.coarse.row(self.rows[y].parent);
            let mut start = 0;
            for_each_difference(parents, &parents[1..], |x| {
                let end = self.child_columns[x].end;
                row[start..end].fill(parents[x]);
                start = end;
            });
            row[start..].fill(parents[parents.len() - 1]);
        })
    }

    /// The cells within coarse row `y` that would rather have another label.
    fn changes(&self, y: usize) -> Vec<Change> {
        checkpoint();
        let [above, row, below] = self.coarse.rows_around(y);
        let mut beside_boundary = Vec::new();
        for_each_difference(row, &row[1..], |x| beside_boundary.extend([x, x + 1]));
        for other in [above, below] {
            for_each_difference(row, other, |x| beside_boundary.push(x));
        }
        beside_boundary.sort_unstable();
        beside_boundary.dedup();
        let (mut changes, mut scratch) = (Vec::new(), Vec::new());
        for x in beside_boundary.into_iter().filter(|&x| row[x] != MASKED) {
            self.decide((x, y), &mut changes, &mut scratch);
        }
        changes
    }

    /// Lets the children of one coarse cell choose among its label and its four neighbours'.
    fn decide(&self, (x, y): (usize, usize), changes: &mut Vec<Change>, scratch: &mut Vec<f32>) {
        const MIDDLE: usize = WINDOW / 2;
        let clamped = |at: usize, len: usize| (at.max(MIDDLE) - MIDDLE).min(len - 1);
        let window: [[u32; WINDOW]; WINDOW] = std::array::from_fn(|down| {
            let row = self.coarse.row(clamped(y + down, self.coarse.height));
            std::array::from_fn(|across| row[clamped(x + across, row.len())])
        });
        let (columns, rows) = (self.child_columns[x].clone(), self.child_rows[y].clone());
        let (Some(column), Some(row)) =
            (self.columns.get(columns.start), self.rows.get(rows.start))
        else {
            return;
        };
        let place = (column.pixels.start, row.pixels.start);

        let own = window[MIDDLE][MIDDLE];
        let offered = [
            own,
            window[MIDDLE][MIDDLE - 1],
            window[MIDDLE][MIDDLE + 1],
            window[MIDDLE - 1][MIDDLE],
            window[MIDDLE + 1][MIDDLE],
        ];
        let candidates: [_; 5] = std::array::from_fn(|index| {
            let label = offered[index];
            let fresh = label != MASKED && !offered[..index].contains(&label);
            fresh.then(|| Some((label, self.appearance.side(label, place)?))).flatten()
        });
        let candidates = candidates.iter().flatten();
        let spread = candidates.clone().map(|(_, side)| side.variance).sum::<f32>()
            / candidates.clone().count() as f32;

        for y in rows {
            for x in columns.clone() {
                let (column, row) = (&self.columns[x], &self.rows[y]);
                let Some((colour, pixels)) =
                    self.appearance.block(column.pixels.clone(), row.pixels.clone(), scratch)
                else {
                    continue;
                };
                let precision = 0.5 / (spread + self.appearance.noise / pixels);
                let mut best = (f32::NEG_INFINITY, own);
                for &(label, side) in candidates.clone() {
                    let score = VOTE_STRENGTH * vote(&window, label, column, row)
                        - precision * side.squared_distance(colour);
                    if score > best.0 {
                        best = (score, label);
                    }
                }
                if best.1 != own {
                    changes.push(Change { x: x as u32, y: y as u32, label: best.1 });
                }
            }
        }
    }
}

/// The weighted share of a window that has `label`.
fn vote(window: &[[u32; WINDOW]; WINDOW], label: u32, column: &Line, row: &Line) -> f32 {
    let mut shares = [0.0; WINDOW];
    for (labels, weight) in window.iter().zip(row.votes) {
        for (share, &other) in shares.iter_mut().zip(labels) {
            *share += weight * f32::from(other == label);
        }
    }
    shares.iter().zip(column.votes).map(|(share, weight)| share * weight).sum()
}
