//! What follows from min-marginals, for two labels: the exact M best labelings, and the baseline
//! that flips the least certain nodes.

use std::cmp::Reverse;
use std::collections::BinaryHeap;

use ddcore_host::{checkpoint, checkpoint_at};

use super::Potts;
use crate::FactorError;
use crate::flow::Network;

/// The labelings that agree on some nodes with one already listed, which is the best of them.
struct Cell {
    fixed: Vec<u32>,
    energy_above_map: f64,
}

impl Potts {
    /// For each node, how far the least energy rises when it may not keep its label of the MAP
    /// (Kohli and Torr, CVIU 2008).
    pub fn margins(&self) -> Result<Vec<f64>, FactorError> {
        self.margins_for("min_marginals")
    }

    fn margins_for(&self, method: &'static str) -> Result<Vec<f64>, FactorError> {
        let mut network = self.network(method)?;
        let margin = |(node, &label): (usize, &u32)| {
            checkpoint_at(node);
            network.cost_of_forcing(node as u32, label == 0, f64::INFINITY)
        };
        Ok(self.best().labeling.iter().enumerate().map(margin).collect())
    }

    /// For each count, the MAP with so many nodes flipped, those of least margin first.
    /// No node takes a forbidden label.
    pub fn flip_least_certain(&self, counts: &[usize]) -> Result<Vec<Vec<u32>>, FactorError> {
        let margins = self.margins_for("flip_least_certain")?;
        let mut order: Vec<_> = (0..margins.len()).filter(|&n| margins[n].is_finite()).collect();
        order.sort_by(|&a, &b| margins[a].total_cmp(&margins[b]));
        let flipped = |&count: &usize| {
            checkpoint();
            let mut labeling = self.map();
            order.iter().take(count).for_each(|&node| labeling[node] ^= 1);
            labeling
        };
        Ok(counts.iter().map(flipped).collect())
    }

    /// The `m` labelings of least energy, in order; fewer if fewer have a finite energy.
    ///
    /// Each one splits a cell of a partition of all labelings in two (Yanover and Weiss, NIPS 2003).
    pub fn m_best(&self, m: usize) -> Result<Vec<Vec<u32>>, FactorError> {
        let mut network = self.network("m_best")?;
        let mut found = vec![self.map()];
        let mut cells = vec![Cell { fixed: Vec::new(), energy_above_map: 0.0 }];
        // For each cell: how far above the MAP its second best lies, and a node at which it differs.
        // Numbers that are not negative sort like their bits.
        let (mut changed, mut offers) = (vec![0], BinaryHeap::new());
        while found.len() < m {
            for &index in &changed {
                let cell = &cells[index];
                self.confine(&mut network, &cell.fixed, &found[index]);
                if let Some((rise, node)) = cheapest_change(&mut network, &found[index]) {
                    offers.push(Reverse(((cell.energy_above_map + rise).to_bits(), index, node)));
                }
            }
            let Some(Reverse((bits, index, node))) = offers.pop() else { break };
            cells[index].fixed.push(node);
            let (fixed, mut labels) = (cells[index].fixed.clone(), found[index].clone());
            labels[node as usize] ^= 1;
            self.confine(&mut network, &fixed, &labels);
            changed = vec![found.len(), index];
            found.push(network.cut());
            cells.push(Cell { fixed, energy_above_map: f64::from_bits(bits) });
        }
        found.truncate(m);
        Ok(found)
    }

    /// Solves with the `fixed` nodes held to these labels.
    fn confine(&self, network: &mut Network, fixed: &[u32], labels: &[u32]) {
        checkpoint();
        let mut supplies: Vec<f64> = self.supplies().collect();
        for node in fixed.iter().map(|&node| node as usize) {
            supplies[node] = if labels[node] == 1 { f64::INFINITY } else { f64::NEG_INFINITY };
        }
        network.set_supplies(supplies.into_iter());
        network.solve();
    }
}

/// The node that an optimal labeling can change for the least rise in energy, with that rise.
fn cheapest_change(network: &mut Network, labeling: &[u32]) -> Option<(f64, u32)> {
    let (mut least, mut cheapest) = (f64::INFINITY, None);
    for (node, &label) in (0..).zip(labeling) {
        checkpoint_at(node as usize);
        let rise = network.cost_of_forcing(node, label == 0, least);
        if rise < least {
            (least, cheapest) = (rise, Some((rise, node)));
        }
    }
    cheapest
}
