//! Keeps regions whole while their boundaries move and the mask is applied.

use ddcore_graph::{Sets, for_each_difference};
use ddcore_host::{checkpoint, checkpoint_at};

use crate::labels::{areas, renumber};
use crate::{MASKED, Plane};

/// A cell's eight neighbours in a circle. The even ones share a side with it.
const RING: [(isize, isize); 8] =
    [(1, 0), (1, 1), (0, 1), (-1, 1), (-1, 0), (-1, -1), (0, -1), (1, -1)];

/// A cell's wish for another label.
pub(super) struct Change {
    pub x: u32,
    pub y: u32,
    pub label: u32,
}

fn ring(labels: &Plane<u32>, (x, y): (usize, usize)) -> [u32; 8] {
    RING.map(|(right, down)| {
        let (x, y) = (x.wrapping_add_signed(right), y.wrapping_add_signed(down));
        if x < labels.width && y < labels.height { labels[(x, y)] } else { MASKED }
    })
}

/// Makes those changes that neither split nor remove a region, nor start a new piece of one.
pub(super) fn apply(labels: &mut Plane<u32>, mut changes: Vec<Change>) {
    // One change can make way for another, in either direction.
    for _ in 0..4 {
        checkpoint();
        changes.retain(|change| {
            let cell = (change.x as usize, change.y as usize);
            let ring = ring(labels, cell);
            let own = |index: usize| ring[index % 8] == labels[cell];
            let arcs =
                (0..8).step_by(2).filter(|&side| own(side) && !(own(side + 1) && own(side + 2)));
            let allowed =
                arcs.count() == 1 && ring.iter().step_by(2).any(|&label| label == change.label);
            if allowed {
                labels[cell] = change.label;
            }
            !allowed
        });
        changes.reverse();
    }
}

/// Grows the regions two cells into the mask, since finer grids do not line up with this one.
pub(super) fn spread_into_mask(labels: &mut Plane<u32>) {
    for _ in 0..2 {
        *labels = Plane::from_fn(labels.width, labels.height, |x, y| match labels[(x, y)] {
            MASKED => ring(labels, (x, y)).into_iter().fold(MASKED, u32::min),
            label => label,
        });
    }
}

/// Gives each of `count` components smaller than `least` to a larger neighbour, if it has one.
pub(super) fn absorb_fragments(labels: &mut Plane<u32>, count: usize, least: u32) {
    let areas = areas(labels, count);
    let mut hosts: Vec<_> = (0..count as u32).collect();
    let mut changed = false;
    let mut meet = |a: u32, b: u32| {
        for (guest, host) in [(a as usize, b as usize), (b as usize, a as usize)] {
            let rank = |label: usize| (areas[label], label);
            if guest.max(host) < count
                && areas[guest] < least
                && rank(host) > rank(hosts[guest] as usize)
            {
                (hosts[guest], changed) = (host as u32, true);
            }
        }
    };
    for y in 0..labels.height {
        checkpoint_at(y);
        let [above, row, _] = labels.rows_around(y);
        for_each_difference(row, &row[1..], |x| meet(row[x], row[x + 1]));
        for_each_difference(row, above, |x| meet(row[x], above[x]));
    }
    if changed {
        let mut sets = Sets::new(count);
        for (guest, host) in hosts.into_iter().enumerate() {
            sets.join(guest as u32, host);
        }
        renumber(labels, &sets.numbered().0);
    }
}
