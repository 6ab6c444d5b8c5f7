//! The definitions, written plainly and from pixels, for the sampler to be held against.

use std::f64::consts::TAU;

use ddcore_graph::NONE;
use ddcore_sampler::models::mixture::{self, Parameters};
use ddcore_sampler::models::texture::BINS;
use ddcore_sampler::models::{Model, ModelKind, features, gaussian, shading};
use ddcore_sampler::{Energy, Likelihood, Solution, Statistics};

use crate::scene::{Image, Scene};

pub fn add_pixel(statistics: &mut Statistics, image: &Image, pixel: usize) {
    let colour = image.colour_at(pixel);
    let [x, y] = image.position(pixel).map(|t| 2.0 * t - 1.0);
    let term = |a: usize, b: usize| y.powi(a as i32) * x.powi(b as i32);
    statistics.colour.count += 1.0;
    for (i, value) in colour.iter().enumerate() {
        statistics.colour.sum[i] += value;
        for (j, other) in colour.iter().enumerate() {
            statistics.colour.products[i][j] += value * other;
        }
        for t in 0..shading::TERMS {
            statistics.surface.colour[i][t] += value * term(t / 4, t % 4);
        }
    }
    for t in 0..49 {
        statistics.surface.position[t / 7][t % 7] += term(t / 7, t % 7);
    }
    for (i, &value) in image.features_at(pixel).iter().enumerate() {
        statistics.feature_sum[i] += f64::from(value);
        statistics.feature_squares += f64::from(value).powi(2);
    }
    statistics.cells[image.palette.cells[pixel] as usize] += 1;
    for (filter, &code) in image.texture[pixel].iter().enumerate() {
        statistics.texture[filter * BINS + code as usize] += 1;
    }
}

pub fn statistics(image: &Image, pixels: impl IntoIterator<Item = usize>) -> Statistics {
    let mut statistics = Statistics::default();
    pixels.into_iter().for_each(|pixel| add_pixel(&mut statistics, image, pixel));
    statistics
}

/// The pixels that have a label.
pub fn pixels_of(labels: &[u32], label: usize) -> impl Iterator<Item = usize> {
    (0..labels.len()).filter(move |&pixel| labels[pixel] as usize == label)
}

/// The region of each pixel.
pub fn pixel_labels(scene: &Scene, solution: &Solution) -> Vec<u32> {
    let label = |&atom: &u32| if atom == NONE { NONE } else { solution.partition.label(atom) };
    scene.atoms.iter().map(label).collect()
}

/// The energy of a state. It shares only the models' densities with the sampler.
pub fn energy(scene: &Scene, solution: &Solution) -> f64 {
    let Energy { prior, likelihood, models } = &*scene.posterior.energy;
    let labels = pixel_labels(scene, solution);
    let mut total = 0.0;
    for (label, model) in solution.models.iter().enumerate() {
        let (region, kind) = (statistics(&scene.image, pixels_of(&labels, label)), model.kind());
        let is_texture = matches!(model, Model::Texture);
        let weight = if is_texture { likelihood.texture_beta } else { likelihood.beta };
        total += prior.region
            + prior.area * region.area().powf(0.9)
            + prior.complexity * kind.parameter_count(likelihood.channels) as f64
            + (models.len() as f64).ln()
            + weight * region.area() * likelihood.offsets[kind as usize]
            - likelihood.log_density(&region, model)
            - features::log_marginal(likelihood, &region);
    }
    for (&[a, b], boundary) in scene.posterior.graph.ends().iter().zip(&scene.posterior.boundaries)
    {
        if solution.partition.label(a) != solution.partition.label(b) {
            total += prior.length * boundary.length - likelihood.evidence * boundary.strength;
        }
    }
    total
}

pub fn log_normal(x: f64, mean: f64, deviation: f64) -> f64 {
    -0.5 * ((x - mean) / deviation).powi(2) - (deviation * TAU.sqrt()).ln()
}

pub fn log_sum(terms: impl IntoIterator<Item = f64>) -> f64 {
    let terms: Vec<_> = terms.into_iter().collect();
    let largest = terms.iter().copied().fold(f64::MIN, f64::max);
    largest + terms.iter().map(|term| (term - largest).exp()).sum::<f64>().ln()
}

pub fn mixture_log_prior(parameters: &Parameters, channels: usize) -> f64 {
    let term = |i: usize| log_normal(parameters[i], mixture::prior(i).0, mixture::prior(i).1);
    (0..mixture::parameter_count(channels)).map(term).sum()
}

/// The probability that a mixture gives each cell in use.
pub fn mixture_chances(likelihood: &Likelihood, parameters: &Parameters) -> Vec<f64> {
    let book = &likelihood.codebook;
    let mut chances = vec![0.0; book.used];
    for (component, log_odds) in [parameters[0], -parameters[0]].into_iter().enumerate() {
        let log_mass = |cell: usize| {
            let log_density = |channel: usize| {
                let own = &parameters[1 + 4 * channel + component..];
                log_normal(book.centres[channel][cell], own[0], own[2].exp())
            };
            book.log_volumes[cell] + (0..likelihood.channels).map(log_density).sum::<f64>()
        };
        let log_masses: Vec<_> = (0..book.used).map(log_mass).collect();
        let log_total = log_sum(log_masses.iter().copied());
        for (chance, log_mass) in chances.iter_mut().zip(log_masses) {
            *chance += (log_mass - log_total).exp() / (1.0 + (-log_odds).exp());
        }
    }
    chances
}

/// The prior weight of the level and of each control point in a pixel's mean, each of which is then
/// standard normal in units of the noise.
pub fn mean_basis(image: &Image, kind: ModelKind, pixel: usize) -> Vec<f64> {
    let mut basis = vec![gaussian::PRIOR_COUNT.powf(-0.5)];
    if kind == ModelKind::Shading {
        let bernstein = |t: f64| {
            let s = 1.0 - t;
            [s * s * s, 3.0 * s * s * t, 3.0 * s * t * t, t * t * t]
        };
        let [across, down] = image.position(pixel).map(bernstein);
        let deviation = shading::CONTROL_VARIANCE.sqrt();
        basis.extend(down.iter().flat_map(|y| across.map(|x| deviation * x * y)));
    }
    basis
}

pub fn dot(a: &[f64], b: &[f64]) -> f64 {
    a.iter().zip(b).map(|(a, b)| a * b).sum()
}

/// The lower triangular root of a positive definite matrix.
pub struct Cholesky(Vec<Vec<f64>>);

impl Cholesky {
    pub fn new(size: usize, entry: impl Fn(usize, usize) -> f64) -> Self {
        let mut root = Self(Vec::new());
        for i in 0..size {
            let mut row = root.whiten(|j| entry(i, j));
            row.push((entry(i, i) - dot(&row, &row)).sqrt());
            root.0.push(row);
        }
        root
    }

    /// `L^-1 v`.
    pub fn whiten(&self, vector: impl Fn(usize) -> f64) -> Vec<f64> {
        let mut solved = Vec::new();
        for (i, row) in self.0.iter().enumerate() {
            solved.push((vector(i) - dot(row, &solved)) / row[i]);
        }
        solved
    }

    pub fn log_determinant(&self) -> f64 {
        self.0.iter().enumerate().map(|(i, row)| 2.0 * row[i].ln()).sum()
    }
}
