//! The graph, its partitions and the merge engine, against plain loops.

use std::collections::BTreeMap;

use ddcore_graph::{Boundary, Graph, LabelGrid, Linkage, NONE, Partition, agglomerate};
use proptest::prelude::*;
use proptest::test_runner::RngSeed;

const LABELS: usize = 40;

fn grids() -> impl Strategy<Value = (usize, Vec<u32>)> {
    let label = prop_oneof![9 => 0..LABELS as u32, 1 => Just(NONE)];
    (1..70usize, 1..5usize).prop_flat_map(move |(width, height)| {
        (Just(width), prop::collection::vec(label.clone(), width * height))
    })
}

fn strength(a: usize, b: usize) -> f32 {
    ((a * 7919 + b * 104_729) % 1009) as f32
}

struct MeanStrength;

impl Linkage for MeanStrength {
    fn cost(&mut self, _: usize, _: usize, boundary: Boundary) -> f32 {
        (boundary.strength / boundary.length) as f32
    }
    fn merge(&mut self, _: usize, _: usize) {}
}

fn lowest_mean(
    graph: &Graph,
    boundaries: &[Boundary],
    parts: &Partition,
) -> Option<([u32; 2], f32)> {
    let (coarse, edges) = graph.contract(parts);
    let costs = Boundary::gather(&coarse, &edges, boundaries).into_iter();
    let costs = costs.map(|boundary| MeanStrength.cost(0, 0, boundary));
    coarse.ends().iter().copied().zip(costs).min_by(|a, b| a.1.total_cmp(&b.1))
}

proptest! {
    #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), cases: 64, ..Default::default() })]

    #[test]
    fn adjacency_sums_every_pair_of_neighbours((width, labels) in grids()) {
        let mut expected = BTreeMap::<_, Boundary>::new();
        for a in 0..labels.len() {
            let right = Some(a + 1).filter(|b| b % width != 0);
            for b in right.into_iter().chain(Some(a + width).filter(|&b| b < labels.len())) {
                let pair = [labels[a].min(labels[b]), labels[a].max(labels[b])];
                if pair[0] != pair[1] && pair[1] != NONE {
                    *expected.entry(pair).or_default() +=
                        Boundary { length: 1.0, strength: strength(a, b).into() };
                }
            }
        }
        let (graph, boundaries) = LabelGrid { labels: &labels, width, count: LABELS }.adjacency(strength);
        prop_assert_eq!(graph.edge_count(), expected.len());
        prop_assert_eq!(graph.ends().iter().copied().zip(boundaries).collect::<BTreeMap<_, _>>(), expected);
    }

    #[test]
    fn runs_paint_the_grid_back((width, labels) in grids()) {
        let runs = LabelGrid { labels: &labels, width, count: LABELS }.runs();
        let mut painted = vec![NONE; labels.len()];
        for label in 0..LABELS {
            runs.of(label).iter().for_each(|run| painted[run.cells(width)].fill(label as u32));
        }
        prop_assert_eq!(painted, labels);
    }

    #[test]
    fn each_merge_is_the_cheapest_and_cuts_are_nested((width, labels) in grids()) {
        let (graph, boundaries) = LabelGrid { labels: &labels, width, count: LABELS }.adjacency(strength);
        let hierarchy = agglomerate(&graph, &boundaries, &mut MeanStrength, f32::INFINITY, 1);
        for count in Partition::whole(&graph).count()..LABELS {
            let (before, after) = (hierarchy.cut(&graph, count + 1), hierarchy.cut(&graph, count));
            prop_assert_eq!(after.count(), count);
            prop_assert_eq!(&before.meet(&after, &graph), &before);
            let mut joined = Boundary::default();
            for (&[a, b], &boundary) in graph.ends().iter().zip(&boundaries) {
                if before.label(a) != before.label(b) && after.label(a) == after.label(b) {
                    joined += boundary;
                }
            }
            let (_, lowest) = lowest_mean(&graph, &boundaries, &before).unwrap();
            prop_assert_eq!(MeanStrength.cost(0, 0, joined), lowest);
        }
    }

    #[test]
    fn merging_stops_at_the_limit((width, labels) in grids(), limit in 200.0..700.0f32) {
        let (graph, boundaries) = LabelGrid { labels: &labels, width, count: LABELS }.adjacency(strength);
        let parts = agglomerate(&graph, &boundaries, &mut MeanStrength, limit, 1).cut(&graph, 0);
        prop_assert!(lowest_mean(&graph, &boundaries, &parts).is_none_or(|(_, cost)| cost >= limit));
    }
}
