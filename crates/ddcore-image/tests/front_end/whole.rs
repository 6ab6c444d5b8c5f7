//! Properties of all stages together, over shapes, band counts and masks.

use ddcore_image::*;
use proptest::prelude::*;

use crate::common::*;

type Outputs = (Vec<Plane>, Plane<[u8; 4]>, Plane, Features, Plane<u32>, Plane<u32>);

fn run(image: &Image, (width, height): (usize, usize), spacing: f32) -> Outputs {
    let working = Working::new(image, width, height).unwrap();
    let bank = FilterBank::new(&working);
    let Cues { edges, features } = classic_cues(&working, &bank);
    assert!(edges.data.iter().all(|edge| (0.0..=1.0).contains(edge)));
    assert!(features.data.iter().all(|value| value.is_finite()) && features.depth <= MAX_FEATURES);
    let (labels, count) = atoms(&edges, working.valid.as_ref(), spacing);
    assert_eq!(
        assert_partition(&labels, working.valid.as_ref().map(|valid| &valid.data[..])),
        count
    );
    let full = upscale(&labels, &working, image);
    let regions = assert_partition(&full, image.mask());
    assert!(regions == count || image.mask().is_some());
    (working.colour, texture_codes(&bank), edges, features, labels, full)
}

proptest! {
    #![proptest_config(seeded(400))]

    #[test]
    fn any_input_gives_a_partition_that_masked_values_do_not_affect(
        (width, height) in (prop_oneof![1..4usize, 1..70usize], prop_oneof![1..4usize, 1..70usize]),
        bands in prop::sample::select(vec![1, 2, 3, 4, 20]),
        ratio in prop_oneof![Just(1.0), 1.0..12f32],
        spacing in 1.0..12f32,
        magnitude in prop::sample::select(vec![0.0, 1e-42, 1.0, 5e37]),
        threshold in -4.0..4f32,
        seed: u64,
    ) {
        let mut noise = normal(seed);
        let mut values: Vec<_> = (0..width * height * bands).map(|_| magnitude * noise()).collect();
        let mask = Plane::from_fn(width, height, |x, _| noise() + 2.0 * (x as f32 / 9.0).sin() > threshold).data;
        let size = ((width as f32 / ratio).ceil() as usize, (height as f32 / ratio).ceil() as usize);
        let image = Image::new(Samples::F32(&values), width, height, bands).unwrap();
        run(&image, size, spacing);
        let before = run(&image.with_mask(&mask).unwrap(), size, spacing);
        for (pixel, _) in values.chunks_mut(bands).zip(&mask).filter(|(_, valid)| !**valid) {
            pixel.fill(f32::NAN);
        }
        let image = Image::new(Samples::F32(&values), width, height, bands).unwrap();
        prop_assert!(before == run(&image.with_mask(&mask).unwrap(), size, spacing));
    }
}

#[test]
fn threads_do_not_change_results() {
    let mut noise = normal(0);
    let values: Vec<_> = (0..700 * 500 * 3).map(|_| noise()).collect();
    let image = Image::new(Samples::F32(&values), 700, 500, 3).unwrap();
    let [one, three] = [1, 3].map(|threads| {
        let pool = rayon::ThreadPoolBuilder::new().num_threads(threads).build().unwrap();
        pool.install(|| run(&image, (420, 300), 11.0))
    });
    assert!(one == three);
}
