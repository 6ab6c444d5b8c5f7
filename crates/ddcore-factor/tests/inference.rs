//! Inference against enumeration and against itself, and the UAI reader under damage.

use ddcore_factor::{FactorError, FactorGraph, Inference, Method};
use proptest::prelude::*;
use proptest::test_runner::RngSeed;
use rand::seq::SliceRandom;
use rand::{RngExt, SeedableRng};
use rand_xoshiro::Xoshiro256PlusPlus as Rng;

fn with(method: Method) -> Inference {
    Inference { method, factors: true, ..Inference::default() }
}

fn add_random(graph: &mut FactorGraph, scope: &[u32], spread: f64, zeros: f64, rng: &mut Rng) {
    let size = scope.iter().map(|&v| graph.cardinalities()[v as usize]).product();
    let log = |_| {
        if rng.random_bool(zeros) {
            f64::NEG_INFINITY
        } else {
            spread * rng.random_range(-1.0..1.0)
        }
    };
    let table = graph.add_log_table(&(0..size).map(log).collect::<Vec<_>>()).unwrap();
    graph.add_factor(scope, table).unwrap();
}

/// Factors of up to `arity` variables anywhere, and a little evidence.
fn random_graph(
    sizes: Vec<u32>,
    factors: usize,
    arity: usize,
    spread: f64,
    zeros: f64,
    seed: u64,
) -> FactorGraph {
    let (mut rng, mut variables) =
        (Rng::seed_from_u64(seed), Vec::from_iter(0..sizes.len() as u32));
    let mut graph = FactorGraph::new(sizes).unwrap();
    for _ in 0..factors {
        variables.shuffle(&mut rng);
        let scope = &variables[..rng.random_range(0..=arity.min(variables.len()))];
        add_random(&mut graph, scope, spread, zeros, &mut rng);
    }
    if rng.random() {
        graph.observe(variables[0], Some(0)).unwrap();
    }
    graph
}

/// Every labeling that agrees with the evidence and is possible, after its log score.
fn labelings(graph: &FactorGraph) -> Vec<(f64, Vec<u32>)> {
    let mut all = vec![vec![]];
    for (&size, &observed) in graph.cardinalities().iter().zip(graph.evidence()) {
        let states = observed.map_or(0..size, |state| state..state + 1);
        all = all
            .iter()
            .flat_map(|head| states.clone().map(move |state| [&head[..], &[state]].concat()))
            .collect();
    }
    all.into_iter()
        .map(|states| (graph.log_score(&states), states))
        .filter(|found| found.0.is_finite())
        .collect()
}

fn assert_close(found: &[f64], expected: &[f64]) {
    assert_eq!(found.len(), expected.len());
    for (found, expected) in found.iter().zip(expected) {
        assert!(
            (found - expected).abs() < 1e-8 * expected.abs().max(1.0),
            "{found} is not {expected}"
        );
    }
}

fn assert_exact(graph: &FactorGraph, settings: &Inference) {
    let all = labelings(graph);
    let Some(best) = all.iter().map(|found| found.0).reduce(f64::max) else {
        return assert_eq!(graph.marginals(settings).err(), Some(FactorError::Impossible));
    };
    let total = best + all.iter().map(|found| (found.0 - best).exp()).sum::<f64>().ln();
    let found = graph.marginals(settings).unwrap();
    let check = |found: &[f64], entry: &dyn Fn(&[u32]) -> usize| {
        let mut expected = vec![0.0; found.len()];
        all.iter().for_each(|(score, states)| expected[entry(states)] += (score - total).exp());
        assert_close(found, &expected);
    };
    (0..graph.cardinalities().len())
        .for_each(|v| check(found.variable(v), &|states| states[v] as usize));
    let entry = |scope: &[u32], states: &[u32]| {
        scope.iter().fold(0, |at, &v| at * graph.cardinalities()[v as usize] + states[v as usize])
    };
    (0..graph.factor_count())
        .for_each(|f| check(found.factor(f), &|states| entry(graph.scope(f), states) as usize));
    let scores = [
        found.log_partition,
        graph.log_partition(settings).unwrap().0,
        graph.map(settings).unwrap().log_score,
    ];
    assert_close(&scores, &[total, total, best]);
}

fn spreads() -> impl Strategy<Value = f64> {
    prop::sample::select(vec![0.0, 2.0, 150.0, 2000.0])
}

proptest! {
    #![proptest_config(ProptestConfig { cases: 150, rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..ProptestConfig::default() })]

    #[test]
    fn junction_trees_are_exact(sizes in prop::collection::vec(1..6_u32, 1..7), factors in 0..14_usize, spread in spreads(), zeros in 0..2, seed: u64) {
        assert_exact(&random_graph(sizes, factors, 4, spread, 0.1 * f64::from(zeros), seed), &with(Method::Exact));
    }

    #[test]
    fn belief_propagation_is_exact_on_trees(sizes in prop::collection::vec(2..4_u32, 1..9), spread in spreads(), zeros in 0..2, damped: bool, seed: u64) {
        let (mut rng, count, mut next) = (Rng::seed_from_u64(seed), sizes.len() as u32, 1);
        let mut graph = FactorGraph::new(sizes).unwrap();
        while next < count {
            let end = count.min(next + rng.random_range(1..5));
            let mut scope = Vec::from_iter((next..end).chain([rng.random_range(0..next)]));
            scope.shuffle(&mut rng);
            add_random(&mut graph, &scope, spread, 0.3 * f64::from(zeros), &mut rng);
            next = end;
        }
        let damping = damped.then_some(0.3);
        assert_exact(&graph, &Inference { tolerance: 1e-11, iterations: 2000, damping, ..with(Method::Loopy) });
    }

    #[test]
    fn loopy_inference_respects_zeros(sizes in prop::collection::vec(2..4_u32, 5..8), seed: u64) {
        let (mut rng, count) = (Rng::seed_from_u64(seed), sizes.len() as u32);
        let mut graph = FactorGraph::new(sizes).unwrap();
        for (a, b) in (0..count).flat_map(|a| (0..a).map(move |b| (a, b))) {
            add_random(&mut graph, &[a, b], 2.0, 0.2, &mut rng);
        }
        let settings = Inference { iterations: 1 + seed as usize % 50, ..with(Method::Loopy) };
        if labelings(&graph).is_empty() {
            assert_eq!(graph.map(&settings).err(), Some(FactorError::Impossible));
            assert_eq!(graph.marginals(&settings).err(), Some(FactorError::Impossible));
        } else {
            assert!(graph.map(&settings).unwrap().log_score.is_finite());
            let found = graph.marginals(&settings).unwrap();
            assert_close(&[found.variables().iter().sum()], &[f64::from(count)]);
            assert!(found.log_partition.is_finite());
        }
    }

    #[test]
    fn files_round_trip_and_damage_is_an_error_or_a_model(sizes in prop::collection::vec(1..4_u32, 1..5), seed: u64) {
        let graph = random_graph(sizes, 4, 3, 300.0, 0.1, seed);
        let files = [graph.to_uai().unwrap(), graph.to_uai_evidence()].map(String::into_bytes);
        let read = |[model, evidence]: &[Vec<u8>; 2]| FactorGraph::from_uai(model)?.with_uai_evidence(evidence);
        let copy = read(&files).unwrap();
        assert_eq!(files, [copy.to_uai().unwrap(), copy.to_uai_evidence()].map(String::into_bytes));
        let mut rng = Rng::seed_from_u64(seed);
        let pieces = "|0|1|7|-| |\n|\r|#|e|.|nan|inf|e999|e-999| 268435456 |99999999999999999999|\u{feff}|\0";
        let pieces: Vec<_> = pieces.split('|').map(str::as_bytes).chain([&[0xff][..]]).collect();
        for _ in 0..100 {
            let mut damaged = files.clone();
            for _ in 0..rng.random_range(1..4) {
                let file = &mut damaged[usize::from(rng.random_bool(0.2))];
                let reach = if rng.random() { file.len() } else { file.len().min(50) };
                let start = rng.random_range(0..=reach);
                let end = file.len().min(start + [0, 1, 2, 1000][rng.random_range(0..4)]);
                file.splice(start..end, pieces[rng.random_range(0..pieces.len())].iter().copied());
            }
            match read(&damaged) {
                Err(error) => assert!(matches!(error, FactorError::Malformed { line, .. } if (1..=1 + damaged.concat().len()).contains(&line))),
                Ok(graph) if graph.cardinalities().iter().all(|&size| size < 100) => match graph.marginals(&Inference::default()) {
                    Ok(found) => assert!(found.variables().iter().all(|p| (0.0..1.0 + 1e-9).contains(p))),
                    Err(error) => assert_eq!(error, FactorError::Impossible),
                },
                Ok(_) => (),
            }
        }
    }
}

/// Cliques of many rows, and of several tasks, with tables that lack any of their axes.
#[test]
fn large_cliques_are_exact() {
    for (seed, sizes) in (0..).zip([
        vec![2; 14],
        vec![3, 2, 4, 2, 3, 2, 5, 2, 3],
        vec![11, 7, 37, 9],
        vec![600, 2, 3, 5],
    ]) {
        for spread in [1.0, 500.0] {
            assert_exact(
                &random_graph(sizes.clone(), 3 * sizes.len(), 4, spread, 0.0, seed),
                &with(Method::Exact),
            );
        }
    }
}

fn grid(height: u32, width: u32, spread: f64) -> FactorGraph {
    let (mut graph, mut rng) =
        (FactorGraph::new(vec![2; (height * width) as usize]).unwrap(), Rng::seed_from_u64(0));
    for site in 0..height * width {
        let neighbours = [(site % width > 0).then(|| site - 1), site.checked_sub(width)];
        neighbours
            .into_iter()
            .flatten()
            .for_each(|other| add_random(&mut graph, &[other, site], spread, 0.0, &mut rng));
    }
    graph
}

#[test]
fn threads_change_nothing_and_neighbouring_cliques_agree() {
    let graph = grid(17, 18, 1.0);
    let on = |threads| {
        let pool = rayon::ThreadPoolBuilder::new().num_threads(threads).build().unwrap();
        pool.install(|| graph.marginals(&with(Method::Exact)).unwrap())
    };
    let (found, threaded) = (on(1), on(5));
    assert_eq!((found.variables(), found.factors()), (threaded.variables(), threaded.factors()));
    for factor in 0..graph.factor_count() {
        let (joint, scope) = (found.factor(factor), graph.scope(factor));
        let own = [scope[0], scope[1]].map(|variable| found.variable(variable as usize)[0]);
        assert_close(&[joint[0] + joint[1], joint[0] + joint[2]], &own);
    }
}

#[test]
fn less_memory_means_recomputing_and_then_refusing() {
    let (graph, roomy) = (grid(150, 8, 1.0), with(Method::Exact));
    // All messages together take over a megabyte.
    let tight = Inference { memory: 300_000, ..roomy };
    assert_close(
        graph.marginals(&tight).unwrap().variables(),
        graph.marginals(&roomy).unwrap().variables(),
    );
    assert_eq!(graph.map(&tight).unwrap().states, graph.map(&roomy).unwrap().states);
    let starved = Inference { memory: 20_000, ..roomy };
    assert!(matches!(graph.marginals(&starved), Err(FactorError::Memory { .. })));
    assert_eq!(graph.log_partition(&starved).unwrap().1.method, Method::Exact);
    let fallback = graph.marginals(&Inference { method: Method::Auto, ..starved }).unwrap();
    assert_eq!(fallback.report.method, Method::Loopy);
}

/// Each stretch of the chain outweighs the last by more than a plain number can hold.
#[test]
fn a_state_that_underflows_on_the_way_can_still_win() {
    let pulls: Vec<f64> = [(10, 100.0), (21, -100.0), (10, 100.0)]
        .iter()
        .flat_map(|&(n, pull)| vec![pull; n])
        .collect();
    let mut graph = FactorGraph::new(vec![2; pulls.len()]).unwrap();
    let equal = graph.add_table(&[1.0, 0.0, 0.0, 1.0]).unwrap();
    for (variable, &pull) in (0..).zip(&pulls) {
        graph.add_factors(1, &[variable], 2, &[pull, 0.0], true).unwrap();
        if variable > 0 {
            graph.add_factor(&[variable - 1, variable], equal).unwrap();
        }
    }
    for method in [Method::Exact, Method::Loopy] {
        let found = graph.marginals(&with(method)).unwrap();
        assert_close(found.variables(), &[0.0, 1.0].repeat(pulls.len()));
        assert_close(&[found.log_partition], &[0.0]);
    }
}
