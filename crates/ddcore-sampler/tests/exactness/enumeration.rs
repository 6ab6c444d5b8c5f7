//! Draws of the usual kernel against the enumerated posterior of a 3x3 grid.

use ddcore_sampler::{Chain, Energy, Generator, Guidance, Prior, greedy};

use crate::scene::{CONJUGATE, Image, Scene, partitions};
use crate::tools::{ERRORS, Mean};

const BATCHES: usize = 50;
const SWEEPS_PER_BATCH: usize = 4_000;
const DRAWS: f64 = (BATCHES * SWEEPS_PER_BATCH) as f64;

#[test]
fn draws_match_all_1434_partitions() {
    let random = &mut Generator::new(1);
    let image = Image::random(3, 3, 3, random);
    // Weak weights, so that even the least likely partition is due many visits.
    let mut likelihood = image.random_likelihood(0.01, random);
    likelihood.evidence = 0.3;
    let prior = Prior { region: -0.4, length: 0.1, area: 0.1, complexity: 0.005 };
    let energy = Energy { prior, likelihood, models: CONJUGATE.to_vec() };
    let scene = Scene::on_grid(image, (0..9).collect(), 9, energy);
    let posterior = &scene.posterior;

    let states = partitions(&posterior.graph);
    assert_eq!(states.len(), 1434);
    let weights: Vec<_> = states.iter().map(|state| posterior.log_prob(state).exp()).collect();
    let total: f64 = weights.iter().sum();
    let expected: Vec<_> = weights.iter().map(|weight| weight / total).collect();
    let visits = || expected.iter().map(|chance| chance * DRAWS);
    let (fewest, most) = (visits().fold(DRAWS, f64::min), visits().fold(0.0, f64::max));
    assert!(fewest > 12.0 && most > 5.0 * fewest, "due from {fewest} to {most} visits");

    let particles = scene.particles(Guidance::FULL);
    let mut chain = Chain::new(posterior, &particles, &greedy(posterior));
    (0..100).for_each(|_| chain.sweep(random));
    let mut batches = vec![vec![0.0; states.len()]; BATCHES];
    for shares in &mut batches {
        for _ in 0..SWEEPS_PER_BATCH {
            chain.sweep(random);
            let state = states.binary_search(&chain.solution().partition).unwrap();
            shares[state] += 1.0 / SWEEPS_PER_BATCH as f64;
        }
    }

    let mut squared_scores = Mean::default();
    for (i, state) in states.iter().enumerate() {
        let share = Mean::of(batches.iter().map(|shares| shares[i]));
        assert!(share.value() > 0.0, "{state:?} is never reached");
        // Few visits give a poor error, and correlated draws do no better than independent ones.
        let score = (share.value() - expected[i]) / share.error().max((expected[i] / DRAWS).sqrt());
        assert!(score.abs() < ERRORS, "{state:?} is {score} errors off");
        squared_scores.add(score * score);
    }
    let spread = squared_scores.value();
    assert!(spread < 1.0 + ERRORS * (2.0f64 / 1434.0).sqrt(), "mean squared score {spread}");

    // A slight bias hides in single states, but adds up over those with as many regions.
    for count in 1..=9 {
        let members = || (0..states.len()).filter(|&i| states[i].count() == count);
        let sum = |shares: &Vec<f64>| members().map(|i| shares[i]).sum();
        Mean::of(batches.iter().map(sum)).assert_is(sum(&expected), ("regions", count));
    }
}
