//! What is kept from move to move, or summed in vectors, equals a plain recount of the pixels.

use ddcore_graph::{LabelGrid, NONE, Partition};
use ddcore_sampler::models::ModelKind;
use ddcore_sampler::{
    Chain, Choices, Generator, Guidance, Move, MoveMix, Refinement, Schedule, Solution, Statistics,
    Tally, Tension, greedy, refine, search,
};
use proptest::prelude::*;
use proptest::sample::select;

use crate::lattice::{pixel_graph, regions_are_whole};
use crate::reference::{self, pixel_labels, pixels_of};
use crate::scene::{Image, Scene, palette};
use crate::tools::{assert_close, cases};

const WIDTH: usize = 42;
const HEIGHT: usize = 30;
const SCHEDULE: Schedule = Schedule {
    chains: 2,
    levels: 2,
    rounds: 2,
    rounds_for_pixels: 0.0,
    cycles: 2,
    atoms_per_node: [2.0, 8.0],
    coarse_sweeps: 10,
    fine_sweeps: 4,
    mixes: [MoveMix {
        diffusion: 1.0,
        swendsen_wang: 1.0,
        split_merge: 1.0,
        switch: 1.0,
        adaptation: 1.0,
    }; 2],
    temperatures: [3.0, 1.0],
    hope: 3.0,
};

/// Square atoms in two islands, on a chequerboard of brightness, with every model.
fn islands(channels: usize, beta: f64, random: &mut Generator) -> Scene {
    const SIDE: usize = 3;
    const MASKED_COLUMN: usize = 9;
    let mut image = Image::random(WIDTH, HEIGHT, channels, random);
    for (pixel, value) in image.colour[0].iter_mut().enumerate() {
        *value += 25.0 * ((pixel % WIDTH / 11 + pixel / WIDTH / 13) % 2) as f32;
    }
    image.palette = palette(&image.colour);
    let across = WIDTH / SIDE - 1;
    let atom = |pixel: usize| match pixel % WIDTH / SIDE {
        MASKED_COLUMN => NONE,
        x => (pixel / WIDTH / SIDE * across + x - usize::from(x > MASKED_COLUMN)) as u32,
    };
    let energy = image.random_energy(&ModelKind::ALL, beta, random);
    Scene::on_grid(image, (0..WIDTH * HEIGHT).map(atom).collect(), across * HEIGHT / SIDE, energy)
}

#[track_caller]
fn assert_statistics(kept: &Statistics, image: &Image, labels: &[u32], label: usize) {
    let recounted = reference::statistics(image, pixels_of(labels, label));
    assert_eq!((kept.cells, kept.texture), (recounted.cells, recounted.texture));
    let reals = |s: &Statistics| {
        let position: Vec<_> =
            s.surface.position.iter().flat_map(|row| &row[..7]).copied().collect();
        let (products, surface) =
            (s.colour.products.as_flattened(), s.surface.colour.as_flattened());
        [
            &[s.area(), s.feature_squares][..],
            &s.colour.sum,
            products,
            &s.feature_sum,
            &position,
            surface,
        ]
        .concat()
    };
    for (i, (kept, recounted)) in reals(kept).into_iter().zip(reals(&recounted)).enumerate() {
        assert_close(kept, recounted, 1e-8, ("statistic", i));
    }
}

#[track_caller]
fn assert_energy(scene: &Scene, solution: &Solution) {
    assert_eq!(solution.models.len(), solution.partition.count());
    assert_close(solution.energy, reference::energy(scene, solution), 1e-9, "energy");
}

#[track_caller]
fn assert_books(scene: &Scene, chain: &Chain) {
    let solution = chain.solution();
    assert_energy(scene, &solution);
    let labels = pixel_labels(scene, &solution);
    for (label, node) in solution.partition.first_nodes().into_iter().enumerate() {
        assert_statistics(chain.statistics_around(node), &scene.image, &labels, label);
    }
}

#[test]
fn a_long_chain_keeps_its_energy_and_statistics() {
    let (mut tally, mut mixtures) = (Tally::default(), 0);
    for (channels, temperature) in [(1, 1.0), (3, 4.0)] {
        let random = &mut Generator::new(channels as u64);
        let scene = islands(channels, 0.1, random);
        let (posterior, particles) = (&scene.posterior, scene.particles(Guidance::FULL));
        let start = posterior.explain(Partition::whole(&posterior.graph));
        let mut chain = Chain::new(posterior, &particles, &start);
        chain.temperature = temperature;
        for _ in 0..10 {
            (0..50_000).for_each(|_| chain.step(random));
            assert_books(&scene, &chain);
            let solution = chain.solution();
            mixtures += solution.models.iter().filter(|m| m.kind() == ModelKind::Mixture).count();
        }
        tally += chain.tally;
    }
    assert!(mixtures > 0);
    let elsewhere = [Move::PixelDiffusion, Move::Exchange];
    for kind in Move::ALL.into_iter().filter(|kind| !elsewhere.contains(kind)) {
        assert!(tally.accepted(kind) > 20, "{} of {}", tally.accepted(kind), kind.name());
    }
}

/// A region's stale energy shows in the total only once a later move has touched that region.
#[test]
fn exchanged_chains_keep_their_energy_and_statistics() {
    const OFFERS: u64 = 200;
    let random = &mut Generator::new(3);
    let fine = islands(3, 0.1, random);
    let mut energy = (*fine.posterior.energy).clone();
    energy.prior = energy.prior.scaled(1.02);
    energy.likelihood.evidence *= 1.02;
    energy.likelihood.beta *= 0.99;
    let (coarse, particles) = (fine.with_energy(energy), fine.particles(Guidance::FULL));
    let start = greedy(&fine.posterior);
    let [mut lower, mut upper] =
        [&fine, &coarse].map(|scene| Chain::new(&scene.posterior, &particles, &start));
    (lower.temperature, upper.temperature) = (2.0, 2.02);
    for _ in 0..OFFERS {
        lower.exchange(&mut upper, random);
        for (scene, chain) in [(&fine, &mut lower), (&coarse, &mut upper)] {
            assert_books(scene, chain);
            chain.sweep(random);
            assert_books(scene, chain);
        }
    }
    let accepted = lower.tally.accepted(Move::Exchange);
    assert!((10..OFFERS).contains(&accepted), "{accepted} of {OFFERS} are accepted");
}

proptest! {
    #![proptest_config(cases(8))]

    #[test]
    fn greedy_and_search_report_their_energy(channels in select(&[1, 3]), seed: u64) {
        let random = &mut Generator::new(seed);
        let scene = islands(channels, 1.0, random);
        let (posterior, particles) = (&scene.posterior, scene.particles(Guidance::FULL));
        assert_energy(&scene, &greedy(posterior));

        let falls = [Partition::whole, Partition::singletons].map(|partition| {
            let start = posterior.explain(partition(&posterior.graph));
            let (best, _) =
                search(posterior, &particles, start.clone(), &SCHEDULE, random, |_, _| true);
            assert_energy(&scene, &best);
            start.energy - best.energy
        });
        assert!(falls[0] > -1e-6 && falls[1] > 1.0, "the energy falls by {falls:?}");
    }

    /// A further chain leaves the first one's choices alone, so fusion can only improve on them.
    #[test]
    fn fusion_loses_nothing(levels in 1..=3usize, seed: u64) {
        let scene = islands(3, 1.0, &mut Generator::new(seed));
        let (posterior, particles) = (&scene.posterior, scene.particles(Guidance::FULL));
        let start = posterior.explain(Partition::singletons(&posterior.graph));
        let energies = [1, 2, 3].map(|chains| {
            let schedule = Schedule { chains, levels, rounds: 1, ..SCHEDULE };
            let random = &mut Generator::new(seed);
            let (best, _) =
                search(posterior, &particles, start.clone(), &schedule, random, |_, _| true);
            assert_energy(&scene, &best);
            best.energy
        });
        assert!(energies.is_sorted_by(|fewer, more| *more <= fewer + 1e-6), "{energies:?}");
    }

    #[test]
    fn refinement_keeps_statistics_regions_and_mask(channels in select(&[1, 3]), seed: u64) {
        let random = &mut Generator::new(seed);
        let scene = islands(channels, 1.0, random);
        let posterior = &scene.posterior;
        let solution = posterior.explain(Partition::components(&posterior.graph, |_, _, _| random.coin(0.4)));
        let mut labels = pixel_labels(&scene, &solution);
        let mut regions = posterior.regions(&solution.partition);
        let tension = Tension { cost: 0.5, edges: &[0.2; WIDTH * HEIGHT], slack: 2.0 };
        let refinement =
            Refinement { tension, beta: 0.5, texture_beta: 0.1, rounds: 3, sweeps: 10, temperature: 2.0 };
        let (pixels, likelihood) = (scene.image.pixels(), &posterior.energy.likelihood);
        let fitted = (&mut regions[..], &solution.models[..]);
        let tally = refine(&pixels, likelihood, &mut labels, fitted, &refinement, random);

        assert!(tally.accepted(Move::PixelDiffusion) > 100);
        assert!(regions_are_whole(&pixel_graph(WIDTH, HEIGHT), &labels, regions.len()));
        assert!(labels.iter().zip(&scene.atoms).all(|(&a, &b)| (a == NONE) == (b == NONE)));
        for (label, region) in regions.iter().enumerate() {
            assert_statistics(region, &scene.image, &labels, label);
        }
    }
}

proptest! {
    #![proptest_config(cases(32))]

    #[test]
    fn statistics_of_labels_match_a_plain_loop(
        (width, height, channels) in (1..90usize, 1..12usize, 1..=3usize),
        change in 0.02..1.0,
        seed: u64,
    ) {
        let random = &mut Generator::new(seed);
        let image = Image::random(width, height, channels, random);
        let mut label = 0;
        let next = |_| {
            if random.coin(change) {
                label = [0, 1, 2, 3, NONE][random.below(5)];
            }
            label
        };
        let labels: Vec<_> = (0..width * height).map(next).collect();
        let grid = LabelGrid { labels: &labels, width, count: 5 };
        for (label, found) in Statistics::of_labels(&image.pixels(), grid).iter().enumerate() {
            assert_statistics(found, &image, &labels, label);
        }
    }

    #[test]
    fn pixels_are_assigned_their_nearest_cell(
        count in prop_oneof![1..100usize, 16_000..17_000usize],
        channels in 1..=3usize,
        seed: u64,
    ) {
        let image = Image::random(count, 1, channels, &mut Generator::new(seed));
        let book = &image.palette.codebook;
        // The palette's centres are relative to its origin.
        let shift = |channel| Vec::from_iter((0..count).map(|p| image.colour_at(p)[channel] as f32));
        let shifted: Vec<_> = (0..channels).map(shift).collect();
        let assigned = book.assign(&Vec::from_iter(shifted.iter().map(Vec::as_slice)));
        for pixel in 0..count {
            let colour = image.colour_at(pixel);
            let distance = |cell: usize| {
                let gaps = colour.iter().zip(&book.centres).map(|(value, centres)| value - centres[cell]);
                gaps.map(|gap| gap * gap).sum::<f64>()
            };
            let nearest = (0..book.used).map(distance).fold(f64::MAX, f64::min);
            for cell in [assigned[pixel], image.palette.cells[pixel]] {
                assert!((cell as usize) < book.used);
                assert_close(distance(cell as usize), nearest, 1e-4, "distance");
            }
        }
    }
}
