//! Every density integrates to 1 over what it observes.

use ddcore_sampler::models::ModelKind;
use ddcore_sampler::models::mixture::{Mixture, Parameters, Window, parameter_count};
use ddcore_sampler::models::texture::{BINS, FILTERS};
use ddcore_sampler::{Choices, Generator, PixelEnergy, Statistics};

use crate::reference::{self, log_normal, log_sum, mixture_log_prior};
use crate::scene::{Image, palette, random_model, random_parameters, tuples};
use crate::tools::{Mean, assert_close, uniform};

/// Integrates a density over all that a model observes of the image's first pixel.
fn total_mass(image: &mut Image, kind: ModelKind, log_density: impl Fn(&Image) -> f64) -> f64 {
    if matches!(kind, ModelKind::Histogram | ModelKind::Mixture) {
        let book = image.palette.codebook.clone();
        let in_cell = |cell: usize| {
            image.palette.cells[0] = cell as u8;
            (log_density(image) + book.log_volumes[cell]).exp()
        };
        return (0..book.used).map(in_cell).sum();
    }

    // Colour and codes are independent, and the density of codes is relative to uniform.
    let at_start = log_density(image);
    let (start, bins) = (image.texture[0], Vec::from_iter(0..BINS as u8));
    let over_codes = Mean::of(tuples(&bins, FILTERS).map(|codes| {
        image.texture[0].copy_from_slice(&codes);
        (log_density(image) - at_start).exp()
    }));
    image.texture[0] = start;

    // The trapezium rule after x = 4 sinh(t), which draws in Student's tails.
    let (reach, step) = if image.colour.len() == 1 { (150, 0.1) } else { (16, 0.25) };
    let nodes: Vec<_> = (-reach..=reach).map(|i| f64::from(i) * step).collect();
    let over_colour = tuples(&nodes, image.colour.len()).map(|point| {
        for ((plane, origin), t) in image.colour.iter_mut().zip(image.palette.origin).zip(&point) {
            plane[0] = (origin + 4.0 * t.sinh()) as f32;
        }
        log_density(image).exp() * point.iter().map(|t| 4.0 * t.cosh() * step).product::<f64>()
    });
    over_codes.value() * over_colour.sum::<f64>()
}

/// The joint density of pixels is the product of each one's density given those before.
#[test]
fn one_more_pixel_has_a_normalised_density() {
    for (channels, known) in [(1, 0), (1, 1), (1, 29), (3, 29)] {
        for kind in ModelKind::ALL {
            let random = &mut Generator::new(known as u64);
            let mut image = Image::random(6, 5, channels, random);
            let likelihood = image.plain_likelihood();
            let model = random_model(kind, &likelihood, random);
            let region = reference::statistics(&image, 1..=known);
            let before = likelihood.log_density(&region, &model);
            if known == 0 && kind != ModelKind::Mixture {
                assert_close(before, 0.0, 1e-9, ("no pixels", kind));
            }
            let mass = total_mass(&mut image, kind, |image| {
                let mut larger: Statistics = region.clone();
                reference::add_pixel(&mut larger, image, 0);
                likelihood.log_density(&larger, &model) - before
            });
            assert_close(mass, 1.0, 1e-4, (kind, channels, known));
        }
    }
}

#[test]
fn fitted_models_give_a_pixel_a_normalised_density() {
    for channels in [1, 3] {
        for kind in ModelKind::ALL {
            let random = &mut Generator::new(3);
            let mut image = Image::random(10, 10, channels, random);
            let likelihood = image.plain_likelihood();
            let model = random_model(kind, &likelihood, random);
            let region = reference::statistics(&image, 0..100);
            let fitted = PixelEnergy::fit(&likelihood, &region, &model, 1.0, 1.0);
            let mass = total_mass(&mut image, kind, |image| -fitted.at(&image.pixels(), 0, 0));
            assert_close(mass, 1.0, 1e-3, (kind, channels));
        }
    }
}

/// Histograms and mixtures are densities of colour only if the cells' volumes tile the colours.
#[test]
fn cells_of_evenly_spread_greys_add_up_to_their_range() {
    let random = &mut Generator::new(4);
    for range in [20.0, 100.0] {
        let greys = (0..20_000).map(|_| uniform(random, 0.0..range) as f32).collect();
        let book = palette(&[greys]).codebook;
        let volume = book.log_volumes[..book.used].iter().map(|log| log.exp()).sum();
        assert_close(volume, range, 0.05, ("the volume of cells", book.used));
    }
}

fn median(mut values: Vec<f64>) -> f64 {
    values.sort_by(f64::total_cmp);
    values[values.len() / 2]
}

/// Against a known density `r`, the mean of `q / r` over draws of `r` is the integral of `q`. The
/// mean of `r / q` over the window's own draws is 1 if `q` is their density.
#[test]
fn windows_integrate_to_one_and_match_their_draws() {
    const DRAWS: usize = 30_000;
    let random = &mut Generator::new(7);
    for (channels, area, temperature) in [(1, 0, 1.0), (1, 2, 1.0), (1, 60, 2.5), (3, 20, 0.5)] {
        let image = Image::random(10, 6, channels, random);
        let (likelihood, count) = (&image.plain_likelihood(), parameter_count(channels));
        let window = match area {
            0 => Window::blind(),
            _ => Window::new(likelihood, &reference::statistics(&image, 0..area), temperature),
        };
        let mut draw = || *window.draw(likelihood, random).parameters();

        // The known density is half the prior, and half a normal that is fitted to some draws.
        let pilot: Vec<_> = (0..2_000).map(|_| draw()).collect();
        let centre: Parameters =
            std::array::from_fn(|i| median(pilot.iter().map(|p| p[i]).collect()));
        let width =
            |i: usize| 1.4 * median(pilot.iter().map(|p| (p[i] - centre[i]).abs()).collect());
        let widths: Parameters = std::array::from_fn(width);
        let ratio = |parameters: Parameters| {
            let fitted = (0..count).map(|i| log_normal(parameters[i], centre[i], widths[i])).sum();
            let known = log_sum([fitted, mixture_log_prior(&parameters, channels)]) - 2f64.ln();
            (window.log_density(likelihood, &Mixture::new(likelihood, parameters)) - known).exp()
        };

        let inverse = Mean::of((0..DRAWS).map(|_| 1.0 / ratio(draw())));
        let integral = Mean::of((0..DRAWS).map(|_| match random.coin(0.5) {
            true => ratio(random_parameters(random)),
            false => ratio(std::array::from_fn(|i| centre[i] + widths[i] * random.normal())),
        }));
        for (mean, name) in [(integral, "integral"), (inverse, "draws")] {
            assert!(mean.error() < 0.012, "{name}: an error of {} tests little", mean.error());
            mean.assert_is(1.0, (name, channels, area));
        }
    }
}
