//! The image as templates see it, and its filtering: SUM1.

use ddcore_host::Lazy;
use ddcore_image::gabor::GaborBank;
use ddcore_image::{Image, ImageError, Plane, lightness};

use crate::Filtered;
use crate::lattice::Lattice;
use crate::normalise::{SHARES, normalise};

/// The energy of an edge of about 2% of the image's range. Fainter ones fade out.
const FAINT: f32 = 8.0;
const LEAST_CONTRAST: f32 = 1e-3;

static BANK: Lazy<GaborBank> = Lazy::new(|| GaborBank::new(7.0, 2.5, 3.5));

/// The filters that elements stand for.
pub fn bank() -> &'static GaborBank {
    &BANK
}

/// An image's lightness on a scale of about 100, whatever its storage. Masked areas are smooth.
#[derive(Debug, Clone)]
pub struct Grey {
    plane: Plane,
    /// The energy that is added to the local mean, so that faint noise is not amplified.
    floor: f32,
    shares: (f32, f32),
}

impl Grey {
    /// The lightness of a grey or RGB image, or the first principal component of other bands.
    pub fn new(image: &Image) -> Result<Self, ImageError> {
        let (plane, step) = lightness(image)?;
        Ok(Self { plane, floor: FAINT + step * step, shares: SHARES })
    }

    /// Height and width in pixels.
    pub fn size(&self) -> (usize, usize) {
        (self.plane.height, self.plane.width)
    }

    /// The values.
    pub fn plane(&self) -> &Plane {
        &self.plane
    }

    /// Whether it is all one shade.
    pub fn is_blank(&self) -> bool {
        let values = &self.plane.data;
        values.iter().all(|value| (value - values[0]).abs() < LEAST_CONTRAST)
    }

    /// This image at another height and width, neither of them 0.
    pub fn resized(&self, (height, width): (usize, usize)) -> Self {
        Self { plane: self.plane.resized((width, height)), ..*self }
    }

    /// This image, to be filtered against the local mean of all orientations alone. That
    /// keeps which way a texture runs, but the weights of likelihood scoring do not hold for it.
    pub fn evenly_normalised(self) -> Self {
        Self { shares: (0.0, 1.0), ..self }
    }

    /// The maps of this image at another size.
    pub fn filter_at(&self, size: (usize, usize), shift: usize) -> Filtered {
        if size == self.size() { self.filter(shift) } else { self.resized(size).filter(shift) }
    }

    /// The maps of this image, for elements that move up to `shift` cells either way.
    ///
    /// # Panics
    /// If that is over [`MAX_SHIFT`](crate::MAX_SHIFT).
    pub fn filter(&self, shift: usize) -> Filtered {
        let sum1 = normalise(
            &BANK.energies(&self.plane),
            Lattice::of(self.size()),
            self.floor,
            self.shares,
        );
        Filtered::new(self.size(), sum1, shift)
    }
}
