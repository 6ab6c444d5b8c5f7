//! A chain's state, kept up to date edit by edit.

use ddcore_graph::{Graph, Partition};

use crate::models::Model;
use crate::posterior::{Posterior, Solution};
use crate::statistics::Statistics;

/// A region, or a vacant slot if it has no nodes.
#[derive(Clone, Default)]
pub(crate) struct Region {
    pub statistics: Statistics,
    pub model: Model,
    pub energy: f64,
    pub node_count: usize,
}

/// The labels are slots of `regions` and mean nothing: no move looks at their values or their number.
#[derive(Clone)]
pub(crate) struct State {
    pub labels: Vec<u32>,
    pub regions: Vec<Region>,
    pub energy: f64,
    vacant: Vec<u32>,
}

/// The energy of a state, and of each of its slots.
pub(crate) struct Prices {
    pub total: f64,
    regions: Vec<f64>,
}

impl State {
    pub fn new(posterior: &Posterior, solution: &Solution) -> Self {
        let partition = &solution.partition;
        let region = |(statistics, model): (_, &Model)| Region {
            statistics,
            model: model.clone(),
            ..Region::default()
        };
        let mut regions: Vec<_> =
            posterior.regions(partition).into_iter().zip(&solution.models).map(region).collect();
        partition.labels().iter().for_each(|&label| regions[label as usize].node_count += 1);
        let mut state =
            Self { labels: partition.labels().to_vec(), regions, energy: 0.0, vacant: Vec::new() };
        state.reprice(state.priced(posterior));
        state
    }

    /// The state's energies under a posterior.
    pub fn priced(&self, posterior: &Posterior) -> Prices {
        let price = |region: &Region| match region.node_count {
            0 => 0.0,
            _ => posterior.energy.of_region(&region.statistics, &region.model),
        };
        let regions: Vec<_> = self.regions.iter().map(price).collect();
        Prices {
            total: regions.iter().sum::<f64>() + posterior.boundary_energy(&self.labels),
            regions,
        }
    }

    pub fn reprice(&mut self, prices: Prices) {
        self.regions
            .iter_mut()
            .zip(prices.regions)
            .for_each(|(region, energy)| region.energy = energy);
        self.energy = prices.total;
    }

    pub fn solution(&self, graph: &Graph) -> Solution {
        let partition = Partition::from_labels(graph, &self.labels);
        let models =
            partition.first_nodes().into_iter().map(|node| self.region_of(node).model.clone());
        Solution { models: models.collect(), partition, energy: self.energy }
    }

    #[inline]
    pub fn label(&self, node: u32) -> u32 {
        self.labels[node as usize]
    }

    pub fn region_of(&self, node: u32) -> &Region {
        &self.regions[self.label(node) as usize]
    }

    pub fn vacant_slot(&mut self) -> u32 {
        self.vacant.pop().unwrap_or_else(|| {
            self.regions.push(Region::default());
            self.regions.len() as u32 - 1
        })
    }

    pub fn replace(&mut self, slot: u32, region: &Region) {
        self.regions[slot as usize].clone_from(region);
        if region.node_count == 0 {
            self.vacant.push(slot);
        }
    }
}

/// A set of small numbers, in the order of insertion, that empties in constant time.
#[derive(Clone)]
pub(crate) struct NodeSet {
    nodes: Vec<u32>,
    stamps: Vec<u64>,
    stamp: u64,
}

impl NodeSet {
    pub fn new(capacity: usize) -> Self {
        Self { nodes: Vec::new(), stamps: vec![0; capacity], stamp: 1 }
    }

    #[inline]
    pub fn clear(&mut self) {
        self.nodes.clear();
        self.stamp += 1;
    }

    #[inline]
    pub fn contains(&self, node: u32) -> bool {
        self.stamps[node as usize] == self.stamp
    }

    /// Says whether the node is new.
    #[inline]
    pub fn insert(&mut self, node: u32) -> bool {
        let new = !self.contains(node);
        if new {
            self.stamps[node as usize] = self.stamp;
            self.nodes.push(node);
        }
        new
    }

    #[inline]
    pub fn nodes(&self) -> &[u32] {
        &self.nodes
    }
}
