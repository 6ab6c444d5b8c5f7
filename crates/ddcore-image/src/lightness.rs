//! An image's first colour plane alone, for work that has no use for the others.

use crate::colour::luv;
use crate::components::project;
use crate::math::update;
use crate::reduce::Reduction;
use crate::{Image, ImageError, Kind, Plane, Scaling};

/// The first colour plane of a [`Working`](crate::Working) of the image's own size, and its step.
pub fn lightness(image: &Image) -> Result<(Plane, f32), ImageError> {
    let reduction = Reduction::new(image, image.width(), image.height())?;
    let Scaling { kind, bands, levels, components } = Scaling::fit(image, Kind::of(image));
    let finish = |values: &[f32], rows: &mut [&mut [f32]]| match &components {
        Some(fitted) => project(fitted, values, 50.0, rows),
        None if kind == Kind::Rgb => update(
            rows[0],
            values.as_chunks().0,
            #[inline(always)]
            |_, [red, green, blue]| luv(red, green, blue)[0],
        ),
        None if bands == 1 => update(rows[0], values, |_, grey| 100.0 * grey),
        None => update(rows[0], values.as_chunks().0, |_, [red, _, _]| 100.0 * red),
    };
    let mut planes = reduction.average(move |value| levels.apply(value), 1, finish);
    Ok((planes.swap_remove(0), 100.0 * levels.step))
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::math::jitter;
    use crate::{Samples, Working};

    #[test]
    fn it_is_the_first_plane_of_the_working_image() {
        let mask: Vec<_> = (0..40 * 30).map(|pixel| pixel % 40 > 6).collect();
        for (bands, repeats) in [(1, 1), (3, 1), (3, 3), (7, 1)] {
            let value = |index: usize| (255.0 * (jitter((index / repeats) as u32) + 0.5)) as u8;
            let values: Vec<_> = (0..mask.len() * bands).map(value).collect();
            let image = Image::new(Samples::U8(&values), 40, 30, bands).unwrap();
            let image = image.with_mask(&mask).unwrap();
            let (plane, step) = lightness(&image).unwrap();
            let working = Working::new(&image, 40, 30).unwrap();
            let mut pairs = plane.data.iter().zip(&working.colour[0].data);
            assert!(pairs.all(|(a, b)| (a - b).abs() < 1e-3), "{bands} {repeats}");
            assert_eq!(step, working.step);
        }
    }
}
