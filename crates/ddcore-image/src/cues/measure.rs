//! The measurements that the classic boundary probability is a function of.

use rayon::prelude::*;

use super::interior::Interior;
use super::tensor::{Tensor, agreement, gradient_energy};
use crate::filter::{NARROW, SCALES, WIDE};
use crate::math::{add_scaled, larger, log2, update};
use crate::plane::scratch_rows;
use crate::{Features, FilterBank, Plane, Working};

/// Pixels along the side of a texture cell.
const CELL: usize = 4;
/// About the energy that dither leaves at each scale of the bank, in squared quantisation steps.
const DITHER_ENERGY: [f32; SCALES] = [0.64, 0.023, 0.00044];

/// Evidence for boundaries, mostly logarithms of gradient energies, so that sums of it can express
/// contrast relative to the surround. Public for the recipe that fits the constants.
#[derive(Debug, Clone)]
pub struct Measurements {
    /// At full size: how far the finest gradient stands above its neighbours, or 0.
    pub crest: Plane,
    /// At half size.
    pub fine: Vec<Plane>,
    /// At quarter size.
    pub coarse: Vec<Plane>,
    pub(super) features: Features,
}

impl Measurements {
    /// Measures an image.
    pub fn new(working: &Working, bank: &FilterBank) -> Self {
        let interior = Interior::new(working);
        let (colour, (texture, features)) = rayon::join(
            || Colour::new(working, &interior),
            || Texture::new(working, bank, &interior),
        );
        let Colour { crest, fine, mut coarse, contour } = colour;
        texture.measure(&contour, &mut coarse);
        Self { crest, fine, coarse, features }
    }

    /// The number of measurements at each half-size cell.
    pub fn depth(&self) -> usize {
        self.fine.len() + self.coarse.len()
    }

    /// Writes half-size row `y` of each measurement to `out`, `pitch` values apart.
    pub fn read_row(&self, y: usize, out: &mut [f32], pitch: usize) {
        let width = self.fine[0].width;
        let mut rows = out.chunks_mut(pitch).map(|row| &mut row[..width]);
        let mut scratch = vec![0.0; width + 2];
        for (plane, row) in self.fine.iter().zip(&mut rows) {
            row.copy_from_slice(plane.row(y));
        }
        for (plane, row) in self.coarse.iter().zip(&mut rows) {
            plane.doubled_row(y, row, &mut scratch);
        }
    }
}

fn logarithm(energy: &Plane, floor: f32) -> Plane {
    energy.map(|energy| log2(energy + floor))
}

fn each(planes: &[Plane], function: impl Fn(&Plane) -> Plane + Sync + Send) -> Vec<Plane> {
    planes.par_iter().map(function).collect()
}

fn blurred(planes: &[Plane]) -> Vec<Plane> {
    each(planes, |plane| plane.blurred(WIDE, 1))
}

/// A blur of about 5.5 cells, made at half their resolution.
fn surround(plane: &Plane) -> Plane {
    plane.halved().blurred(WIDE, 1).blurred(WIDE, 2).doubled(plane.size())
}

/// Brightness and chroma gradients at five scales, and their surrounds.
struct Colour {
    crest: Plane,
    fine: Vec<Plane>,
    coarse: Vec<Plane>,
    /// The direction of the local contour, at quarter size.
    contour: [Plane; 2],
}

impl Colour {
    fn new(working: &Working, interior: &Interior) -> Self {
        let floor = 0.5 * working.step * working.step;
        let planes: Vec<_> = working.colour.iter().chain(&working.extra).collect();
        // Brightness, then chroma if there is any.
        let groups: Vec<_> =
            [0..1, 1..planes.len()].into_iter().filter(|group| !group.is_empty()).collect();
        let half: Vec<_> = planes.par_iter().map(|plane| plane.halved()).collect();
        let half_blurred = blurred(&half);
        let quarter = each(&half_blurred, Plane::halved);
        let quarter_blurred = blurred(&quarter);
        let eighth_blurred = blurred(&each(&quarter_blurred, Plane::halved));
        let [full_size, half_size, quarter_size, eighth_size] =
            [planes[0], &half[0], &quarter[0], &eighth_blurred[0]].map(Plane::size);

        let (mut fine, mut coarse, mut finest) = (Vec::new(), Vec::new(), Vec::new());
        let (mut near, mut far) = (Vec::new(), Vec::new());
        for group in groups {
            let pixel = gradient_energy(planes[group.clone()].iter().copied(), full_size);
            let small = Tensor::of(&half[group.clone()], half_size).extended(interior);
            let medium =
                interior.extend(gradient_energy(half_blurred[group.clone()].iter(), half_size));
            let large = Tensor::of(&quarter_blurred[group.clone()], quarter_size);
            let largest = gradient_energy(eighth_blurred[group].iter(), eighth_size);
            let first = fine.len();
            fine.extend(
                [&interior.extend(pixel.halved()), &small.energy, &medium]
                    .map(|energy| logarithm(energy, floor)),
            );
            // A mean of logarithms tells of the texture beside a contour more than of the contour.
            let [busy, rough] =
                [first, first + 1].map(|scale| fine[scale].halved().blurred(NARROW, 1));
            let small = small.map(Plane::halved);
            coarse.extend([
                logarithm(&large.energy, floor),
                logarithm(&largest, floor).doubled(quarter_size),
                logarithm(&small.energy.blurred(WIDE, 1), floor),
                logarithm(&medium.halved().blurred(WIDE, 1), floor),
                logarithm(
                    &gradient_energy([&busy.blurred(WIDE, 1)].into_iter(), quarter_size),
                    0.01,
                ),
                surround(&rough),
                Plane::filled(quarter_size.0, quarter_size.1, rough.mean()),
                busy,
                rough,
            ]);
            finest.push(pixel);
            near.push(small);
            far.push(large);
        }
        let total = |tensors: Vec<Tensor>| {
            tensors
                .into_iter()
                .reduce(|sum, tensor| sum.plus(&tensor))
                .expect("there is a brightness group")
        };
        let (near, far) = (total(near), total(far));
        let extended = near.blurred().direction(floor);
        let contour = near.direction(floor);
        coarse.extend([
            agreement(&contour, &contour),
            agreement(&contour, &extended),
            agreement(&contour, &far.direction(floor)),
            quarter[0].map(|brightness| brightness / 25.0),
        ]);
        let finest = finest
            .into_iter()
            .reduce(|sum, energy| sum.combine(&energy, |a, b| a + b))
            .expect("there is a brightness group");
        let crest = finest.blurred(WIDE, 1).combine(&finest, |around, own| {
            larger(own / (own + 2.0 * around + 4.0 * floor) - 1.0 / 3.0, 0.0)
        });
        Self { crest, fine, coarse, contour }
    }
}

/// Texture descriptors at quarter size.
struct Texture {
    /// Log energy at each scale of the bank.
    energies: Vec<Plane>,
    /// Directions at the fine and middle scales.
    directions: Vec<Plane>,
}

impl Texture {
    fn new(working: &Working, bank: &FilterBank, interior: &Interior) -> (Self, Features) {
        let (mut energies, mut directions) = (Vec::new(), Vec::new());
        for (scale, dither) in DITHER_ENERGY.into_iter().enumerate() {
            let floor = dither * working.step * working.step;
            let tensor = pooled(bank, scale).extended(interior);
            energies.push(logarithm(&tensor.energy, floor));
            if scale < 2 {
                directions.extend(tensor.direction(floor));
            }
        }
        let mut planes = each(&energies, |energy| energy.map(|energy| 0.15 * energy));
        planes.extend(directions.iter().cloned());
        let mut planes = each(&planes, |plane| plane.blurred(NARROW, 1));
        planes.extend(each(&working.extra, |plane| {
            plane.halved().halved().map(|value| value / 10.0)
        }));
        (Self { energies, directions }, Features::from_planes(CELL, &planes))
    }

    /// Appends the gradients of energy, of its spread over scales and of direction, at two scales.
    fn measure(self, contour: &[Plane; 2], out: &mut Vec<Plane>) {
        let size = self.energies[0].size();
        let slopes =
            self.energies.windows(2).map(|pair| pair[0].clone().combine(&pair[1], |a, b| a - b));
        let slopes: Vec<_> = slopes.collect();
        for (planes, floor) in
            [(&self.energies[..2], 0.01), (&slopes, 0.003), (&self.directions, 0.0003)]
        {
            let near = blurred(planes);
            let far = blurred(&each(&near, Plane::halved));
            let tensor = Tensor::of(&near, size);
            let strength = logarithm(&tensor.energy, floor);
            out.extend([
                logarithm(&gradient_energy(far.iter(), far[0].size()), floor).doubled(size),
                strength.blurred(WIDE, 2),
                strength,
                agreement(contour, &tensor.direction(floor)),
            ]);
        }
        out.extend(slopes.iter().map(|slope| slope.blurred(WIDE, 1)));
    }
}

/// One scale's responses, averaged over cells.
fn pooled(bank: &FilterBank, scale: usize) -> Tensor {
    let (width, height) = bank.size();
    let size = (width.div_ceil(CELL), height.div_ceil(CELL));
    let pitch = size.0 * CELL;
    let means = Plane::many_from_rows(3, size, 6 * pitch, |cell_row, rows, scratch| {
        let (responses, sums) = scratch.split_at_mut(3 * pitch);
        sums.fill(0.0);
        // Cells that overhang the border move inwards, to pool as many pixels as the others.
        let lines = CELL.min(height);
        let top = (cell_row * CELL).min(height - lines);
        for y in top..top + lines {
            bank.respond(scale, y, scratch_rows(responses, pitch).map(|row| &mut row[..width]));
            add_scaled(sums, responses, 1.0 / (lines * CELL.min(width)) as f32);
        }
        for (row, sums) in rows.iter_mut().zip(sums.chunks(pitch)) {
            update(row, sums.as_chunks::<CELL>().0, |_, [a, b, c, d]| (a + b) + (c + d));
            row[size.0 - 1] = sums[width.saturating_sub(CELL)..width].iter().sum();
        }
    });
    let [energy, cosine, sine] = means.try_into().expect("three planes were asked for");
    Tensor { energy, cosine, sine }
}
