//! K-adventurers (Tu and Zhu): the few weighted solutions that best stand for an ensemble.

use rayon::prelude::*;

/// Chooses among candidates, knowing only their distances to the ensemble's draws.
pub struct Adventurers<'a> {
    /// For each candidate, its distance to every draw.
    distances: &'a [Vec<f64>],
    /// The Parzen window of each candidate at every draw.
    windows: Vec<Vec<f64>>,
    /// A candidate that is in every party.
    leader: Option<usize>,
}

impl<'a> Adventurers<'a> {
    /// A candidate's window falls by a factor of e over the distance `bandwidth`.
    pub fn new(distances: &'a [Vec<f64>], bandwidth: f64) -> Self {
        let window = |distance: &f64| (-distance / bandwidth).exp().max(f64::MIN_POSITIVE.sqrt());
        Self {
            distances,
            windows: distances.iter().map(|row| row.iter().map(window).collect()).collect(),
            leader: None,
        }
    }

    /// Chooses only among the parties that have this candidate.
    pub fn led_by(self, leader: usize) -> Self {
        Self { leader: Some(leader), ..self }
    }

    /// For each chosen candidate, the share of the draws that are nearest to it.
    pub fn weights(&self, chosen: &[usize]) -> Vec<f64> {
        let draws = self.distances[chosen[0]].len();
        let mut counts = vec![0u32; chosen.len()];
        for draw in 0..draws {
            let distance = |slot: &usize| self.distances[chosen[*slot]][draw];
            let nearest = (0..chosen.len()).min_by(|a, b| distance(a).total_cmp(&distance(b)));
            counts[nearest.unwrap_or(0)] += 1;
        }
        counts.into_iter().map(|count| f64::from(count) / draws as f64).collect()
    }

    /// The Kullback-Leibler divergence from the draws to the chosen candidates' weighted windows,
    /// up to a constant.
    pub fn divergence(&self, chosen: &[usize]) -> f64 {
        let mut mixture = vec![0.0; self.distances[chosen[0]].len()];
        for (&candidate, weight) in chosen.iter().zip(self.weights(chosen)) {
            mixture
                .iter_mut()
                .zip(&self.windows[candidate])
                .for_each(|(sum, window)| *sum += weight * window);
        }
        -mixture.iter().copied().map(crate::math::ln).sum::<f64>() / mixture.len() as f64
    }

    /// At most `k` candidates, no two of which are `alike`, with their weights, the heaviest first.
    pub fn choose(
        &self,
        k: usize,
        alike: impl Fn(usize, usize) -> bool + Sync,
    ) -> Vec<(usize, f64)> {
        // One exchange at a time can get stuck, so several parties set out from different candidates.
        const PARTIES: usize = 4;
        let set_out = |party| self.journey(party * self.distances.len() / PARTIES, k, &alike);
        let parties: Vec<_> = (0..PARTIES).into_par_iter().map(set_out).collect();
        let (chosen, _) = parties.into_iter().min_by(|a, b| a.1.total_cmp(&b.1)).expect("a party");
        let weights = self.weights(&chosen);
        let mut kept: Vec<_> =
            chosen.into_iter().zip(weights).filter(|(_, weight)| *weight > 0.0).collect();
        kept.sort_by(|a, b| b.1.total_cmp(&a.1));
        kept
    }

    /// Each candidate in turn joins, and the least useful leaves, until a whole pass changes nothing.
    fn journey(
        &self,
        first: usize,
        k: usize,
        alike: impl Fn(usize, usize) -> bool,
    ) -> (Vec<usize>, f64) {
        let mut chosen = Vec::from_iter(self.leader);
        let mut divergence = self.leader.map_or(f64::INFINITY, |_| self.divergence(&chosen));
        let mut unchanged = 0;
        for newcomer in (0..self.distances.len()).cycle().skip(first) {
            unchanged += 1;
            if unchanged > self.distances.len() {
                break;
            }
            if chosen.contains(&newcomer) {
                continue;
            }
            let mut party: Vec<_> =
                chosen.iter().copied().filter(|&other| !alike(newcomer, other)).collect();
            party.push(newcomer);
            let without = |leaver: usize| [&party[..leaver], &party[leaver + 1..]].concat();
            let room = (party.len() <= k).then(|| party.clone());
            let trials = room.into_iter().chain((0..party.len() - 1).map(without));
            for trial in
                trials.filter(|trial| self.leader.is_none_or(|leader| trial.contains(&leader)))
            {
                let trial_divergence = self.divergence(&trial);
                if trial_divergence < divergence - 1e-12 {
                    (chosen, divergence, unchanged) = (trial, trial_divergence, 0);
                }
            }
        }
        (chosen, divergence)
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::{Choices, Generator};

    /// Distances between points of the plane that lie in a few clumps.
    fn clumps(seed: u64, candidates: usize) -> Vec<Vec<f64>> {
        let mut random = Generator::new(seed);
        let centres: Vec<_> =
            (0..4).map(|_| [3.0 * random.normal(), 3.0 * random.normal()]).collect();
        let points: Vec<_> =
            (0..40).map(|_| centres[random.below(4)].map(|x| x + 0.5 * random.normal())).collect();
        let row = |a: &[f64; 2]| points.iter().map(|b| (a[0] - b[0]).hypot(a[1] - b[1])).collect();
        points[..candidates].iter().map(row).collect()
    }

    #[test]
    fn it_finds_what_exhaustive_search_finds() {
        const CANDIDATES: usize = 10;
        let (mut exact, cases) = (0, 200);
        for seed in 0..cases {
            let (distances, k) = (clumps(seed, CANDIDATES), 1 + seed as usize % 4);
            let adventurers = Adventurers::new(&distances, 0.5);
            let subsets = (1u32..1 << CANDIDATES).filter(|bits| bits.count_ones() as usize <= k);
            let members =
                |bits: u32| (0..CANDIDATES).filter(|i| bits >> i & 1 == 1).collect::<Vec<_>>();
            let best = subsets
                .map(|bits| adventurers.divergence(&members(bits)))
                .fold(f64::INFINITY, f64::min);

            let (chosen, weights): (Vec<_>, Vec<_>) =
                adventurers.choose(k, |_, _| false).into_iter().unzip();
            assert!(chosen.len() <= k && weights.is_sorted_by(|a, b| a >= b));
            assert!((weights.iter().sum::<f64>() - 1.0).abs() < 1e-12);
            // Exchanging one at a time can stop short of the optimum, but seldom and not by much.
            let found = adventurers.divergence(&chosen);
            assert!(found < 1.1 * best, "seed {seed}: {found} against {best}");
            exact += u64::from(found < best + 1e-9);
        }
        assert!(exact >= cases * 95 / 100, "{exact} of {cases}");
    }

    #[test]
    fn a_leader_stays_and_its_twin_does_not_join() {
        let draws = [0.0, 0.0, 0.1, 0.1, 0.1, 5.0, 5.0, 5.0];
        let candidates = [0.0, 0.1, 5.0f64];
        let distances: Vec<Vec<_>> =
            candidates.iter().map(|a| draws.iter().map(|b| (a - b).abs()).collect()).collect();
        let alike = |a: usize, b: usize| (candidates[a] - candidates[b]).abs() < 0.2;
        let adventurers = Adventurers::new(&distances, 0.01).led_by(0);
        assert_eq!(adventurers.choose(3, alike), [(0, 0.625), (2, 0.375)]);
        assert_eq!(adventurers.choose(1, alike), [(0, 1.0)]);
    }

    #[test]
    fn weights_are_shares_of_the_nearest_draws_and_twins_are_kept_apart() {
        let draws = [0.0, 0.0, 0.1, 0.1, 0.1, 5.0, 5.0, 5.0];
        let candidates = [0.0, 0.1, 5.0f64];
        let distances: Vec<Vec<_>> =
            candidates.iter().map(|a| draws.iter().map(|b| (a - b).abs()).collect()).collect();
        let alike = |a: usize, b: usize| (candidates[a] - candidates[b]).abs() < 0.2;
        assert_eq!(Adventurers::new(&distances, 0.01).choose(3, alike), [(1, 0.625), (2, 0.375)]);
    }
}
