//! Boundaries at full size.

use ddcore_image::*;

use crate::common::*;

const SIDE: usize = 1060;
const WORKING: usize = 120;

/// The boundary error of a disc whose working labels are `shift` working pixels off.
fn error(contrast: f32, deviation: f32, shift: usize) -> f32 {
    let (sides, mut noise) = (disc(SIDE), normal(0));
    let picture = Plane::from_fn(SIDE, SIDE, |x, y| {
        contrast * f32::from(sides[(x, y)]) + deviation * noise()
    });
    let image = grey(&picture);
    let centre = |at: usize| ((2 * at + 1) * SIDE / (2 * WORKING)).min(SIDE - 1);
    let labels =
        Plane::from_fn(WORKING, WORKING, |x, y| u32::from(sides[(centre(x + shift), centre(y))]));
    let full = upscale(&labels, &Working::new(&image, WORKING, WORKING).unwrap(), &image);
    assert_eq!(assert_partition(&full, None), 2);
    boundary_error(&full, &sides)
}

#[test]
fn boundaries_are_found_under_noise_and_from_shifted_labels() {
    let errors = [error(1.0, 0.0, 0), error(1.0, 0.0, 1), error(1.0, 0.3, 1), error(1.0, 1.0, 1)];
    assert!(errors[0] < 0.05 && errors.iter().all(|&error| error < 1.5), "{errors:?}");
}

#[test]
fn boundaries_without_contrast_are_smooth() {
    // Blocks of the working size would be off by about 2.2.
    let errors = [error(0.0, 0.0, 0), error(0.0, 1.0, 0)];
    assert!(errors.iter().all(|&error| error < 1.4), "{errors:?}");
}

#[test]
fn an_island_cut_off_by_the_mask_is_its_own_region() {
    let picture = Plane::filled(200, 200, 1.0);
    let mask = Plane::from_fn(200, 200, |x, y| x.abs_diff(55).max(y.abs_diff(55)) != 2);
    let image = grey(&picture).with_mask(&mask.data).unwrap();
    let full = upscale(&Plane::filled(20, 20, 0), &Working::new(&image, 20, 20).unwrap(), &image);
    assert_eq!(assert_partition(&full, image.mask()), 2);
}
