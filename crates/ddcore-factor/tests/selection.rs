//! Region selection against brute force.

use ddcore_factor::FactorError;
use ddcore_factor::selection::{Dictionary, Effort, Selection};
use proptest::collection::vec;
use proptest::prelude::*;
use proptest::test_runner::RngSeed;

type Chosen = Vec<(u32, u32)>;

fn energy(dictionary: &Dictionary, chosen: &[(u32, u32)]) -> f64 {
    let labels = dictionary.labels;
    let label = |region| chosen.iter().find(|c| c.0 == region).map(|c| c.1 as usize);
    let unary = chosen.iter().map(|&(r, l)| dictionary.unary[r as usize * labels + l as usize]);
    let pairs = dictionary.pairs.iter().zip(dictionary.pairwise.chunks(labels * labels));
    let pairwise = pairs.filter_map(|(&[a, b], table)| Some(table[label(a)? * labels + label(b)?]));
    unary.chain(pairwise).sum()
}

fn bits(members: &[u32]) -> u32 {
    members.iter().map(|superpixel| 1 << superpixel).sum()
}

/// Every labelled exact cover of the superpixels in `left`.
fn covers(dictionary: &Dictionary, left: u32) -> Vec<Chosen> {
    if left == 0 {
        return vec![vec![]];
    }
    let mut found = vec![];
    for (region, members) in dictionary.regions.iter().enumerate() {
        if members.first() == Some(&left.trailing_zeros()) && bits(members) & !left == 0 {
            let rests = covers(dictionary, left & !bits(members));
            let costs = &dictionary.unary[region * dictionary.labels..][..dictionary.labels];
            for label in (0..costs.len()).filter(|&label| costs[label].is_finite()) {
                let last = [(region as u32, label as u32)];
                found.extend(rests.iter().map(|rest| [rest, &last[..]].concat()));
            }
        }
    }
    found.iter_mut().for_each(|chosen| chosen.sort_unstable());
    found
}

/// With `touching`, the pairs are the regions that touch on a ring; otherwise they are arbitrary.
fn dictionaries() -> impl Strategy<Value = Dictionary> {
    let sizes = (1..8u32, 1..4usize, 1..22usize, any::<bool>(), -1.0..0.5);
    sizes.prop_flat_map(|(superpixels, labels, count, touching, lowest)| {
        let set = || 0..1u32 << superpixels;
        let cost = prop_oneof![5 => -2.0..4.0, 1 => Just(1.0), 1 => Just(f64::INFINITY)];
        (
            vec((set(), set()), count),
            vec(cost, count * labels),
            vec(prop::bool::weighted(0.3), count * count),
            vec(lowest..2.0, count * count * labels * labels),
        )
            .prop_map(move |(sets, unary, listed, mut pairwise)| {
                let sets: Vec<u32> = sets.into_iter().map(|(a, b)| a & b).collect();
                let grown = |set: u32| set << 1 | set >> (superpixels - 1);
                let is_pair = |&[a, b]: &[usize; 2]| match touching {
                    true => grown(sets[a]) & sets[b] != 0,
                    false => listed[a * count + b],
                };
                let all = (0..count * count).map(|at| [at / count, at % count]);
                let pairs = all.filter(|[a, b]| a != b).filter(is_pair);
                let pairs: Vec<_> = pairs.map(|ends| ends.map(|end| end as u32)).collect();
                pairwise.truncate(pairs.len() * labels * labels);
                let members = |set: &u32| (0..superpixels).filter(|s| set >> s & 1 == 1).collect();
                let (regions, superpixels) =
                    (sets.iter().map(members).collect(), superpixels as usize);
                Dictionary { superpixels, regions, labels, unary, pairs, pairwise }
            })
    })
}

proptest! {
    #![proptest_config(ProptestConfig {
        cases: 1500,
        rng_seed: RngSeed::Fixed(7),
        failure_persistence: None,
        ..ProptestConfig::default()
    })]

    #[test]
    fn the_optimum_lies_between_bound_and_energy(
        dictionary in dictionaries(),
        iterations in prop_oneof![Just(0), Just(25), Just(400)],
    ) {
        let all = covers(&dictionary, (1 << dictionary.superpixels) - 1);
        let effort = Effort { gap: 0.0, iterations, ..Effort::default() };
        let found = dictionary.select(&effort);
        let Some(best) = all.iter().min_by(|a, b| energy(&dictionary, a).total_cmp(&energy(&dictionary, b))) else {
            let is_proved = matches!(found, Err(FactorError::NoCover | FactorError::Uncovered { .. }));
            prop_assert!(is_proved);
            return Ok(());
        };
        let (found, optimum) = (found.unwrap(), energy(&dictionary, best));
        prop_assert!(all.contains(&found.chosen));
        prop_assert!((found.energy - energy(&dictionary, &found.chosen)).abs() < 1e-9);
        prop_assert!(found.lower_bound <= optimum + 1e-9, "{found:?} against {optimum}");
        let started = dictionary.select(&Effort { start: Some(best), ..effort }).unwrap();
        prop_assert!(started.energy <= optimum + 1e-9);
    }
}

/// The bound without the passes in which trees and cliques take part, and the whole answer.
fn without_and_with_cliques(dictionary: &Dictionary) -> (f64, Selection) {
    let select =
        |iterations| dictionary.select(&Effort { iterations, ..Effort::default() }).unwrap();
    (select(120).lower_bound, select(400))
}

#[test]
fn cliques_close_the_gap_of_three_regions_that_all_want_to_differ() {
    let dictionary = Dictionary {
        superpixels: 3,
        regions: vec![vec![0], vec![1], vec![2]],
        labels: 2,
        unary: vec![0.0; 6],
        pairs: vec![[0, 1], [1, 2], [2, 0]],
        pairwise: [1.0, 0.0, 0.0, 1.0].repeat(3),
    };
    let (loose, found) = without_and_with_cliques(&dictionary);
    assert!(loose.abs() < 1e-6, "{loose}");
    assert!(found.energy == 1.0 && found.lower_bound > 0.99, "{found:?}");
}

#[test]
fn cliques_close_the_gap_of_three_half_chosen_regions() {
    let dictionary = Dictionary {
        superpixels: 3,
        regions: vec![vec![0, 1], vec![1, 2], vec![0, 2], vec![0], vec![1], vec![2]],
        labels: 1,
        unary: vec![1.0; 6],
        ..Dictionary::default()
    };
    let (loose, found) = without_and_with_cliques(&dictionary);
    assert!((loose - 1.5).abs() < 0.01, "{loose}");
    assert!(found.energy == 2.0 && found.lower_bound > 1.99, "{found:?}");
}

#[test]
fn a_search_that_runs_out_of_steps_says_so() {
    // An odd number of superpixels cannot be covered two at a time.
    let dominoes = |count: u32| {
        let regions: Vec<_> = (0..count).flat_map(|b| (0..b).map(move |a| vec![a, b])).collect();
        let unary = vec![0.0; regions.len()];
        Dictionary {
            superpixels: count as usize,
            regions,
            labels: 1,
            unary,
            ..Dictionary::default()
        }
    };
    let effort = Effort { cover_steps: 100_000, ..Effort::default() };
    assert_eq!(dominoes(7).select(&effort), Err(FactorError::NoCover));
    assert_eq!(dominoes(41).select(&effort), Err(FactorError::GaveUp));
    let start = Some(&[(0, 0)][..]);
    assert_eq!(dominoes(4).select(&Effort { start, ..effort }), Err(FactorError::Start));
}
