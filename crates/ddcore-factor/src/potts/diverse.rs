//! Labelings of low energy that differ in Hamming distance: one after another (DivMBest; Batra et
//! al., ECCV 2012), or all at once (Kirillov et al., NIPS 2016).

use ddcore_host::checkpoint;

use super::Potts;
use crate::FactorError;
use crate::flow::Network;

/// The most labelings tried between a penalty that is too small and one that suffices.
const MOST_REFINEMENTS: usize = 24;

/// How far apart labelings are pushed. Both count each node by its weight, which by default is 1.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Diversity {
    /// What a node pays for each earlier labeling whose label it repeats.
    Penalty(f64),
    /// The Hamming distance wanted to every earlier labeling. Each labeling gets its own penalty,
    /// just large enough; where none is, the farthest labeling met is taken.
    Distance(f64),
}

impl Potts {
    /// The MAP, then `m - 1` labelings that each minimise the energy plus a penalty on the labels
    /// that earlier ones used. Under a small penalty, labelings repeat.
    ///
    /// # Panics
    /// Unless the diversity and one weight for each node are finite and not negative.
    pub fn div_m_best(
        &self,
        m: usize,
        diversity: Diversity,
        node_weights: Option<&[f64]>,
    ) -> Vec<Vec<u32>> {
        let (Diversity::Penalty(amount) | Diversity::Distance(amount)) = diversity;
        let node_weights = self.checked_node_weights(amount, node_weights);
        if m <= 1 {
            return vec![self.map(); m];
        }
        let mut list = List {
            model: self,
            network: self.network("div_m_best").ok(),
            node_weights,
            used: vec![0.0; self.costs.len()],
            found: Vec::new(),
        };
        list.push(self.map());
        while list.found.len() < m {
            let next = match diversity {
                Diversity::Penalty(penalty) => list.next(penalty),
                Diversity::Distance(distance) => list.next_at(distance),
            };
            list.push(next);
        }
        list.found
    }

    /// For two labels, the `m` labelings that minimise the sum of their energies less `penalty`
    /// times the sum of their pairwise distances, exactly. They are nested, label 1 growing, and
    /// for odd `m` the middle one is the MAP.
    ///
    /// # Panics
    /// As [`Self::div_m_best`].
    pub fn joint_m_best(
        &self,
        m: usize,
        penalty: f64,
        node_weights: Option<&[f64]>,
    ) -> Result<Vec<Vec<u32>>, FactorError> {
        let node_weights = self.checked_node_weights(penalty, node_weights);
        let mut network = self.network("joint_m_best")?;
        let solve = |rank: usize| {
            checkpoint();
            // Label 1 sets a node apart from the labelings before, and joins it to those after.
            let bonus = (2 * rank + 1) as f64 - m as f64;
            let nodes = self.supplies().zip(&node_weights);
            network.set_supplies(nodes.map(|(own, weight)| own + product(penalty, bonus * weight)));
            network.solve();
            network.cut()
        };
        Ok((0..m).map(solve).collect())
    }

    fn checked_node_weights(&self, diversity: f64, given: Option<&[f64]>) -> Vec<f64> {
        let (nodes, valid) = (self.graph.node_count(), 0.0..f64::INFINITY);
        assert!(valid.contains(&diversity), "diversity must be finite and not negative");
        let Some(given) = given else { return vec![1.0; nodes] };
        assert!(
            given.len() == nodes && given.iter().all(|weight| valid.contains(weight)),
            "each node needs a weight that is finite and not negative"
        );
        given.to_vec()
    }
}

/// Stays finite, so that it can never cancel an infinite cost.
#[inline(always)]
fn product(penalty: f64, amount: f64) -> f64 {
    (penalty * amount).clamp(-f64::MAX, f64::MAX)
}

/// The labelings so far, and what it takes to find the next.
struct List<'a> {
    model: &'a Potts,
    network: Option<Network>,
    node_weights: Vec<f64>,
    /// For each node and label, the node's weight times the labelings that gave it the label.
    used: Vec<f64>,
    found: Vec<Vec<u32>>,
}

/// A candidate for the next labeling. Under a penalty it costs `energy - penalty * total_distance`,
/// up to a constant.
#[derive(Clone)]
struct Trial {
    labeling: Vec<u32>,
    energy: f64,
    total_distance: f64,
    least_distance: f64,
}

impl List<'_> {
    fn push(&mut self, labeling: Vec<u32>) {
        let nodes = self.used.chunks_exact_mut(self.model.labels).zip(&self.node_weights);
        nodes.zip(&labeling).for_each(|((used, weight), &label)| used[label as usize] += weight);
        self.found.push(labeling);
    }

    fn next(&mut self, penalty: f64) -> Vec<u32> {
        checkpoint();
        let Some(network) = &mut self.network else {
            let penalised = |(&cost, &used): (&f64, &f64)| {
                if cost.is_finite() { (cost + product(penalty, used)).min(f64::MAX) } else { cost }
            };
            let costs: Vec<f64> = self.model.costs.iter().zip(&self.used).map(penalised).collect();
            return self.model.expand(&costs);
        };
        let nodes = self.model.supplies().zip(self.used.as_chunks().0);
        network.set_supplies(nodes.map(|(own, [zero, one])| own + product(penalty, zero - one)));
        network.solve();
        network.cut()
    }

    fn measure(&self, labeling: Vec<u32>) -> Trial {
        let (mut total_distance, mut least_distance) = (0.0, f64::INFINITY);
        for earlier in &self.found {
            let nodes = earlier.iter().zip(&labeling).zip(&self.node_weights);
            let distance: f64 =
                nodes.map(|((a, b), &weight)| if a == b { 0.0 } else { weight }).sum();
            total_distance += distance;
            least_distance = least_distance.min(distance);
        }
        Trial { energy: self.model.energy(&labeling), labeling, total_distance, least_distance }
    }

    fn trial(&mut self, penalty: f64) -> Trial {
        let labeling = self.next(penalty);
        self.measure(labeling)
    }

    /// Raises the penalty until it suffices, then closes in on the least that does.
    fn next_at(&mut self, distance: f64) -> Vec<u32> {
        let mut near = self.measure(self.model.map());
        if distance == 0.0 {
            return near.labeling;
        }
        let (mut penalty, overwhelming) = self.penalty_range();
        let mut farthest = near.clone();
        let mut far = loop {
            let trial = self.trial(penalty);
            if trial.least_distance >= distance {
                break trial;
            }
            if trial.least_distance > farthest.least_distance {
                farthest = trial.clone();
            }
            if penalty >= overwhelming {
                return farthest.labeling;
            }
            (near, penalty) = (trial, (2.0 * penalty).min(overwhelming));
        };
        for _ in 0..MOST_REFINEMENTS {
            // Where the two cost the same, any labeling between them costs less.
            let even = (far.energy - near.energy) / (far.total_distance - near.total_distance);
            if !(0.0..f64::INFINITY).contains(&even) {
                break;
            }
            let trial = self.trial(even);
            if trial.total_distance <= near.total_distance
                || trial.total_distance >= far.total_distance
            {
                break;
            }
            if trial.least_distance >= distance {
                far = trial;
            } else {
                near = trial;
            }
        }
        far.labeling
    }

    /// A penalty that moves few nodes, and one beyond which nothing more can move.
    fn penalty_range(&self) -> (f64, f64) {
        let model = self.model;
        let resistance = |node: usize| {
            let costs = model.costs[node * model.labels..][..model.labels].iter().copied();
            let allowed = costs.filter(|cost| cost.is_finite());
            let spread =
                allowed.clone().fold(f64::MIN, f64::max) - allowed.fold(f64::MAX, f64::min);
            let links = model.graph.links(node as u32).iter();
            let bonds: f64 = links.map(|link| model.weights[link.edge as usize]).sum();
            (spread + bonds) / self.node_weights[node]
        };
        let weighted = (0..self.node_weights.len()).filter(|&node| self.node_weights[node] > 0.0);
        let mut resistances: Vec<f64> = weighted.map(resistance).filter(|&r| r > 0.0).collect();
        if resistances.is_empty() {
            return (1.0, 1.0);
        }
        let most = resistances.iter().copied().fold(0.0, f64::max);
        let middle = resistances.len() / 2;
        let median = *resistances.select_nth_unstable_by(middle, f64::total_cmp).1;
        ((median / 64.0).clamp(f64::MIN_POSITIVE, f64::MAX), (2.0 * most).min(f64::MAX))
    }
}
