//! Alpha-expansion (Boykov, Veksler and Zabih, TPAMI 2001): one cut finds the best set of nodes to
//! switch to a label, and the labels take turns until none gains.

use ddcore_host::checkpoint;

use super::Potts;
use crate::extremes::cheapest;
use crate::flow::Network;

/// A gain below this share of the terms that changed may be rounding, and could lead in a circle.
const LEAST_GAIN: f64 = 1e-13;

impl Potts {
    /// A labeling that no expansion improves under these costs, from each node's cheapest label.
    pub(super) fn expand(&self, costs: &[f64]) -> Vec<u32> {
        let cheapest = |costs: &[f64]| cheapest(costs.iter().copied()).0 as u32;
        let mut labeling: Vec<u32> = costs.chunks_exact(self.labels).map(cheapest).collect();
        let mut settled = 0;
        for label in (0..self.labels as u32).cycle() {
            checkpoint();
            let moved = self.best_expansion(costs, &labeling, label);
            if self.improves(costs, &labeling, &moved) {
                (labeling, settled) = (moved, 0);
            }
            settled += 1;
            if settled == self.labels {
                break;
            }
        }
        labeling
    }

    fn best_expansion(&self, costs: &[f64], labeling: &[u32], label: u32) -> Vec<u32> {
        let nodes = costs.chunks_exact(self.labels).zip(labeling);
        let mut savings: Vec<f64> =
            nodes.map(|(costs, &own)| costs[own as usize] - costs[label as usize]).collect();
        let capacity = |(&[a, b], &weight): (&[u32; 2], &f64)| {
            let [a, b] = [a as usize, b as usize];
            match (labeling[a] == label, labeling[b] == label) {
                (true, true) => 0.0,
                (true, false) | (false, true) => {
                    savings[if labeling[a] == label { b } else { a }] += weight;
                    0.0
                }
                _ if labeling[a] == labeling[b] => weight,
                // The edge stays cut unless both ends switch.
                _ => {
                    savings[a] += weight / 2.0;
                    savings[b] += weight / 2.0;
                    weight / 2.0
                }
            }
        };
        let capacities: Vec<f64> =
            self.graph.ends().iter().zip(self.weights.iter()).map(capacity).collect();
        let mut network =
            Network::new(self.graph.clone(), capacities.into_iter(), savings.into_iter());
        network.solve();
        let switches = network.cut().into_iter().zip(labeling);
        switches.map(|(switch, &own)| if switch == 1 { label } else { own }).collect()
    }

    /// Sums only the terms that change, so that a huge cost elsewhere hides no gain.
    fn improves(&self, costs: &[f64], old: &[u32], new: &[u32]) -> bool {
        let (mut gain, mut size) = (0.0, 0.0);
        let mut add = |term: f64| {
            gain += term;
            size += term.abs();
        };
        for node in (0..old.len()).filter(|&node| old[node] != new[node]) {
            let costs = &costs[node * self.labels..];
            add(costs[old[node] as usize] - costs[new[node] as usize]);
            for link in self.graph.links(node as u32) {
                let other = link.node as usize;
                if old[other] == new[other] || node < other {
                    let healed =
                        i8::from(old[node] != old[other]) - i8::from(new[node] != new[other]);
                    add(f64::from(healed) * self.weights[link.edge as usize]);
                }
            }
        }
        gain > LEAST_GAIN * size
    }
}
