//! The gradient of several planes at once, as a structure tensor.

use super::interior::Interior;
use crate::Plane;
use crate::filter::WIDE;
use crate::math::vectorised;
use crate::plane::scratch_rows;

/// Squared gradients summed over planes: their total, and their sum as vectors of twice the angle.
pub(super) struct Tensor {
    pub energy: Plane,
    pub cosine: Plane,
    pub sine: Plane,
}

impl Tensor {
    /// The tensor of planes of the given size. Without planes it is zero.
    pub fn of(planes: &[Plane], size: (usize, usize)) -> Self {
        let sums = Plane::many_from_rows(3, size, 2 * size.0, |y, rows, scratch| {
            let [along_x, along_y] = scratch_rows(scratch, size.0);
            let [energy, cosine, sine] = rows else { return };
            for plane in planes {
                plane.gradient_row(y, along_x, along_y);
                add_energy(energy, along_x, along_y);
                add_angle(cosine, sine, along_x, along_y);
            }
        });
        let [energy, cosine, sine] = sums.try_into().expect("three planes were asked for");
        Self { energy, cosine, sine }
    }

    pub fn map(&self, function: impl Fn(&Plane) -> Plane) -> Self {
        Self {
            energy: function(&self.energy),
            cosine: function(&self.cosine),
            sine: function(&self.sine),
        }
    }

    pub fn blurred(&self) -> Self {
        self.map(|plane| plane.blurred(WIDE, 1))
    }

    pub fn extended(self, interior: &Interior) -> Self {
        let [energy, cosine, sine] =
            [self.energy, self.cosine, self.sine].map(|plane| interior.extend(plane));
        Self { energy, cosine, sine }
    }

    pub fn plus(self, other: &Self) -> Self {
        let add = |a, b| a + b;
        Self {
            energy: self.energy.combine(&other.energy, add),
            cosine: self.cosine.combine(&other.cosine, add),
            sine: self.sine.combine(&other.sine, add),
        }
    }

    /// The orientation as a vector whose length, below 1, says how well the gradients agree.
    pub fn direction(self, floor: f32) -> [Plane; 2] {
        [self.cosine, self.sine]
            .map(|part| part.combine(&self.energy, |part, energy| part / (energy + floor)))
    }
}

/// The inner product of two directions: 1 if both are clear and parallel, -1 if perpendicular.
pub(super) fn agreement(a: &[Plane; 2], b: &[Plane; 2]) -> Plane {
    let product = |part: usize| a[part].clone().combine(&b[part], |a, b| a * b);
    product(0).combine(&product(1), |a, b| a + b)
}

/// [`Tensor::energy`] alone.
pub(super) fn gradient_energy<'a>(
    planes: impl Iterator<Item = &'a Plane> + Clone + Sync,
    size: (usize, usize),
) -> Plane {
    Plane::from_rows(size, 2 * size.0, |y, energy, scratch| {
        let [along_x, along_y] = scratch_rows(scratch, size.0);
        for plane in planes.clone() {
            plane.gradient_row(y, along_x, along_y);
            add_energy(energy, along_x, along_y);
        }
    })
}

vectorised! {
    fn add_energy(energy: &mut [f32], along_x: &[f32], along_y: &[f32]) {
        for ((energy, x), y) in energy.iter_mut().zip(along_x).zip(along_y) {
            *energy += x * x + y * y;
        }
    }

    fn add_angle(cosine: &mut [f32], sine: &mut [f32], along_x: &[f32], along_y: &[f32]) {
        for (((cosine, sine), x), y) in cosine.iter_mut().zip(sine).zip(along_x).zip(along_y) {
            *cosine += x * x - y * y;
            *sine += 2.0 * x * y;
        }
    }
}
