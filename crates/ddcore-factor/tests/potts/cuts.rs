//! The best labeling.

use proptest::collection::vec;
use proptest::prelude::*;

use crate::cases::{Case, amount, case, costs, seeded};

fn with_later_costs(first: BoxedStrategy<Case>) -> impl Strategy<Value = (Case, Vec<Vec<f64>>)> {
    first.prop_flat_map(|case| (Just(case.clone()), vec(costs(case.nodes(), 2, case.unit), 5)))
}

proptest! {
    #![proptest_config(seeded(600))]

    #[test]
    fn two_labels_are_exact_as_costs_change((mut case, later) in with_later_costs(case(1..=9, 2..=2))) {
        let mut model = case.model();
        for costs in later {
            let map = model.map();
            case.assert_close(case.energy(&map), case.least(|labeling| case.energy(labeling)));
            case.assert_close(model.energy(&map), case.energy(&map));
            model = model.with_costs(&costs).unwrap();
            case.costs = costs;
        }
    }

    #[test]
    fn a_reused_flow_does_as_well_as_a_new_one((mut case, later) in with_later_costs(case(30..=150, 2..=2))) {
        let mut model = case.model();
        for (costs, share) in later.iter().zip([1, 10, 2, 30, 1]) {
            model.map();
            let changed = case.nodes() / share * 2;
            case.costs[..changed].copy_from_slice(&costs[..changed]);
            model = model.with_costs(&case.costs).unwrap();
            case.assert_close(case.energy(&model.map()), case.energy(&case.model().map()));
        }
    }

    #[test]
    fn no_expansion_improves_many_labels(case in case(1..=6, 1..=4)) {
        let map = case.model().map();
        for label in 0..case.labels as u32 {
            let expands = |other: &[u32]| other.iter().zip(&map).all(|(&new, &old)| new == old || new == label);
            let least = case.least(|other| if expands(other) { case.energy(other) } else { f64::INFINITY });
            prop_assert!(least.is_finite());
            case.assert_close(case.energy(&map), least);
        }
    }
}

/// The least energy of a narrow grid, by dynamic programming over its last `width` labels.
fn least_on_strip(case: &Case, width: usize) -> f64 {
    let mut least = vec![0.0; 1 << width];
    for node in 0..case.nodes() {
        let extend = |history: usize| {
            let label = |back: u32| (history >> back) & 1;
            let edges = case.edges.iter().filter(|([_, b], _)| *b as usize == node);
            let cut: f64 = edges.filter(|([a, b], _)| label(b - a) != label(0)).map(|e| e.1).sum();
            least[history >> 1] + case.costs[2 * node + label(0)] + cut
        };
        least = (0..1 << width).map(|last| extend(last).min(extend(last | 1 << width))).collect();
    }
    least.into_iter().fold(f64::INFINITY, f64::min)
}

proptest! {
    #![proptest_config(seeded(60))]

    /// Faint costs and strong bonds make the long paths that carry a surplus.
    #[test]
    fn long_strips_are_exact(
        width in 1..=3usize,
        bonds in vec((amount(), 0..40), 300),
        rounds in vec((costs(150, 2, 0.01), -0.02..0.0), 4),
    ) {
        let pairs = (width as u32..150).flat_map(|node| [[node - 1, node], [node - width as u32, node]]);
        let weights = bonds.iter().map(|&(weight, rare)| if rare == 0 { 1e6 } else { weight });
        let mut case = Case { labels: 2, costs: vec![0.0; 300], edges: pairs.zip(weights).collect(), unit: 1.0 };
        let mut model = case.model();
        for (costs, bias) in rounds {
            for node in 0..150 {
                let hard = costs[2 * node..][..2].iter().any(|&cost| cost > 1.0);
                let kept = if hard && node % 16 != 0 { [0.0; 2] } else { [costs[2 * node], costs[2 * node + 1]] };
                case.costs[2 * node..][..2].copy_from_slice(&[kept[0] + bias, kept[1]]);
            }
            model = model.with_costs(&case.costs).unwrap();
            case.assert_close(case.energy(&model.map()), least_on_strip(&case, width));
        }
        let (map, margins) = (model.map(), model.margins().unwrap());
        for node in (0..150).step_by(13) {
            let mut forced = case.clone();
            forced.costs[2 * node + map[node] as usize] = f64::INFINITY;
            case.assert_close(case.energy(&map) + margins[node], least_on_strip(&forced, width));
        }
    }

    #[test]
    fn a_hub_is_exact(costs in costs(200, 2, 1.0), weights in vec(amount(), 199)) {
        let edges = (1..200).map(|leaf| [0, leaf]).zip(weights.iter().copied()).collect();
        let case = Case { labels: 2, costs, edges, unit: 1.0 };
        let with_hub = |label: usize| {
            let leaf = |(costs, weight): (&[f64], &f64)| costs[label].min(costs[1 - label] + weight);
            case.costs[label] + case.costs[2..].chunks(2).zip(&weights).map(leaf).sum::<f64>()
        };
        case.assert_close(case.energy(&case.model().map()), with_hub(0).min(with_hub(1)));
    }
}
