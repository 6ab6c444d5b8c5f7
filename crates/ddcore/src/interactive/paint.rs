//! From working labels to the user's: at full size, in the markers' values, and true to the prompt.

use ddcore_graph::NONE;
use ddcore_image::math::update;
use ddcore_image::{Plane, upscale_classes};

use super::seeds::Seeds;
use crate::band::MASKED;
use crate::{Atoms, Image};

pub(super) fn at_full_size(
    working: &Plane<u8>,
    atoms: &Atoms,
    seeds: &Seeds,
    image: &Image,
) -> Plane<u32> {
    let is_reduced = working.size() != (image.width(), image.height());
    let mut values = [0; 256];
    values[..seeds.values.len()].copy_from_slice(&seeds.values);
    values[usize::from(MASKED)] = if is_reduced { NONE } else { 0 };
    let mut labels = working.map(|label| values[usize::from(label)]);
    if is_reduced {
        labels = upscale_classes(&labels, &atoms.front().working, image, 0);
    }
    if let Some([top, left, bottom, right]) = seeds.bounds.map(|ends| ends.map(|end| end as usize))
    {
        for y in 0..labels.height {
            let inside = if (top..bottom).contains(&y) { left..right } else { 0..0 };
            let (before, rest) = labels.row_mut(y).split_at_mut(inside.start);
            for part in [before, &mut rest[inside.len()..]] {
                for value in part {
                    *value = if *value == values[0] { values[1] } else { *value };
                }
            }
        }
    }
    for &(run, label) in &seeds.marks {
        labels.data[run.cells(image.width())].fill(values[usize::from(label)]);
    }
    labels
}

/// One value everywhere but under the mask.
pub(super) fn filled(image: &Image, value: u32) -> Plane<u32> {
    let mut labels = Plane::filled(image.width(), image.height(), value);
    if let Some(mask) = image.mask() {
        update(&mut labels.data, mask, |value, valid| if valid { value } else { 0 });
    }
    labels
}
