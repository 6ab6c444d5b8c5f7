//! Potts models: a cost for each node's label, and a weight for each edge whose labels differ.

mod diverse;
mod expansion;
mod m_best;

use std::sync::{Arc, OnceLock};

use ddcore_graph::{Graph, NONE};
use ddcore_host::checkpoint_at;

use crate::FactorError;
use crate::error::check_length;
use crate::flow::Network;
pub use diverse::Diversity;

/// Flows and their differences stay finite below this sum of weights.
pub(crate) const MOST_WEIGHT: f64 = 1e307;

/// The energy `sum of costs[node, label] + sum of weights[edge] where the edge's labels differ`.
///
/// The best labeling is found on first use and kept, with its flow, from which all others start.
///
/// ```
/// use ddcore_factor::{Diversity, Potts};
/// use ddcore_graph::Graph;
///
/// let chain = Graph::new(3, vec![[0, 1], [1, 2]]);
/// let model = Potts::new(&chain, &[1.0, 0.1], 2, &[0.0, 5.0, 0.5, 0.0, 0.4, 0.0])?;
/// assert_eq!(model.map(), [0, 0, 1]);
/// assert_eq!(model.div_m_best(2, Diversity::Penalty(0.35), None)[1], [0, 0, 0]);
/// # Ok::<(), ddcore_factor::FactorError>(())
/// ```
#[derive(Clone, Debug)]
pub struct Potts {
    graph: Arc<Graph>,
    weights: Arc<[f64]>,
    labels: usize,
    costs: Vec<f64>,
    /// The flow for earlier costs.
    earlier: Option<Arc<Network>>,
    best: OnceLock<Best>,
}

#[derive(Clone, Debug)]
struct Best {
    labeling: Vec<u32>,
    /// Only for two labels. Label 1 is the source's side.
    network: Option<Arc<Network>>,
}

impl Potts {
    /// `costs` holds `labels` values for each node in turn; an infinite one forbids its label.
    pub fn new(
        graph: &Graph,
        weights: &[f64],
        labels: usize,
        costs: &[f64],
    ) -> Result<Self, FactorError> {
        check_weights(weights)?;
        Self::assemble(graph.clone(), weights.into(), labels, costs.to_vec())
    }

    /// As [`Self::new`], from pairs of nodes. Repeated pairs add up, and loops cost nothing.
    ///
    /// # Panics
    /// If a pair names a node from `nodes` up.
    pub fn from_pairs(
        nodes: usize,
        pairs: &[[u32; 2]],
        weights: &[f64],
        labels: usize,
        costs: Vec<f64>,
    ) -> Result<Self, FactorError> {
        check_length("weights", weights.len(), pairs.len())?;
        check_weights(weights)?;
        let as_given = Graph::new(nodes, pairs.to_vec());
        if is_simple(&as_given) {
            return Self::assemble(as_given, weights.into(), labels, costs);
        }
        drop(as_given);
        let (graph, edge_of_pair) = Graph::from_pairs(nodes, pairs);
        let mut sums = vec![0.0; graph.edge_count()];
        for (&edge, weight) in edge_of_pair.iter().zip(weights) {
            if let Some(sum) = sums.get_mut(edge as usize) {
                *sum += weight;
            }
        }
        Self::assemble(graph, sums.into(), labels, costs)
    }

    fn assemble(
        graph: Graph,
        weights: Arc<[f64]>,
        labels: usize,
        costs: Vec<f64>,
    ) -> Result<Self, FactorError> {
        check_length("weights", weights.len(), graph.edge_count())?;
        check_costs(&costs, graph.node_count(), labels)?;
        let graph = Arc::new(graph);
        Ok(Self { graph, weights, labels, costs, earlier: None, best: OnceLock::new() })
    }

    /// This model with other costs. It starts from our flow and search trees.
    pub fn with_costs(&self, costs: &[f64]) -> Result<Self, FactorError> {
        check_costs(costs, self.graph.node_count(), self.labels)?;
        Ok(Self {
            graph: self.graph.clone(),
            weights: self.weights.clone(),
            labels: self.labels,
            costs: costs.to_vec(),
            earlier: self.best.get().map_or(&self.earlier, |best| &best.network).clone(),
            best: OnceLock::new(),
        })
    }

    /// The graph.
    pub fn graph(&self) -> &Graph {
        &self.graph
    }

    /// The weight of each of the graph's edges.
    pub fn weights(&self) -> &[f64] {
        &self.weights
    }

    /// The number of labels.
    pub fn label_count(&self) -> usize {
        self.labels
    }

    /// The costs of each node in turn.
    pub fn costs(&self) -> &[f64] {
        &self.costs
    }

    /// The labeling of least energy: exactly for two labels, where ties go to label 0. For more,
    /// one that no expansion move improves.
    pub fn map(&self) -> Vec<u32> {
        self.best().labeling.clone()
    }

    /// The energy of a labeling.
    ///
    /// # Panics
    /// Unless each node has one of the model's labels.
    pub fn energy(&self, labeling: &[u32]) -> f64 {
        assert_eq!(labeling.len(), self.graph.node_count(), "a labeling has one label a node");
        let nodes = self.costs.chunks_exact(self.labels).zip(labeling);
        let edges = self.graph.ends().iter().zip(self.weights.iter());
        let is_cut = |[a, b]: [u32; 2]| labeling[a as usize] != labeling[b as usize];
        nodes.map(|(costs, &label)| costs[label as usize]).sum::<f64>()
            + edges.map(|(&ends, &weight)| if is_cut(ends) { weight } else { 0.0 }).sum::<f64>()
    }

    fn best(&self) -> &Best {
        // Solving outside the cell lets no thread wait where it could not be interrupted.
        self.best.get().unwrap_or_else(|| {
            let best = self.solve();
            self.best.get_or_init(|| best)
        })
    }

    fn solve(&self) -> Best {
        if self.labels != 2 {
            return Best { labeling: self.expand(&self.costs), network: None };
        }
        let mut network = if let Some(earlier) = &self.earlier {
            let mut network = Network::clone(earlier);
            network.set_supplies(self.supplies());
            network
        } else {
            Network::new(self.graph.clone(), self.weights.iter().copied(), self.supplies())
        };
        network.solve();
        Best { labeling: network.cut(), network: Some(Arc::new(network)) }
    }

    /// For two labels, what each node saves by taking label 1.
    fn supplies(&self) -> impl Iterator<Item = f64> {
        self.costs.as_chunks().0.iter().map(|[zero, one]| zero - one)
    }

    /// A copy of the best labeling's flow, for a method that needs two labels.
    fn network(&self, method: &'static str) -> Result<Network, FactorError> {
        let network = (self.labels == 2).then(|| self.best().network.as_deref().cloned());
        network.flatten().ok_or(FactorError::NotBinary { method, labels: self.labels })
    }
}

/// Whether no node meets a neighbour twice, as it would by a loop or a repeated edge.
fn is_simple(graph: &Graph) -> bool {
    let mut last_met_by = vec![NONE; graph.node_count()];
    (0..graph.node_count() as u32).all(|node| {
        checkpoint_at(node as usize);
        let mut links = graph.links(node).iter();
        links.all(|link| std::mem::replace(&mut last_met_by[link.node as usize], node) != node)
    })
}

fn check_weights(weights: &[f64]) -> Result<(), FactorError> {
    if let Some(edge) = weights.iter().position(|weight| !(0.0..f64::INFINITY).contains(weight)) {
        return Err(FactorError::Weight { edge, weight: weights[edge] });
    }
    if weights.iter().sum::<f64>() > MOST_WEIGHT { Err(FactorError::TotalWeight) } else { Ok(()) }
}

fn check_costs(costs: &[f64], nodes: usize, labels: usize) -> Result<(), FactorError> {
    if labels == 0 {
        return Err(FactorError::NoLabels);
    }
    check_length("costs", costs.len(), nodes * labels)?;
    if costs.iter().fold(true, |all, cost| all & cost.is_finite()) {
        return Ok(());
    }
    for (node, costs) in costs.chunks_exact(labels).enumerate() {
        if let Some(&cost) = costs.iter().find(|&&cost| cost.is_nan() || cost == f64::NEG_INFINITY)
        {
            return Err(FactorError::Cost { node, cost });
        }
        if costs.iter().all(|cost| cost.is_infinite()) {
            return Err(FactorError::Infeasible { node });
        }
    }
    Ok(())
}
