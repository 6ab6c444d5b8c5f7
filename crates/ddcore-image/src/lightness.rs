//! An image's first colour plane alone, for work that has no use for the others.

use crate::colour::luv;
use crate::math::update;
use crate::reduce::Reduction;
use crate::{Image, ImageError, Kind, Plane, Scaling, Working};

/// The first of [`Working::colour`] at the image's own size, and [`Working::step`].
pub fn lightness(image: &Image) -> Result<(Plane, f32), ImageError> {
    let (width, height) = (image.width(), image.height());
    if Kind::of(image) != Kind::Rgb {
        let mut working = Working::new(image, width, height)?;
        return Ok((working.colour.swap_remove(0), working.step));
    }
    let reduction = Reduction::new(image, width, height)?;
    let levels = Scaling::fit(image, Kind::Rgb).levels;
    let finish = |pixels: &[f32], rows: &mut [&mut [f32]]| {
        update(
            rows[0],
            pixels.as_chunks().0,
            #[inline(always)]
            |_, [red, green, blue]| luv(red, green, blue)[0],
        );
    };
    let mut planes = reduction.average(move |value| levels.apply(value), 1, finish);
    Ok((planes.swap_remove(0), 100.0 * levels.step))
}
