//! What speaks for a label at each atom. A clue is a column of numbers, one an atom.

use std::cmp::Reverse;
use std::collections::BinaryHeap;
use std::f32::consts::LN_2;

use ddcore_graph::Link;
use ddcore_host::checkpoint_at;
use ddcore_image::math::{larger, log2, smaller};
use ddcore_network::Perceptron;
use multiversion::multiversion;

use super::seeds::Seeds;
use crate::Atoms;
use crate::pools::{POOLS, Pools};

pub(super) type Clues = Vec<Vec<f32>>;

/// The seeds from which straight distances are taken, at most.
const MOST_SEEDS: usize = 96;
/// The length of a path that does not exist.
const FAR: f32 = 50.0;

/// All that can be worked out before the user draws.
pub(super) struct Ground {
    pools: Pools,
    /// The atoms' columns and rows, from the middle, in units of the image's mean side.
    places: [Vec<f32>; 2],
    total_area: f32,
    /// The length of each edge of the graph, by the edge cue and by the embedding.
    metrics: [Vec<f32>; 2],
    /// Each atom's neighbours and their weights in one step of diffusion, padded with zeros.
    steps: Vec<[(u32, f32); 6]>,
    /// The clues that hold for any label. The first is how much an atom looks like an object.
    pub common: Clues,
}

impl Ground {
    pub fn new(atoms: &Atoms, objectness: Option<&Perceptron>) -> Self {
        let (width, height) = atoms.labels().size();
        let (sides, unit) = ([width as f32, height as f32], ((width * height) as f32).sqrt());
        let places = [0, 1].map(|axis| {
            Vec::from_iter(atoms.centres.iter().map(|at| (at[axis] - 0.5 * sides[axis]) / unit))
        });
        let edge = |index: usize| {
            (atoms.boundaries()[index].strength / atoms.boundaries()[index].length) as f32
        };
        let ends = || atoms.graph().ends().iter().map(|ends| ends.map(|end| end as usize));
        let step =
            |[a, b]: [usize; 2]| (places[0][a] - places[0][b]).hypot(places[1][a] - places[1][b]);
        let apart = |[a, b]: [usize; 2]| atoms.embedding.distance(a, b);
        let metrics = [
            ends()
                .enumerate()
                .map(|(index, ends)| edge(index).powi(2) + 0.05 * step(ends))
                .collect(),
            ends().map(|ends| apart(ends) + 0.05 * step(ends)).collect(),
        ];
        let steps = (0..atoms.count() as u32).map(|atom| {
            let weight = |index: usize| {
                atoms.boundaries()[index].length as f32 / (0.002 + edge(index).powi(2))
            };
            let links = atoms.graph().links(atom).iter();
            let mut links: Vec<_> = links.map(|link| (link.node, weight(link.edge as _))).collect();
            links.sort_by(|a, b| b.1.total_cmp(&a.1));
            links.resize(6, (atom, 1e-9));
            let total: f32 = links.iter().map(|link| link.1).sum();
            std::array::from_fn(|index| (links[index].0, links[index].1 / total))
        });

        let pools = Pools::new(atoms);
        let total_area: f32 = atoms.areas.iter().sum();
        let objectness =
            objectness.map_or(vec![0.0; atoms.count()], |model| model.apply(&atoms.inner.data));
        let inset =
            |axis: usize| places[axis].iter().map(move |at| 0.5 * sides[axis] / unit - at.abs());
        let mut common = vec![objectness, places[1].clone()];
        common.push(inset(0).zip(inset(1)).map(|(across, down)| across.min(down)).collect());
        common.push(logs(atoms.areas.iter().map(|area| area * 1e3 / total_area).collect(), 0.01));
        // What is like the image's frame, or joined to it, is seldom the object.
        let framed = Vec::from_iter(atoms.frame_contacts.iter().map(|length| length * unit / 32.0));
        common.extend(pools.shares(&framed).map(|shares| logs(shares, 0.01)));
        Self { steps: steps.collect(), pools, places, total_area, metrics, common }
    }

    /// The clues from a label's seeds.
    pub fn of_seeds(&self, atoms: &Atoms, all: &Seeds, label: usize) -> Clues {
        let (seeds, in_box) = (&all.atoms[label], all.in_box.as_deref().filter(|_| label == 0));
        let mut shares = vec![0.0; atoms.count()];
        seeds.iter().for_each(|&seed| shares[seed as usize] = 1.0);
        // The middle of a box is likely to be on the object.
        for (share, reach) in shares.iter_mut().zip(in_box.unwrap_or_default()) {
            *share = larger(*share, 0.5 * larger(1.0 - reach, 0.0).powi(2));
        }
        let mut clues = self.spread(atoms, &shares);
        let nearness = |distances: Vec<f32>| logs(distances, 0.01).iter().map(|log| -log).collect();
        clues
            .extend(self.metrics.iter().map(|lengths| nearness(paths(atoms, lengths, all, label))));
        clues.push(nearness(straight_distances(&self.places, seeds)));
        clues.push(in_box.map_or(vec![-1.0; atoms.count()], |reaches| {
            reaches.iter().map(|reach| larger(1.0 - reach, -0.5)).collect()
        }));
        clues
    }

    /// The clues from a label's probabilities in the round before.
    pub fn of_probabilities(&self, atoms: &Atoms, probabilities: &[f32]) -> Clues {
        let mut clues = self.spread(atoms, probabilities);
        let mut diffused = probabilities.to_vec();
        for steps in [0, 1, 4] {
            for _ in 0..steps {
                let mean = |links: &[(u32, f32); 6]| {
                    links
                        .iter()
                        .map(|&(atom, weight)| weight * diffused[atom as usize])
                        .sum::<f32>()
                };
                diffused = self.steps.iter().map(mean).collect();
            }
            clues.push(logs(diffused.clone(), 0.01));
        }
        clues
    }

    /// How like a label each atom is, and what the label is like, given its share of each atom.
    fn spread(&self, atoms: &Atoms, shares: &[f32]) -> Clues {
        let masses =
            Vec::from_iter(shares.iter().zip(&atoms.areas).map(|(share, area)| share * area));
        let mut clues = Vec::with_capacity(POOLS + 8);
        clues.extend(self.pools.shares(&masses).map(|shares| logs(shares, 0.002)));

        let mass = weighted_sum(shares, &atoms.areas) + 1e-3;
        let mean = |values: &[f32]| weighted_sum(&masses, values) / mass;
        let [across, down] = self.places.each_ref().map(|places| {
            let middle = mean(places);
            Vec::from_iter(places.iter().map(|at| at - middle))
        });
        let product =
            |a: &[f32], b: &[f32]| mean(&Vec::from_iter(a.iter().zip(b).map(|(a, b)| a * b)));
        let (wide, tall) = (product(&across, &across) + 1e-3, product(&down, &down) + 1e-3);
        let slant = product(&across, &down);
        let determinant = larger(wide * tall - slant * slant, 1e-6);
        let mahalanobis = |(x, y): (&f32, &f32)| {
            larger((tall * x * x - 2.0 * slant * x * y + wide * y * y) / determinant, 0.0)
        };
        let distances = logs(across.iter().zip(&down).map(mahalanobis).collect(), 0.5);
        clues.push(distances.iter().map(|log| -log).collect());

        let whole = [
            LN_2 * log2(mass / self.total_area + 1e-4),
            LN_2 * log2(wide + tall),
            mean(&self.common[0]),
            mean(&self.common[2]),
        ];
        clues.extend(whole.map(|value| vec![value; atoms.count()]));
        clues
    }
}

#[multiversion(targets = "simd")]
fn logs(mut values: Vec<f32>, floor: f32) -> Vec<f32> {
    values.iter_mut().for_each(|value| *value = LN_2 * log2(*value + floor));
    values
}

#[multiversion(targets = "simd")]
fn weighted_sum(weights: &[f32], values: &[f32]) -> f32 {
    let mut lanes = [0.0; 16];
    for (weights, values) in weights.chunks(16).zip(values.chunks(16)) {
        for ((lane, weight), value) in lanes.iter_mut().zip(weights).zip(values) {
            *lane += weight * value;
        }
    }
    lanes.iter().sum()
}

#[multiversion(targets = "simd")]
fn straight_distances(places: &[Vec<f32>; 2], seeds: &[u32]) -> Vec<f32> {
    let mut squares = vec![4.0; places[0].len()];
    for &seed in seeds.iter().step_by(seeds.len().div_ceil(MOST_SEEDS).max(1)) {
        let (column, row) = (places[0][seed as usize], places[1][seed as usize]);
        for ((square, x), y) in squares.iter_mut().zip(&places[0]).zip(&places[1]) {
            *square = smaller(*square, (x - column).powi(2) + (y - row).powi(2));
        }
    }
    seeds.iter().for_each(|&seed| squares[seed as usize] = 0.0);
    squares.iter().map(|square| square.sqrt()).collect()
}

/// The length of the shortest path from a label's seeds to each atom. None crosses a rival's stroke.
fn paths(atoms: &Atoms, lengths: &[f32], seeds: &Seeds, label: usize) -> Vec<f32> {
    let (mut distances, mut queue) = (vec![FAR; atoms.count()], BinaryHeap::new());
    let own = &seeds.atoms[label];
    own.iter().for_each(|&seed| distances[seed as usize] = 0.0);
    let follow = |distances: &mut [f32], queue: &mut BinaryHeap<_>, from: f32, link: &Link| {
        let (distance, atom) = (from + lengths[link.edge as usize], link.node as usize);
        if distance < distances[atom] {
            distances[atom] = distance;
            if seeds.claims[atom] == 0 {
                queue.push(Reverse(u64::from(distance.to_bits()) << 32 | atom as u64));
            }
        }
    };
    let sole = own.iter().filter(|&&seed| seeds.claims[seed as usize] == 1);
    let exits = seeds.exits.iter().filter(|exit| usize::from(exit.1) == label).map(|exit| &exit.0);
    for link in sole.flat_map(|&seed| atoms.graph().links(seed)).chain(exits) {
        follow(&mut distances, &mut queue, 0.0, link);
    }
    while let Some(Reverse(entry)) = queue.pop() {
        let (distance, atom) = (f32::from_bits((entry >> 32) as u32), entry as u32);
        if distance == distances[atom as usize] {
            checkpoint_at(atom as usize);
            for link in atoms.graph().links(atom) {
                follow(&mut distances, &mut queue, distance, link);
            }
        }
    }
    distances
}
