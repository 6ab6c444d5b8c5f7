//! Replica exchange: detailed balance on pairs of states, and a ladder against enumeration.

use std::collections::BTreeMap;
use std::fmt::Debug;

use ddcore_graph::Graph;
use ddcore_sampler::models::ModelKind::{Gaussian, Shading};
use ddcore_sampler::{Chain, Energy, Generator, Guidance, Ladder, Move, Prior, Run, Solution};
use proptest::prelude::*;
use proptest::sample::{select, subsequence};

use crate::reference;
use crate::scene::{CONJUGATE, Image, Scene, State, random_graph, solutions, state};
use crate::tools::{Mean, Row, Walk, assert_balance, cases};

proptest! {
    #![proptest_config(cases(24))]

    /// The two energies share nothing but their models.
    #[test]
    fn pairs_of_states_are_in_balance(
        (nodes, models) in select(&[(5, 1), (4, 2), (3, 3)])
            .prop_flat_map(|(nodes, models)| (Just(nodes), subsequence(&CONJUGATE, models))),
        channels in select(&[1, 3]),
        temperatures in [0.5..4.0, 0.5..4.0],
        seed: u64,
    ) {
        let random = &mut Generator::new(seed);
        let image = Image::random(3, nodes as usize, channels, random);
        let [ours, theirs] = [(); 2].map(|_| image.random_energy(&models, 0.5, random));
        let first = Scene::on_graph(image, random_graph(nodes, random), ours, random);
        let (second, particles) = (first.with_energy(theirs), first.particles(Guidance::FULL));
        let states = solutions(&first.posterior.graph, &models);
        let sides = [(&first, temperatures[0]), (&second, temperatures[1])];
        let [lower, upper] = sides.map(|(scene, temperature)| {
            Vec::from_iter(states.iter().map(|solution| {
                let mut chain = Chain::new(&scene.posterior, &particles, solution);
                chain.temperature = temperature;
                (chain, reference::energy(scene, solution) / temperature)
            }))
        });

        let pair = |chains: [&Chain; 2]| chains.map(|chain| state(chain.solution()));
        let mut kernel = BTreeMap::new();
        for (ours, our_energy) in &lower {
            for (theirs, their_energy) in &upper {
                let next = Walk::outcomes(|walk| {
                    let (mut ours, mut theirs) = (ours.clone(), theirs.clone());
                    ours.exchange(&mut theirs, walk);
                    pair([&ours, &theirs])
                });
                let energy = our_energy + their_energy;
                kernel.insert(pair([ours, theirs]), Row { energy, next });
            }
        }
        assert!(assert_balance(&kernel) > 0, "nothing moves");
    }
}

/// Chains are independent, so their spread gives the standard errors.
#[test]
fn each_rung_of_a_ladder_draws_from_its_tempered_posterior() {
    const CHAINS: usize = 60;
    const TEMPERATURE: f64 = 2.5;
    const RUN: Run = Run { warm_up: 50, draws: 400, thin: 2 };
    let random = &mut Generator::new(8);
    let (image, models) = (Image::random(3, 4, 3, random), [Gaussian, Shading]);
    // Weak weights, so that even the least likely state is due many visits.
    let likelihood = image.random_likelihood(0.003, random);
    let prior = Prior { region: 1.0, length: 0.2, area: 0.1, complexity: 0.0 };
    let energy = |scale| Energy {
        prior: prior.scaled(scale),
        likelihood: likelihood.clone(),
        models: models.to_vec(),
    };
    let graph = Graph::new(4, vec![[0, 1], [1, 2], [0, 2], [2, 3]]);
    let scene = Scene::on_graph(image, graph, energy(1.0), random);
    let scenes = [-0.4, 0.1, 0.6].map(|scale| scene.with_energy(energy(scale)));
    let rungs = scenes.each_ref().map(|scene| scene.posterior.clone());

    let states = solutions(&scene.posterior.graph, &models);
    let starts = Vec::from_iter(states.iter().cycle().take(CHAINS).map(|s| vec![s.clone(); 3]));
    let particles = &scene.particles(Guidance::FULL);
    let ladder = Ladder { rungs: &rungs, particles, temperature: TEMPERATURE };
    let pool = rayon::ThreadPoolBuilder::new().num_threads(1).build().unwrap();
    let (draws, tally) = pool.install(|| ladder.sample(&starts, RUN, random, &|_| true)).unwrap();
    assert_eq!(draws.len(), CHAINS * rungs.len() * RUN.draws);
    let exchanged = tally.accepted(Move::Exchange) as f64 / tally.proposed(Move::Exchange) as f64;
    assert!((0.2..0.9).contains(&exchanged), "{exchanged} of the exchanges are accepted");

    let draws = Vec::from_iter(draws.into_iter().map(state));
    for (rung, scene) in scenes.iter().enumerate() {
        let weight =
            |solution: &Solution| (-reference::energy(scene, solution) / TEMPERATURE).exp();
        let total: f64 = states.iter().map(weight).sum();
        let expected = Vec::from_iter(states.iter().map(|s| (state(s.clone()), weight(s) / total)));
        let check = |is_member: &dyn Fn(&State) -> bool, what: &dyn Debug| {
            let chains = draws.chunks(RUN.draws).skip(rung).step_by(rungs.len());
            let visits = chains.map(|chain| chain.iter().filter(|draw| is_member(draw)).count());
            let chance = expected.iter().filter(|(s, _)| is_member(s)).map(|(_, p)| p).sum();
            Mean::of(visits.map(|n| n as f64 / RUN.draws as f64)).assert_is(chance, (rung, what));
        };
        for (state, chance) in &expected {
            assert!(
                chance * (CHAINS * RUN.draws) as f64 > 30.0,
                "{state:?} is too rare, at {chance}"
            );
            check(&|draw| draw == state, state);
        }
        // A slight bias hides in single states, but adds up over those with as many regions.
        (1..=4).for_each(|count| check(&|draw| draw.0.count() == count, &count));
    }
}
