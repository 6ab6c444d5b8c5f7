//! Texture codes are uniform under noise and tell textures apart.

use std::f32::consts::TAU;

use ddcore_image::*;

use crate::common::*;

type Histograms = [[f32; TEXTURE_BINS]; TEXTURE_FILTERS];

fn histograms(side: usize, value: impl FnMut(usize, usize) -> f32) -> Histograms {
    let codes =
        texture_codes(&FilterBank::new(&unreduced(&grey(&Plane::from_fn(side, side, value)))));
    let mut shares = Histograms::default();
    for pixel in &codes.data {
        for (shares, &code) in shares.iter_mut().zip(pixel) {
            shares[usize::from(code)] += 1.0 / codes.data.len() as f32;
        }
    }
    shares
}

/// The greatest total variation distance over the filters.
fn distance(a: &Histograms, b: &Histograms) -> f32 {
    let of_filter =
        |filter: usize| a[filter].iter().zip(b[filter]).map(|(a, b)| (a - b).abs() / 2.0).sum();
    (0..TEXTURE_FILTERS).map(of_filter).fold(0.0, f32::max)
}

#[test]
fn codes_are_uniform_without_texture() {
    let mut noise = normal(0);
    let cases = [
        ("constant", histograms(400, |_, _| 7.0)),
        ("Gaussian", histograms(400, |_, _| noise())),
        ("faint", histograms(400, |_, _| (100.0 + 0.7 * noise()).round())),
        ("binary", histograms(400, |_, _| noise().signum())),
        ("skewed", histograms(400, |_, _| noise().hypot(noise()).powi(2))),
        ("ramp", histograms(400, |x, y| x as f32 + 0.37 * y as f32)),
        ("8-bit ramp", histograms(400, |x, y| (0.5 * x as f32 + 0.1 * y as f32).round())),
        ("ten levels", histograms(400, |x, _| (x / 40) as f32)),
    ];
    let gaps = cases
        .map(|(name, found)| (name, distance(&found, &[[0.125; TEXTURE_BINS]; TEXTURE_FILTERS])));
    assert!(gaps[..6].iter().all(|gap| gap.1 < 0.03), "{gaps:?}");
    assert!(gaps.iter().all(|gap| gap.1 < 0.1), "{gaps:?}");
}

#[test]
fn noisy_gratings_differ_by_orientation_and_wavelength() {
    let mut noise = normal(1);
    let mut grating = |degrees: f32, wavelength: f32| {
        let (sine, cosine) = degrees.to_radians().sin_cos();
        histograms(64, |x, y| {
            (TAU * (x as f32 * cosine + y as f32 * sine) / wavelength).sin() + 0.2 * noise()
        })
    };
    for wavelength in [3.0, 4.0, 6.0, 8.0, 11.0, 16.0] {
        for degrees in [0.0, 13.0, 35.0, 80.0] {
            let base = grating(degrees, wavelength);
            let turned = distance(&base, &grating(degrees + 20.0, wavelength));
            let finer = distance(&base, &grating(degrees, (wavelength / 1.5f32).max(2.4)));
            assert!(
                turned > 0.2 && (finer > 0.2 || wavelength < 4.5),
                "{wavelength} {degrees}: {turned} {finer}"
            );
        }
    }
}
