//! Pictures and checks that the tests share.

use ddcore_image::{Cues, FilterBank, Image, MASKED, Plane, Samples, Working, classic_cues};
use proptest::test_runner::{Config, RngSeed};
use rand::SeedableRng;
use rand_distr::{Distribution, StandardNormal};
use rand_xoshiro::Xoshiro256PlusPlus;

pub fn seeded(cases: u32) -> Config {
    Config { cases, rng_seed: RngSeed::Fixed(0), failure_persistence: None, ..Config::default() }
}

/// A source of standard normal numbers.
pub fn normal(seed: u64) -> impl FnMut() -> f32 {
    let mut rng = Xoshiro256PlusPlus::seed_from_u64(seed);
    move || StandardNormal.sample(&mut rng)
}

pub fn grey(picture: &Plane) -> Image<'_> {
    Image::new(Samples::F32(&picture.data), picture.width, picture.height, 1).unwrap()
}

pub fn unreduced(image: &Image) -> Working {
    Working::new(image, image.width(), image.height()).unwrap()
}

pub fn cues(working: &Working) -> Cues {
    classic_cues(working, &FilterBank::new(working))
}

/// Connected components by flood fill.
pub fn flooded(labels: &Plane<u32>) -> (Plane<u32>, usize) {
    let (mut result, mut count) = (labels.map(|_| MASKED), 0);
    for (pixel, &label) in labels.data.iter().enumerate() {
        if label == MASKED || result.data[pixel] != MASKED {
            continue;
        }
        let mut stack = vec![(pixel % labels.width, pixel / labels.width)];
        while let Some(at @ (x, y)) = stack.pop() {
            if x < labels.width && y < labels.height && labels[at] == label && result[at] == MASKED
            {
                result[at] = count;
                stack.extend([
                    (x + 1, y),
                    (x, y + 1),
                    (x.wrapping_sub(1), y),
                    (x, y.wrapping_sub(1)),
                ]);
            }
        }
        count += 1;
    }
    (result, count as usize)
}

/// Asserts that labels are connected, in raster order and masked just where they should be.
pub fn assert_partition(labels: &Plane<u32>, valid: Option<&[bool]>) -> usize {
    for (pixel, &label) in labels.data.iter().enumerate() {
        assert_eq!(label != MASKED, valid.is_none_or(|valid| valid[pixel]));
    }
    let (expected, count) = flooded(labels);
    assert!(*labels == expected, "labels are not connected components in raster order");
    count
}

/// The pixels outside the commonest side of their label, per pixel of the boundary between sides.
pub fn boundary_error(labels: &Plane<u32>, sides: &Plane<bool>) -> f32 {
    let mut votes = vec![[0usize; 2]; *labels.data.iter().max().unwrap() as usize + 1];
    for (&label, &side) in labels.data.iter().zip(&sides.data) {
        votes[label as usize][usize::from(side)] += 1;
    }
    let wrong: usize = votes.iter().map(|votes| votes[0].min(votes[1])).sum();
    let on_boundary = |x: usize, y: usize| {
        let neighbours = [(x + 1, y), (x, y + 1), (x.max(1) - 1, y), (x, y.max(1) - 1)];
        sides[(x, y)] && neighbours.iter().any(|&at| !sides[at])
    };
    let boundary = Plane::from_fn(sides.width - 1, sides.height - 1, on_boundary);
    wrong as f32 / boundary.data.iter().filter(|&&on| on).count() as f32
}

/// A disc that fills most of a square.
pub fn disc(side: usize) -> Plane<bool> {
    let length = side as f32;
    Plane::from_fn(side, side, |x, y| {
        (x as f32 - 0.47 * length).hypot(y as f32 - 0.52 * length) < 0.33 * length
    })
}
