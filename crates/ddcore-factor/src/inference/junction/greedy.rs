//! Min-fill elimination, with noise for restarts.

use std::cmp::Reverse;
use std::collections::BinaryHeap;

use ddcore_host::checkpoint_at;
use rand::RngExt;
use rand_xoshiro::Xoshiro256PlusPlus;

use super::interactions::Interactions;
use super::order::Limits;

/// Eliminates next the variable that adds the fewest edges, weighted by their ends' sizes.
///
/// Each variable's fill is kept up to date edge by edge, and never counted afresh.
pub struct Greedy<'a> {
    graph: &'a Interactions,
    /// Ascending. Eliminated variables stay in long lists until they are half of them.
    neighbours: Vec<Vec<u32>>,
    degrees: Vec<u32>,
    gone: Vec<bool>,
    weights: Vec<i64>,
    /// The summed weights of each variable's neighbours.
    around: Vec<i64>,
    /// Over the pairs of its neighbours that are not joined, the summed products of their weights.
    fill: Vec<i64>,
    /// A factor on each variable's cost, and a number to break ties, that make restarts differ.
    noise: Vec<(f32, u32)>,
    /// Whether fill counts for less at a variable with many neighbours.
    per_neighbour: bool,
    /// A count of its work.
    pub steps: usize,
}

impl<'a> Greedy<'a> {
    pub fn new(graph: &'a Interactions, restart: usize, rng: &mut Xoshiro256PlusPlus) -> Self {
        let count = graph.sizes.len();
        let spread = [0.0, 0.0, 0.3, 0.3, 1.0, 1.0][restart % 6];
        let weights: Vec<_> =
            graph.sizes.iter().map(|size| (2.0 * size.log2()).round() as i64).collect();
        let mut greedy = Self {
            graph,
            neighbours: (0..count as u32).map(|v| graph.neighbours(v).collect()).collect(),
            degrees: (0..count as u32).map(|v| graph.neighbours(v).len() as u32).collect(),
            gone: vec![false; count],
            around: vec![0; count],
            fill: vec![0; count],
            noise: (0..count as u32)
                .map(|v| {
                    (
                        1.0 + spread * rng.random::<f32>(),
                        if restart == 0 { v } else { rng.random() },
                    )
                })
                .collect(),
            weights,
            per_neighbour: restart % 2 == 1,
            steps: 30 * count,
        };
        let mut common = Vec::new();
        for variable in 0..count {
            checkpoint_at(variable);
            for other in graph.neighbours(variable as u32) {
                greedy.fill[variable] += greedy.around[variable] * greedy.weights[other as usize];
                greedy.around[variable] += greedy.weights[other as usize];
                if (other as usize) < variable {
                    greedy.common(variable, other as usize, &mut common);
                    let joined = greedy.weights[variable] * greedy.weights[other as usize];
                    common.iter().for_each(|&third| greedy.fill[third as usize] -= joined);
                }
            }
        }
        greedy
    }

    /// Lists the neighbours that two variables share.
    fn common(&mut self, a: usize, b: usize, common: &mut Vec<u32>) {
        let (a, b) = (&self.neighbours[a], &self.neighbours[b]);
        let (short, long) = if a.len() < b.len() { (a, b) } else { (b, a) };
        common.clear();
        common.extend(
            short.iter().filter(|&v| !self.gone[*v as usize] && long.binary_search(v).is_ok()),
        );
        self.steps += 2 * short.len();
    }

    fn key(&self, variable: usize) -> u64 {
        let (factor, tie) = self.noise[variable];
        let share = if self.per_neighbour { self.around[variable].max(1) as f32 } else { 1.0 };
        // Floats that are not negative sort like their bits.
        u64::from((self.fill[variable] as f32 * factor / share).to_bits()) << 32 | u64::from(tie)
    }

    /// Eliminates `first`, then greedily, until no variable is left or the next would pass a limit.
    pub fn run(&mut self, first: &[u32], limits: Limits) -> Vec<u32> {
        let count = self.gone.len();
        let (mut keys, mut heap) = (vec![0; count], BinaryHeap::new());
        let (mut order, mut work) = (Vec::with_capacity(count), 0.0);
        let (mut touched, mut common) = (Vec::new(), Vec::new());
        while order.len() < count {
            if order.len() == first.len() {
                touched.extend(0..count as u32);
            }
            for other in
                touched.drain(..).filter(|&v| order.len() >= first.len() && !self.gone[v as usize])
            {
                let key = self.key(other as usize);
                if std::mem::replace(&mut keys[other as usize], key) != key
                    || order.len() == first.len()
                {
                    heap.push(Reverse((key, other)));
                    self.steps += 20;
                }
            }
            let is_current = |&Reverse((key, v)): &Reverse<(u64, u32)>| {
                !self.gone[v as usize] && key == keys[v as usize]
            };
            let cheapest = || Some(std::iter::from_fn(|| heap.pop()).find(is_current)?.0.1);
            let variable = first.get(order.len()).copied().or_else(cheapest).expect("one is left");
            checkpoint_at(order.len());
            let mut near = self.neighbours[variable as usize].clone();
            near.retain(|&other| !self.gone[other as usize]);
            let size: f64 = near.iter().map(|&other| self.graph.sizes[other as usize]).product();
            work += self.graph.work(variable, size);
            if size > limits.separator || work > limits.work {
                break;
            }
            for (at, &a) in near.iter().enumerate() {
                for &b in &near[..at] {
                    if self.fill[variable as usize] > 0
                        && self.neighbours[a as usize].binary_search(&b).is_err()
                    {
                        self.join(a as usize, b as usize, &mut common);
                        touched.extend_from_slice(&common);
                    }
                }
            }
            self.remove(variable as usize, &near);
            order.push(variable);
            self.steps += near.len() * (near.len() + 10);
            touched.extend(near);
        }
        order
    }

    fn join(&mut self, a: usize, b: usize, common: &mut Vec<u32>) {
        self.common(a, b, common);
        let mut shared = 0;
        for &third in &*common {
            self.fill[third as usize] -= self.weights[a] * self.weights[b];
            shared += self.weights[third as usize];
        }
        for (end, other) in [(a, b), (b, a)] {
            self.fill[end] += self.weights[other] * (self.around[end] - shared);
            self.around[end] += self.weights[other];
            self.degrees[end] += 1;
            let at = self.neighbours[end].partition_point(|&v| (v as usize) < other);
            self.neighbours[end].insert(at, other as u32);
        }
    }

    /// Takes out a variable whose neighbours are all joined.
    fn remove(&mut self, variable: usize, near: &[u32]) {
        self.gone[variable] = true;
        self.neighbours[variable] = Vec::new();
        for other in near.iter().map(|&other| other as usize) {
            self.around[other] -= self.weights[variable];
            let strangers = self.around[other] - (self.around[variable] - self.weights[other]);
            self.fill[other] -= self.weights[variable] * strangers;
            self.degrees[other] -= 1;
            let length = self.neighbours[other].len();
            if length < 64 || length > 2 * self.degrees[other] as usize {
                self.neighbours[other].retain(|&v| !self.gone[v as usize]);
            }
        }
    }
}
