//! The graph of the variables that share a factor.

use ddcore_graph::Graph;
use ddcore_host::checkpoint_at;

use crate::inference::model::Structure;

/// The time to store an entry of a message and read it back, in that to form one of a clique.
const STORING: f64 = 4.0;

pub struct Interactions {
    pub sizes: Vec<f64>,
    graph: Graph,
}

impl Interactions {
    pub fn new(structure: &Structure) -> Self {
        let (mut ends, mut later) = (Vec::new(), Vec::new());
        for (factors, variable) in structure.incidence().iter().zip(0..) {
            checkpoint_at(variable as usize);
            let all = factors.iter().flat_map(|&factor| &structure.scopes[factor as usize]);
            later.extend(all.filter(|&&other| other > variable));
            later.sort_unstable();
            later.dedup();
            ends.extend(later.drain(..).map(|other| [variable, other]));
        }
        let sizes = Vec::from_iter(structure.sizes.iter().map(|&size| f64::from(size)));
        Self { graph: Graph::new(sizes.len(), ends), sizes }
    }

    /// In rising order.
    pub fn neighbours(&self, variable: u32) -> impl ExactSizeIterator<Item = u32> {
        self.graph.links(variable).iter().map(|link| link.node)
    }

    pub fn edge_count(&self) -> usize {
        self.graph.edge_count()
    }

    /// Whether some variables each have over `most` joint states among the others. Then the first
    /// of them to be eliminated has a larger separator than that, whatever the order.
    pub fn has_dense_core(&self, most: f64) -> bool {
        let bits = Vec::from_iter(self.sizes.iter().map(|size| size.log2()));
        let (variables, most) = (0..bits.len() as u32, most.log2() + 1e-6);
        let sum = |variable| self.neighbours(variable).map(|other| bits[other as usize]).sum();
        let mut around: Vec<f64> = variables.clone().map(sum).collect();
        let mut peeled = Vec::from_iter(variables.filter(|&v| around[v as usize] <= most));
        for next in 0.. {
            checkpoint_at(next);
            let Some(&variable) = peeled.get(next) else { break };
            for other in self.neighbours(variable) {
                let left = &mut around[other as usize];
                let before = std::mem::replace(left, *left - bits[variable as usize]);
                peeled.extend((*left <= most && most < before).then_some(other));
            }
        }
        peeled.len() < bits.len()
    }

    /// The time that a variable's clique takes, in entries, given the size of its separator.
    pub fn work(&self, variable: u32, separator: f64) -> f64 {
        separator * (self.sizes[variable as usize] + STORING)
    }

    /// Appends what can be reached from `root` and is not yet seen, breadth first.
    fn spread(&self, root: u32, seen: &mut [bool], order: &mut Vec<u32>, most: usize) {
        let mut next = order.len();
        order.extend((!std::mem::replace(&mut seen[root as usize], true)).then_some(root));
        while next < order.len() && order.len() < most {
            let near = self.neighbours(order[next]);
            order.extend(near.filter(|&other| !std::mem::replace(&mut seen[other as usize], true)));
            next += 1;
        }
    }

    /// A front that crosses each component from a far end: on a grid, by its diagonals.
    pub fn sweep(&self) -> Vec<u32> {
        let (mut order, mut seen) = (Vec::new(), vec![false; self.sizes.len()]);
        for root in 0..seen.len() as u32 {
            let start = order.len();
            self.spread(root, &mut seen, &mut order, usize::MAX);
            if let Some(&far) = order[start..].last() {
                order.drain(start..).for_each(|variable| seen[variable as usize] = false);
                self.spread(far, &mut seen, &mut order, usize::MAX);
            }
        }
        order.reverse();
        order
    }

    /// A ball around the middle variable. No part of a graph is harder than the whole.
    pub fn sample(&self, size: usize) -> Self {
        let (mut ball, mut seen) = (Vec::new(), vec![false; self.sizes.len()]);
        self.spread(self.sweep()[seen.len() / 2], &mut seen, &mut ball, size);
        ball.sort_unstable();
        let place = |variable| Some(ball.binary_search(&variable).ok()? as u32);
        let ends = self.graph.ends().iter().filter_map(|&[a, b]| Some([place(a)?, place(b)?]));
        Self {
            sizes: ball.iter().map(|&variable| self.sizes[variable as usize]).collect(),
            graph: Graph::new(ball.len(), ends.collect()),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_clique_is_a_dense_core_and_a_hub_is_none() {
        let mut structure = Structure { sizes: vec![3; 50], ..Structure::default() };
        (1..50).for_each(|leaf| structure.scopes.push([0, leaf]));
        assert!(!Interactions::new(&structure).has_dense_core(3.0));
        structure.scopes.push(1..6);
        let graph = Interactions::new(&structure);
        assert!(graph.has_dense_core(242.0) && !graph.has_dense_core(243.0));
    }
}
