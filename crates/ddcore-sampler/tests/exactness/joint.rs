//! Geweke's joint-distribution test, for explicit parameters and the jumps between models.
//!
//! A state from the prior with an image from that state is a draw from the image's posterior. An exact
//! kernel leaves it one, so no function of state and image changes on average. Each replicate starts
//! afresh, which makes the standard errors exact however slowly the kernel mixes.

use ddcore_graph::{Graph, Partition};
use ddcore_sampler::models::ModelKind::{Gaussian, Histogram, Shading, Texture};
use ddcore_sampler::models::texture::{BINS, FILTERS};
use ddcore_sampler::models::{Model, ModelKind, gaussian, histogram, mixture, texture};
use ddcore_sampler::{
    CELLS, Chain, Choices, Codebook, Energy, Generator, Guidance, Likelihood, Move, MoveMix,
    Posterior, Prior, Solution, Statistics, Tally,
};

use crate::reference::{self, Cholesky, dot, mean_basis, mixture_chances, pixels_of};
use crate::scene::*;
use crate::tools::{ERRORS, Mean, pick, uniform};

/// The models that observe a pixel's cell, and those that observe its value and filter codes.
const ON_CELLS: &[ModelKind] = &[Histogram, ModelKind::Mixture];
const ON_VALUES: &[ModelKind] = &[Gaussian, Texture, Shading];

const REPLICATES: usize = 10_000;
const STEPS: usize = 30;

/// Four atoms, on a codebook that owes nothing to their pixels.
fn blank_scene(
    models: &[ModelKind],
    channels: usize,
    width: usize,
    random: &mut Generator,
) -> Scene {
    let mut image = Image::random(width, 4, channels, random);
    let mut fill = |low, high| std::array::from_fn::<_, CELLS, _>(|_| uniform(random, low..high));
    image.palette.origin = [0.0; 3];
    image.palette.codebook = Codebook {
        used: 6,
        centres: [(); 3].map(|_| fill(-25.0, 25.0)),
        variances: [(); 3].map(|_| fill(5.0, 20.0)),
        log_volumes: fill(1.0, 3.0),
    };
    image.palette.cells.fill(0);
    let prior = Prior { region: 0.2, length: 0.1, area: 0.1, ..FLAT };
    let energy = Energy { prior, likelihood: image.plain_likelihood(), models: models.to_vec() };
    Scene::on_graph(image, Graph::new(4, vec![[0, 1], [1, 2], [0, 2], [2, 3]]), energy, random)
}

fn prior_weight(posterior: &Posterior, partition: &Partition) -> f64 {
    let prior = posterior.energy.prior;
    let cost = |region: &Statistics| prior.region + prior.area * region.area().powf(0.9);
    let regions: f64 = posterior.regions(partition).iter().map(cost).sum();
    (-regions - posterior.boundary_energy(partition.labels())).exp()
}

/// Polya's urn: draws from a histogram that is itself drawn from a Dirichlet prior.
fn draw_from_urn(urn: &mut [f64], random: &mut Generator) -> usize {
    let bin = pick(random, urn);
    urn[bin] += 1.0;
    bin
}

fn paint_cells(
    image: &mut Image,
    pixels: &[usize],
    (model, likelihood): (&Model, &Likelihood),
    random: &mut Generator,
) {
    let mut urn = vec![histogram::CONCENTRATION; likelihood.codebook.used];
    for &pixel in pixels {
        let cell = match model {
            Model::Mixture(mixture) => {
                pick(random, &mixture_chances(likelihood, mixture.parameters()))
            }
            _ => draw_from_urn(&mut urn, random),
        };
        image.palette.cells[pixel] = cell as u8;
        for (plane, centres) in image.colour.iter_mut().zip(&likelihood.codebook.centres) {
            plane[pixel] = centres[cell] as f32;
        }
    }
}

fn paint_values(image: &mut Image, pixels: &[usize], kind: ModelKind, random: &mut Generator) {
    let channels = image.colour.len();
    let mut normals = |count: usize| Vec::from_iter((0..count).map(|_| random.normal()));
    // A Wishart precision is a sum of outer products, one for each degree of freedom.
    assert_eq!(gaussian::PRIOR_FREEDOM.fract(), 0.0);
    let freedom = channels + gaussian::PRIOR_FREEDOM as usize;
    let factors: Vec<_> = (0..channels).map(|_| normals(freedom)).collect();
    let precision =
        Cholesky::new(channels, |i, j| dot(&factors[i], &factors[j]) / gaussian::PRIOR_SCATTER);
    let coefficients: Vec<_> = (0..channels).map(|_| normals(17)).collect();
    for &pixel in pixels {
        let (basis, noise) = (mean_basis(image, kind, pixel), normals(channels));
        let white: Vec<_> =
            (0..channels).map(|i| dot(&basis, &coefficients[i]) + noise[i]).collect();
        for (channel, plane) in image.colour.iter_mut().enumerate() {
            plane[pixel] = dot(&precision.whiten(|i| f64::from(i == channel)), &white) as f32;
        }
    }
    for filter in 0..FILTERS {
        let mut urn = [texture::CONCENTRATION; BINS];
        for &pixel in pixels {
            let code =
                if kind == Texture { draw_from_urn(&mut urn, random) } else { random.below(BINS) };
            image.texture[pixel][filter] = code as u8;
        }
    }
}

/// Draws models for a partition, and the scene's image from them.
fn draw_jointly(scene: &mut Scene, partition: Partition, random: &mut Generator) -> Solution {
    let energy = scene.posterior.energy.clone();
    let Energy { likelihood, models, .. } = &*energy;
    let draw = |_| random_model(models[random.below(models.len())], likelihood, random);
    let models = (0..partition.count()).map(draw).collect();
    let solution = Solution { partition, models, energy: f64::NAN };
    let labels = reference::pixel_labels(scene, &solution);
    for (label, model) in solution.models.iter().enumerate() {
        let pixels: Vec<_> = pixels_of(&labels, label).collect();
        if ON_CELLS.contains(&model.kind()) {
            paint_cells(&mut scene.image, &pixels, (model, likelihood), random);
        } else {
            paint_values(&mut scene.image, &pixels, model.kind(), random);
        }
    }
    for (label, atom) in scene.posterior.atoms.iter_mut().enumerate() {
        *atom = reference::statistics(&scene.image, pixels_of(&scene.atoms, label));
    }
    solution
}

const SUMMARIES: [&str; 10] = [
    "gaussians",
    "histograms",
    "textures",
    "shadings",
    "mixtures",
    "regions",
    "energy",
    "standardised parameters",
    "their squares, less 1",
    "the first atom's model",
];

fn summarise(posterior: &Posterior, solution: &Solution) -> [f64; SUMMARIES.len()] {
    let mut sums = [0.0; SUMMARIES.len()];
    for (model, region) in solution.models.iter().zip(posterior.regions(&solution.partition)) {
        sums[model.kind() as usize] += 1.0;
        sums[5] += 1.0;
        sums[6] += posterior.energy.of_region(&region, model);
        let Model::Mixture(mixture) = model else { continue };
        for i in 0..mixture::parameter_count(posterior.energy.likelihood.channels) {
            let score = (mixture.parameters()[i] - mixture::prior(i).0) / mixture::prior(i).1;
            sums[7] += score;
            sums[8] += score * score - 1.0;
        }
    }
    sums[9] = f64::from(solution.models[0].kind() as u8);
    sums
}

fn check(models: &[ModelKind], width: usize, mix: Option<MoveMix>, moves: &[Move]) {
    let replicate = |channels: usize| {
        let random = &mut Generator::new(channels as u64);
        let mut scene = blank_scene(models, channels, width, random);
        let mix = mix.unwrap_or_else(|| MoveMix::for_posterior(&scene.posterior));
        let states = partitions(&scene.posterior.graph);
        let prior: Vec<_> =
            states.iter().map(|state| prior_weight(&scene.posterior, state)).collect();

        let (mut changes, mut tally) = ([Mean::default(); SUMMARIES.len()], Tally::default());
        for replicate in 0..REPLICATES {
            let start = draw_jointly(&mut scene, states[pick(random, &prior)].clone(), random);
            let guidance = if replicate % 4 == 0 { Guidance::BLIND } else { Guidance::FULL };
            let particles = scene.particles(guidance);
            let mut chain = Chain::new(&scene.posterior, &particles, &start).with_mix(mix);
            (0..STEPS).for_each(|_| chain.step(random));
            tally += chain.tally;
            let [before, after] =
                [start, chain.solution()].map(|s| summarise(&scene.posterior, &s));
            (0..SUMMARIES.len()).for_each(|i| changes[i].add(after[i] - before[i]));
        }
        for (change, name) in changes.iter().zip(SUMMARIES) {
            change.assert_is(0.0, ("change in", name, "channels", channels));
        }
        for &kind in moves {
            assert!(tally.accepted(kind) > 100, "{} of {}", tally.accepted(kind), kind.name());
        }
    };
    // Handing each replicate's particles to other threads would take longer than the test.
    let pool = rayon::ThreadPoolBuilder::new().num_threads(1).build().unwrap();
    pool.install(|| [1, 3].map(replicate));
}

const JUMPS: [Move; 5] =
    [Move::Diffusion, Move::Split, Move::Merge, Move::Switch, Move::SwendsenWang];

#[test]
fn adaptation() {
    check(&[ModelKind::Mixture], 3, Some(ADAPTATION), &[Move::Adaptation]);
}

#[test]
fn switch() {
    // With few pixels the models are close, so that errors of either sign show.
    for width in [1, 3] {
        check(ON_CELLS, width, Some(SWITCH), &[Move::Switch, Move::Adaptation]);
    }
}

#[test]
fn split_merge() {
    check(ON_CELLS, 2, Some(SPLIT_MERGE), &[Move::Split, Move::Merge]);
}

#[test]
fn swendsen_wang() {
    check(ON_CELLS, 2, Some(SWENDSEN_WANG), &[Move::SwendsenWang]);
}

#[test]
fn all_moves_on_cells() {
    check(ON_CELLS, 2, None, &JUMPS);
}

#[test]
fn all_moves_on_values() {
    check(ON_VALUES, 1, None, &JUMPS);
}

/// The mixture's marginal for a region, by averaging its likelihood over the prior.
fn mixture_marginal(likelihood: &Likelihood, region: &Statistics, random: &mut Generator) -> Mean {
    Mean::of((0..100_000).map(|_| {
        let chances = mixture_chances(likelihood, &random_parameters(random));
        let cells = chances.iter().zip(likelihood.codebook.log_volumes).zip(region.cells);
        let factor = |((chance, log_volume), count): ((&f64, f64), u32)| {
            (chance / log_volume.exp()).powf(likelihood.beta * f64::from(count))
        };
        cells.map(factor).product()
    }))
}

/// Gaussians and mixtures observe different things, so they have no joint distribution to draw
/// from. Two atoms have six states, though, whose weights follow from the marginals.
#[test]
fn gaussians_and_mixtures_are_visited_as_their_marginals_say() {
    const BATCHES: usize = 40;
    const SWEEPS: usize = 2_000;
    let random = &mut Generator::new(5);
    let image = Image::random(4, 2, 1, random);
    let mut likelihood = Likelihood { beta: 0.6, ..image.plain_likelihood() };
    // An offset that evens the odds, so that no state is rare.
    let whole = reference::statistics(&image, 0..8);
    let log_odds = mixture_marginal(&likelihood, &whole, random).value().ln()
        - gaussian::log_marginal(&likelihood, &whole);
    let cost = log_odds / whole.area();
    likelihood.offsets[ModelKind::Mixture as usize] = cost / likelihood.beta;
    let kinds = [Gaussian, ModelKind::Mixture];
    let prior = Prior { region: -1.5, ..FLAT };
    let energy = Energy { prior, likelihood: likelihood.clone(), models: kinds.to_vec() };
    let scene = Scene::on_graph(image, Graph::new(2, vec![[0, 1]]), energy, random);

    // Each state's models, its weight, and the relative variance of that.
    let mut states = Vec::new();
    for partition in partitions(&scene.posterior.graph) {
        let regions = scene.posterior.regions(&partition);
        let marginals: Vec<_> =
            regions.iter().map(|region| mixture_marginal(&likelihood, region, random)).collect();
        for models in tuples(&kinds, regions.len()) {
            let (mut weight, mut variance) = (1.0, 0.0);
            for ((&kind, region), marginal) in models.iter().zip(&regions).zip(&marginals) {
                weight *= 0.5 * (-prior.region).exp();
                if kind == Gaussian {
                    weight *= gaussian::log_marginal(&likelihood, region).exp();
                } else {
                    weight *= marginal.value() * (-cost * region.area()).exp();
                    variance += (marginal.error() / marginal.value()).powi(2);
                }
            }
            states.push((models, weight, variance));
        }
    }
    let total: f64 = states.iter().map(|state| state.1).sum();

    let particles = scene.particles(Guidance::FULL);
    let start = scene.posterior.explain(Partition::whole(&scene.posterior.graph));
    let mut chain = Chain::new(&scene.posterior, &particles, &start);
    let draw = |_| {
        chain.sweep(random);
        Vec::from_iter(chain.solution().models.iter().map(Model::kind))
    };
    let draws: Vec<_> = (0..BATCHES * SWEEPS).map(draw).collect();
    for (models, weight, variance) in states {
        let visits = |batch: &[Vec<_>]| batch.iter().filter(|draw| **draw == models).count();
        let share =
            Mean::of(draws.chunks(SWEEPS).map(|batch| visits(batch) as f64 / SWEEPS as f64));
        let expected = weight / total;
        let error = share.error().hypot(expected * f64::sqrt(variance));
        assert!(error < 0.1 * expected, "{models:?} is too rare to test, at {expected}");
        let gap = (share.value() - expected).abs();
        assert!(gap < ERRORS * error, "{models:?}: {}, not {expected}", share.value());
    }
}
