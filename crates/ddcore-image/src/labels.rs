//! Connected components of label planes.

use ddcore_graph::{Sets, for_each_difference};
use ddcore_host::{checkpoint, checkpoint_at};

use crate::Plane;

/// The label of a pixel that does not count.
pub const MASKED: u32 = u32::MAX;

/// A stretch of one label within a row.
#[derive(Clone, Copy)]
pub(crate) struct Run {
    /// One past its last column.
    pub end: u32,
    pub label: u32,
}

/// Appends the runs of a row that is not empty.
pub(crate) fn push_runs(row: &[u32], runs: &mut Vec<Run>) {
    let mut push = |x: usize| runs.push(Run { end: x as u32 + 1, label: row[x] });
    for_each_difference(row, &row[1..], &mut push);
    push(row.len() - 1);
}

/// Renumbers `labels` into 4-connected components, `0..count` in raster order, and returns the
/// count. [`MASKED`] pixels stay so.
pub fn connected_labels(labels: &mut Plane<u32>) -> usize {
    let mut sets = Sets::default();
    // Every run, labelled with its set, and the last two rows' runs with their given labels.
    let mut runs: Vec<Run> = Vec::new();
    let (mut above, mut current): (Vec<Run>, Vec<Run>) = Default::default();
    for (y, row) in labels.rows().enumerate() {
        checkpoint_at(y);
        current.clear();
        push_runs(row, &mut current);
        let first_above = runs.len() - above.len();
        let mut next = 0;
        for run in &current {
            let mut set = MASKED;
            while let Some(other) = above.get(next) {
                let other_set = runs[first_above + next].label;
                if other.label == run.label && other_set != set {
                    set = if set == MASKED { other_set } else { sets.join(set, other_set) };
                }
                next += usize::from(other.end <= run.end);
                if other.end >= run.end {
                    break;
                }
            }
            if set == MASKED && run.label != MASKED {
                set = sets.add_member();
            }
            runs.push(Run { end: run.end, label: set });
        }
        std::mem::swap(&mut above, &mut current);
    }
    let (numbers, count) = sets.numbered();
    let (mut y, mut start) = (0, 0);
    for (index, run) in runs.into_iter().enumerate() {
        checkpoint_at(index);
        let (number, end) = (numbers.get(run.label as usize), run.end as usize);
        let (run, number) = (&mut labels.row_mut(y)[start..end], number.copied().unwrap_or(MASKED));
        if run[0] != number {
            run.fill(number);
        }
        (y, start) = if end == labels.width { (y + 1, 0) } else { (y, end) };
    }
    count
}

/// The number of pixels with each of `count` labels.
pub(crate) fn areas(labels: &Plane<u32>, count: usize) -> Vec<u32> {
    let mut areas = vec![0; count];
    for row in labels.rows() {
        checkpoint();
        for &label in row {
            if let Some(area) = areas.get_mut(label as usize) {
                *area += 1;
            }
        }
    }
    areas
}

/// Replaces each label by its entry in `numbers`.
pub(crate) fn renumber(labels: &mut Plane<u32>, numbers: &[u32]) {
    for y in 0..labels.height {
        checkpoint();
        for label in labels.row_mut(y) {
            *label = numbers.get(*label as usize).copied().unwrap_or(MASKED);
        }
    }
}
