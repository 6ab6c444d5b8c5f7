//! Belief propagation on a forest whose costs keep changing, where one sweep is exact.

use super::decoding::Decoder;
use super::loopy::Propagation;
use super::model::{Model, Structure};
use super::semiring::MaxSum;

pub struct Forest {
    structure: Structure,
    decoder: Decoder,
}

impl Forest {
    /// Nodes have `sizes` states, at least two. `edges` are pairs of a child and its parent, from
    /// the leaves inwards. A parent has a lower number than its children.
    pub fn new(sizes: Vec<u32>, edges: impl Iterator<Item = [u32; 2]>) -> Self {
        let mut structure = Structure { sizes, ..Structure::default() };
        edges.for_each(|edge| structure.scopes.push(edge));
        Self { decoder: Decoder::new(&structure), structure }
    }

    /// The places in `costs` that the cheapest labeling pays. They are those of each node's states
    /// in turn, and then those of each edge's table.
    pub fn cheapest(&self, costs: impl Iterator<Item = f64>) -> Vec<usize> {
        let model = Model::<MaxSum>::of_logs(&self.structure, costs.map(|cost| -cost));
        let mut propagation = Propagation::new(&model);
        propagation.sweep(0.0, 0.0).expect("logs are never out of range");
        model.places(&self.decoder.decode(&propagation)).collect()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn one_sweep_finds_the_cheapest_labeling_of_two_trees() {
        let edges = [[5, 4], [3, 1], [2, 1], [1, 0]];
        let forest = Forest::new(vec![2; 6], edges.into_iter());
        for seed in 1..50 {
            let costs = Vec::from_iter((0..28).map(|at| f64::from(seed * at * at).sin().round()));
            let energy = |labeling: usize| {
                let state = |node: u32| labeling >> node & 1;
                let own = (0..6).map(|node| costs[2 * node as usize + state(node)]);
                let tables = costs[12..].chunks(4).zip(edges);
                own.chain(tables.map(|(table, [a, b])| table[2 * state(a) + state(b)])).sum()
            };
            let paid = forest.cheapest(costs.iter().copied()).into_iter().map(|at| costs[at]);
            assert_eq!(paid.sum::<f64>(), crate::extremes::least((0..64).map(energy)));
        }
    }
}
