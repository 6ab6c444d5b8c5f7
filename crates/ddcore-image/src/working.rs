//! The image at working size, on scales that do not depend on how it was stored.

use crate::colour::{luv_rows, split_rgb};
use crate::components::project;
use crate::math::update;
use crate::reduce::Reduction;
use crate::{Image, ImageError, Kind, Plane, Scaling};

/// An image reduced to the size at which it is segmented. Masked pixels hold a smooth fill.
#[derive(Debug, Clone)]
pub struct Working {
    /// Columns.
    pub width: usize,
    /// Rows.
    pub height: usize,
    /// What the bands mean.
    pub kind: Kind,
    /// One or three gamma-coded planes in 0..1.
    pub display: Vec<Plane>,
    /// One to three planes on a scale of about 100: grey, L\*u\*v\*, or principal components.
    pub colour: Vec<Plane>,
    /// Up to eight further principal components, on the same scale.
    pub extra: Vec<Plane>,
    /// If there is a mask, which pixels have a valid source pixel.
    pub valid: Option<Plane<bool>>,
    /// The input's quantisation step in `colour` units, at least that of 8 bits.
    pub step: f32,
    pub(crate) scaling: Scaling,
}

impl Working {
    /// Averages `image` by area to a size no larger than its own.
    pub fn new(image: &Image, width: usize, height: usize) -> Result<Self, ImageError> {
        let reduction = Reduction::new(image, width, height)?;
        Ok(Self::reduced(&reduction, Scaling::fit(image, Kind::of(image)), (width, height)))
    }

    /// The same with a given scaling.
    ///
    /// # Panics
    /// If that was fitted to another number of bands.
    pub fn scaled(
        image: &Image,
        scaling: &Scaling,
        (width, height): (usize, usize),
    ) -> Result<Self, ImageError> {
        assert_eq!(image.bands(), scaling.bands, "the scaling must have the image's bands");
        Ok(Self::reduced(&Reduction::new(image, width, height)?, scaling.clone(), (width, height)))
    }

    /// The same at a larger size, by linear interpolation.
    pub fn enlarged(self, size: (usize, usize)) -> Self {
        let enlarge = |planes: Vec<Plane>| planes.iter().map(|plane| plane.resized(size)).collect();
        let valid = self.valid.map(|valid| {
            let source = |at: usize, large: usize, small: usize| (2 * at + 1) * small / (2 * large);
            Plane::from_fn(size.0, size.1, |x, y| {
                valid.row(source(y, size.1, valid.height))[source(x, size.0, valid.width)]
            })
        });
        let [display, colour, extra] = [self.display, self.colour, self.extra].map(enlarge);
        Self { width: size.0, height: size.1, display, colour, extra, valid, ..self }
    }

    fn reduced(reduction: &Reduction, scaling: Scaling, (width, height): (usize, usize)) -> Self {
        let Scaling { kind, bands, levels, .. } = scaling;
        let convert = move |value| levels.apply(value);
        let mut extra = Vec::new();
        let (display, colour) = match &scaling.components {
            None if kind == Kind::Grey => {
                let display = reduction.average(convert, 1, |means, rows| match bands {
                    1 => rows[0].copy_from_slice(means),
                    _ => update(rows[0], means.as_chunks().0, |_, [red, _, _]| red),
                });
                let colour = display[0].map(|value| 100.0 * value);
                (display, vec![colour])
            }
            None => {
                let mut display = reduction.average(convert, 6, |means, rows| {
                    if let [red, green, blue, lightness, u, v] = rows {
                        split_rgb(means, red, green, blue);
                        luv_rows([red, green, blue], lightness, u, v);
                    }
                });
                let colour = display.split_off(3);
                (display, colour)
            }
            Some(fitted) => {
                let count = scaling.component_count();
                let mut colour = reduction
                    .average(convert, count, |means, rows| project(fitted, means, 50.0, rows));
                extra = colour.split_off(count.min(3));

                let shown = &colour[..if count >= 3 { 3 } else { 1 }];
                let display =
                    shown.iter().map(|plane| plane.map(|value| (value / 100.0).clamp(0.0, 1.0)));
                (display.collect(), colour)
            }
        };
        let (valid, step) = (reduction.valid(), 100.0 * levels.step);
        Self { width, height, kind, display, colour, extra, valid, step, scaling }
    }
}
