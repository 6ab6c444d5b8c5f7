//! Each closed-form marginal against an integral over the prior that its file states.
//!
//! A weight is a power of the likelihood. A floor is variance that each observation brings with it.

use std::f64::consts::PI;

use ddcore_sampler::models::texture::{BINS, FILTERS};
use ddcore_sampler::models::{Model, ModelKind, features, gaussian, histogram, mixture, texture};
use ddcore_sampler::{Generator, Likelihood, Statistics};
use libm::lgamma;
use proptest::prelude::*;
use proptest::sample::select;

use crate::reference::{self, Cholesky, dot, log_normal, log_sum, mean_basis};
use crate::scene::{Image, random_parameters};
use crate::tools::{assert_close, cases};

/// Some pixels of an image.
struct Sample {
    image: Image,
    likelihood: Likelihood,
    pixels: Vec<usize>,
    region: Statistics,
}

/// The number of pixels, whether they are weighted, and a seed.
type Case = (usize, bool, u64);

fn case() -> impl Strategy<Value = Case> {
    (1..30usize, any::<bool>(), any::<u64>())
}

impl Sample {
    fn new(channels: usize, (count, weighted, seed): Case) -> Self {
        let random = &mut Generator::new(seed);
        let image = Image::random(9, 7, channels, random);
        let mut likelihood = image.random_likelihood(1.0, random);
        if !weighted {
            (likelihood.beta, likelihood.texture_beta, likelihood.feature_beta) = (1.0, 1.0, 1.0);
            likelihood.floor = 0.0;
        }
        let pixels: Vec<_> = (0..count).map(|i| i * 11 % 63).collect();
        let region = reference::statistics(&image, pixels.iter().copied());
        Self { image, likelihood, pixels, region }
    }

    fn channel(&self, channel: usize) -> Vec<f64> {
        self.pixels.iter().map(|&pixel| self.image.colour_at(pixel)[channel]).collect()
    }

    #[track_caller]
    fn assert_density(&self, model: Model, expected: f64) {
        assert_close(
            self.likelihood.log_density(&self.region, &model),
            expected,
            1e-8,
            model.kind(),
        );
    }
}

/// The logarithm of an integral from `-reach` to `reach`, by the trapezium rule.
fn log_integral(reach: f64, step: f64, log_integrand: impl Fn(f64) -> f64) -> f64 {
    let points = 0..=(2.0 * reach / step) as usize;
    log_sum(points.map(|i| log_integrand(i as f64 * step - reach))) + step.ln()
}

/// Integrates over a mean for each column, and one inverse gamma variance for all.
fn isotropic(
    columns: &[Vec<f64>],
    [beta, floor]: [f64; 2],
    [count, shape, scale]: [f64; 3],
) -> f64 {
    log_integral(25.0, 0.08, |log_variance| {
        let (variance, deviation) = (log_variance.exp(), (0.5 * log_variance).exp());
        let over_mean = |values: &Vec<f64>| {
            let weight = beta * values.len() as f64 + count;
            let (centre, width) =
                (beta * values.iter().sum::<f64>() / weight, deviation / weight.sqrt());
            width.ln()
                + log_integral(8.0, 0.8, |t| {
                    let mean = centre + width * t;
                    let pixel = |&x: &f64| log_normal(x, mean, deviation) - 0.5 * floor / variance;
                    log_normal(mean, 0.0, deviation / count.sqrt())
                        + beta * values.iter().map(pixel).sum::<f64>()
                })
        };
        let log_prior = shape * (scale / variance).ln() - lgamma(shape) - scale / variance;
        log_prior + columns.iter().map(over_mean).sum::<f64>()
    })
}

/// The mean of `prod(p ^ (beta * counts))` under a Dirichlet prior, one broken stick at a time.
fn dirichlet(counts: &[u32], beta: f64, concentration: f64) -> f64 {
    let log_beta_function = |a: f64, b: f64| {
        log_integral(60.0, 0.1, |odds| -a * (-odds).exp().ln_1p() - b * odds.exp().ln_1p())
    };
    let stick = |i: usize| {
        let rest = &counts[i + 1..];
        let prior = (concentration, concentration * rest.len() as f64);
        let seen = (beta * f64::from(counts[i]), beta * f64::from(rest.iter().sum::<u32>()));
        log_beta_function(prior.0 + seen.0, prior.1 + seen.1) - log_beta_function(prior.0, prior.1)
    };
    (0..counts.len() - 1).map(stick).sum()
}

/// A matrix t density, from the covariance between pixels: no moments, and no normal equations.
fn matrix_t(sample: &Sample, kind: ModelKind) -> f64 {
    let Likelihood { beta, floor, channels, .. } = sample.likelihood;
    let bases: Vec<_> = sample.pixels.iter().map(|&p| mean_basis(&sample.image, kind, p)).collect();
    let between =
        Cholesky::new(bases.len(), |i, j| f64::from(i == j) + beta * dot(&bases[i], &bases[j]));
    let whiten = |channel| {
        let values = sample.channel(channel);
        between.whiten(|i| values[i])
    };
    let white: Vec<_> = (0..channels).map(whiten).collect();
    let (count, size) = (beta * bases.len() as f64, channels as f64);
    let scatter = Cholesky::new(channels, |i, j| {
        beta * dot(&white[i], &white[j])
            + f64::from(i == j) * (gaussian::PRIOR_SCATTER + count * floor)
    });
    let wishart = |freedom: f64, log_determinant: f64| {
        let gamma: f64 = (0..channels).map(|i| lgamma(0.5 * (freedom - i as f64))).sum();
        gamma - 0.5 * freedom * log_determinant
    };
    let freedom = size + gaussian::PRIOR_FREEDOM;
    wishart(freedom + count, scatter.log_determinant())
        - wishart(freedom, size * gaussian::PRIOR_SCATTER.ln())
        - 0.5 * size * (count * PI.ln() + between.log_determinant())
}

proptest! {
    #![proptest_config(cases(24))]

    #[test]
    fn grey_gaussian(case in case()) {
        let sample = Sample::new(1, case);
        let weights = [sample.likelihood.beta, sample.likelihood.floor];
        let (shape, scale) = (0.5 * (1.0 + gaussian::PRIOR_FREEDOM), 0.5 * gaussian::PRIOR_SCATTER);
        let prior = [gaussian::PRIOR_COUNT, shape, scale];
        sample.assert_density(Model::Gaussian, isotropic(&[sample.channel(0)], weights, prior));
    }

    #[test]
    fn gaussian_and_shading(channels in 1..=3usize, case in case()) {
        let sample = Sample::new(channels, case);
        for model in [Model::Gaussian, Model::Shading] {
            sample.assert_density(model.clone(), matrix_t(&sample, model.kind()));
        }
    }

    #[test]
    fn histogram_of_cells(channels in select(&[1, 3]), case in case()) {
        let sample = Sample::new(channels, case);
        let Likelihood { beta, codebook, .. } = &sample.likelihood;
        let counts = &sample.region.cells[..codebook.used];
        let volumes = dot(&sample.region.cells.map(f64::from), &codebook.log_volumes);
        let expected = dirichlet(counts, *beta, histogram::CONCENTRATION) - beta * volumes;
        sample.assert_density(Model::Histogram, expected);
    }

    #[test]
    fn texture_of_filters(channels in select(&[1, 3]), case in case()) {
        let sample = Sample::new(channels, case);
        let beta = sample.likelihood.texture_beta;
        let filters = sample.region.texture.chunks(BINS);
        let codes: f64 = filters.map(|counts| dirichlet(counts, beta, texture::CONCENTRATION)).sum();
        let uniform = -beta * (FILTERS * sample.pixels.len()) as f64 * (BINS as f64).ln();
        let colour = matrix_t(&sample, ModelKind::Gaussian);
        sample.assert_density(Model::Texture, colour + codes - uniform);

        // Pixels whose responses were not counted have only their colour.
        let region = Statistics { texture: [0; FILTERS * BINS], ..sample.region };
        Sample { region, ..sample }.assert_density(Model::Texture, colour);
    }

    #[test]
    fn feature_vectors(case in case()) {
        let Sample { image, likelihood, pixels, region } = Sample::new(1, case);
        let column = |i| pixels.iter().map(|&p| f64::from(image.features_at(p)[i])).collect();
        let columns: Vec<_> = (0..image.depth).map(column).collect();
        let (shape, floor) = (features::PRIOR_SHAPE, likelihood.feature_floor);
        let prior = [features::PRIOR_COUNT, shape, shape * floor];
        let expected = isotropic(&columns, [likelihood.feature_beta, floor], prior);
        assert_close(features::log_marginal(&likelihood, &region), expected, 1e-8, "features");
    }

    /// The mixture has no closed form; this is its joint density with its parameters.
    #[test]
    fn mixture_and_its_prior(channels in select(&[1, 3]), case in case()) {
        let sample = Sample::new(channels, case);
        let (likelihood, parameters) = (&sample.likelihood, random_parameters(&mut Generator::new(case.2)));
        let chances = reference::mixture_chances(likelihood, &parameters);
        let log_density = |&pixel: &usize| {
            let cell = sample.image.palette.cells[pixel] as usize;
            chances[cell].ln() - likelihood.codebook.log_volumes[cell]
        };
        // The model rounds up chances that would underflow.
        prop_assume!(chances.iter().all(|&chance| chance > 1e-280));
        let expected = reference::mixture_log_prior(&parameters, channels)
            + likelihood.beta * sample.pixels.iter().map(log_density).sum::<f64>();
        let model = Model::Mixture(mixture::Mixture::new(likelihood, parameters).into());
        sample.assert_density(model, expected);
    }
}
