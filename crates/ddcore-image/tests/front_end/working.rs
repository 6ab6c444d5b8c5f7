//! Levels, reduction and refusals.

use ddcore_image::*;
use proptest::prelude::*;

use crate::common::*;

fn contrast(plane: &Plane) -> f32 {
    let values = || plane.data.iter().copied();
    values().fold(f32::MIN, f32::max) - values().fold(f32::MAX, f32::min)
}

proptest! {
    #![proptest_config(seeded(300))]

    #[test]
    fn storage_type_does_not_matter(bands in 1..5usize, level in 0.0..255f32, spread in 0.0..9f32, seed: u64) {
        let mut noise = normal(seed);
        let bytes: Vec<_> = (0..60 * 50 * bands).map(|_| (level + spread * spread * noise()) as u8).collect();
        let planes = |samples| {
            let working = Working::new(&Image::new(samples, 60, 50, bands).unwrap(), 47, 39).unwrap();
            (working.display, working.colour, working.extra, working.step)
        };
        let floats = [1.0, 255.0].map(|unit| bytes.iter().map(|&byte| f32::from(byte) / unit).collect::<Vec<_>>());
        let words = [16, 257].map(|unit| bytes.iter().map(|&byte| u16::from(byte) * unit).collect::<Vec<_>>());
        let expected = planes(Samples::U8(&bytes));
        for (floats, words) in floats.iter().zip(&words) {
            prop_assert!(planes(Samples::F32(floats)) == expected);
            prop_assert!(planes(Samples::U16(words)) == expected);
        }
    }
}

#[test]
fn grey_stored_as_rgb_is_grey() {
    let mut noise = normal(1);
    let picture = Plane::from_fn(90, 80, |_, _| noise());
    let triples: Vec<_> = picture.data.iter().flat_map(|&value| [value; 3]).collect();
    let working = unreduced(&Image::new(Samples::F32(&triples), 90, 80, 3).unwrap());
    assert_eq!(working.kind, Kind::Grey);
    assert!(working.colour == unreduced(&grey(&picture)).colour);
}

#[test]
fn few_close_levels_stay_faint_and_drawings_keep_their_contrast() {
    for base in [0, 120] {
        let ramp = unreduced(&grey(&Plane::from_fn(100, 40, |x, _| (base + x / 10) as f32)));
        let range = contrast(&ramp.display[0]);
        // The step is at least one of the ramp's, of which there are at most nine.
        assert!(range < 0.05 && ramp.step >= 100.0 * range / 9.0);
    }
    let dot = unreduced(&grey(&Plane::from_fn(300, 300, |x, y| f32::from((x, y) == (7, 9)))));
    assert!(contrast(&dot.display[0]) == 1.0 && dot.step < 0.4);
}

#[test]
fn hot_pixels_are_clamped_and_small_objects_stand_out() {
    let mut noise = normal(2);
    let mut picture = Plane::from_fn(300, 300, |_, _| noise());
    let deviation =
        |plane: &Plane| plane.data.windows(2).map(|pair| (pair[0] - pair[1]).abs()).sum::<f32>();
    let plain = deviation(&unreduced(&grey(&picture)).display[0]);
    picture.data.iter_mut().step_by(9973).for_each(|value| *value = 1e6);
    assert!(deviation(&unreduced(&grey(&picture)).display[0]) > 0.95 * plain);

    let spot = Plane::from_fn(300, 300, |x, y| {
        noise() + if x / 5 == 9 && y / 5 == 9 { 50.0 } else { 0.0 }
    });
    let display = &unreduced(&grey(&spot)).display[0];
    assert_eq!(display.data.iter().filter(|&&value| value > 0.8).count(), 25);
}

#[test]
fn reduction_averages_by_area() {
    let image = Image::new(Samples::U8(&[0, 30, 60, 90, 120]), 5, 1, 1).unwrap();
    let working = Working::new(&image.with_data_range(0.0, 1023.0).unwrap(), 2, 1).unwrap();
    for (found, expected) in working.display[0].data.iter().zip([24.0, 96.0]) {
        assert!((found * 1023.0 - expected).abs() < 1e-3);
    }
}

#[test]
fn the_first_component_finds_a_difference_spread_over_bands() {
    let (mut noise, sides) = (normal(3), disc(64));
    let spectrum: Vec<_> = (0..100).map(|_| noise()).collect();
    let pixel = |&inside: &bool| {
        spectrum.iter().map(|band| f32::from(inside) * band + 0.7 * noise()).collect::<Vec<_>>()
    };
    let values: Vec<_> = sides.data.iter().flat_map(pixel).collect();
    let working = unreduced(&Image::new(Samples::F32(&values), 64, 64, 100).unwrap());
    let first = &working.colour[0];
    let middle = (first[(0, 0)] + first[(32, 32)]) / 2.0;
    assert_eq!(boundary_error(&first.map(|value| u32::from(value > middle)), &sides), 0.0);
    assert_eq!(working.extra.len(), 8);
}

#[test]
fn bad_input_is_refused() {
    let values = [0.0, 1.0, f32::INFINITY, 2.0];
    let image = |width, height, bands| Image::new(Samples::F32(&values), width, height, bands);
    assert!(matches!(image(0, 4, 1), Err(ImageError::Empty { .. })));
    assert!(matches!(image(3, 1, 1), Err(ImageError::Length { .. })));
    assert!(matches!(image(1, 1, MAX_BANDS + 1), Err(ImageError::TooManyBands { .. })));
    assert!(matches!(image(usize::MAX, 2, 1), Err(ImageError::TooManyPixels { .. })));
    let image = image(2, 2, 1).unwrap();
    assert!(image.with_mask(&[true]).is_err() && image.with_data_range(1.0, 1.0).is_err());
    assert!(matches!(Working::new(&image, 3, 2), Err(ImageError::WorkingSize { .. })));
    assert!(matches!(
        Working::new(&image, 2, 2),
        Err(ImageError::NotFinite { row: 1, column: 0, .. })
    ));
}
