//! Detailed balance of the moves on atoms, from the whole tree of their random choices.

use std::collections::BTreeMap;

use ddcore_sampler::models::ModelKind;
use ddcore_sampler::{Chain, Generator, Guidance, Move, MoveMix, Tally};
use proptest::prelude::*;
use proptest::sample::{select, subsequence};

use crate::reference;
use crate::scene::*;
use crate::tools::{Row, Walk, assert_balance, cases};

#[derive(Clone, Debug)]
struct Case {
    nodes: u32,
    models: Vec<ModelKind>,
    channels: usize,
    guidance: Guidance,
    temperature: f64,
    seed: u64,
}

/// `sizes` pairs a number of nodes with a number of models: the states grow with both.
fn case(sizes: &'static [(u32, usize)]) -> impl Strategy<Value = Case> {
    select(sizes).prop_flat_map(|(nodes, models)| {
        let models = subsequence(&CONJUGATE, models);
        (models, select(&[1, 3]), any::<(bool, bool, u64)>(), 0.5..4.0).prop_map(
            move |(models, channels, (partitions, cues, seed), temperature)| {
                let guidance = Guidance { partitions, cues };
                Case { nodes, models, channels, guidance, temperature, seed }
            },
        )
    })
}

/// Checks a mix, or the usual one, which must accept each of `moves` somewhere.
fn check(case: &Case, mix: Option<MoveMix>, moves: &[Move]) {
    let random = &mut Generator::new(case.seed);
    let image = Image::random(3, case.nodes as usize, case.channels, random);
    let energy = image.random_energy(&case.models, 0.5, random);
    let scene = Scene::on_graph(image, random_graph(case.nodes, random), energy, random);
    let (posterior, particles) = (&scene.posterior, scene.particles(case.guidance));
    let mix = mix.unwrap_or_else(|| MoveMix::for_posterior(posterior));

    let (mut kernel, mut tally) = (BTreeMap::new(), Tally::default());
    for solution in solutions(&posterior.graph, &case.models) {
        let mut start = Chain::new(posterior, &particles, &solution).with_mix(mix);
        start.temperature = case.temperature;
        let next = Walk::outcomes(|walk| {
            let mut chain = start.clone();
            chain.step(walk);
            tally += chain.tally;
            state(chain.solution())
        });
        let energy = reference::energy(&scene, &solution) / case.temperature;
        kernel.insert(state(solution), Row { energy, next });
    }
    assert!(assert_balance(&kernel) > 0, "nothing moves");
    for &kind in moves {
        assert!(tally.accepted(kind) > 0, "no {} is accepted", kind.name());
    }
}

proptest! {
    #![proptest_config(cases(40))]

    #[test]
    fn diffusion(case in case(&[(6, 1), (5, 2), (4, 3), (3, 4)])) {
        check(&case, Some(DIFFUSION), &[Move::Diffusion]);
    }

    #[test]
    fn switch(case in case(&[(4, 2), (3, 3), (3, 4)])) {
        check(&case, Some(SWITCH), &[Move::Switch]);
    }
}

proptest! {
    #![proptest_config(cases(20))]

    #[test]
    fn split_merge(case in case(&[(6, 1), (5, 1), (4, 2), (3, 3)])) {
        check(&case, Some(SPLIT_MERGE), &[Move::Split, Move::Merge]);
    }

    #[test]
    fn swendsen_wang(case in case(&[(5, 1), (4, 1), (4, 2), (3, 2)])) {
        check(&case, Some(SWENDSEN_WANG), &[Move::SwendsenWang]);
    }
}

proptest! {
    #![proptest_config(cases(6))]

    #[test]
    fn all_moves_together(case in case(&[(4, 2), (3, 2), (3, 3)])) {
        let moves = [Move::Diffusion, Move::Split, Move::Merge, Move::Switch, Move::SwendsenWang];
        check(&case, None, &moves);
    }
}
