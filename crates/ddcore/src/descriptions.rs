//! Atoms and their borders as rows of numbers, and their true classes, for whatever is trained.
//!
//! Saved models depend on these rows.

use ddcore_host::checkpoint_at;
use ddcore_image::math::add_scaled;
use ddcore_image::{Features, Kind};
use ddcore_sampler::{Choices, Generator};

use crate::regions::nearest;
use crate::{Atoms, Error, Image, Plane, Vectors, region_means};

/// The classic features that measure texture. The rest are principal components.
const CLASSIC_TEXTURE: usize = 7;

/// Each atom's colour, in terms that hold for all images. Principal components do not.
pub(crate) fn colours(atoms: &Atoms, image: &Image) -> Result<Vectors, Error> {
    if atoms.front().working.kind != Kind::Bands {
        return Ok(atoms.colour.clone());
    }
    let means = region_means(image, &atoms.posterior.atoms(image).data, atoms.count())?;
    Ok(Vectors { depth: image.bands(), data: means.into_iter().map(|mean| mean as f32).collect() })
}

/// Appends how an atom looks.
pub(crate) fn describe_atom(rows: &mut Vec<f32>, atoms: &Atoms, colours: &Vectors, atom: usize) {
    rows.extend(colours.of(atom));
    let variance = (atoms.variances[atom] + 1.0).ln();
    rows.extend([&variance].into_iter().chain(atoms.texture.of(atom)));
    // The learned embedding tells regions apart, but means the same in no two images.
    let classic = || &atoms.embedding.of(atom)[..CLASSIC_TEXTURE];
    rows.extend(if atoms.learned { atoms.inner.of(atom) } else { classic() });
    for grid in atoms.front().inner.iter().skip(1) {
        append_interpolated(rows, grid, atoms.centres[atom]);
    }
}

/// The encoder's cells are larger than atoms, and are centred on multiples of their stride.
fn append_interpolated(rows: &mut Vec<f32>, grid: &Features, place: [f32; 2]) {
    let [columns, lines] = [(place[0], grid.width), (place[1], grid.height)].map(|(at, cells)| {
        let at = at / grid.stride as f32;
        [(at as usize, 1.0 - at.fract()), ((at as usize + 1).min(cells - 1), at.fract())]
    });
    let start = rows.len();
    rows.resize(start + grid.depth, 0.0);
    for (line, down) in lines {
        for (column, across) in columns {
            let cell = &grid.data[(line * grid.width + column) * grid.depth..][..grid.depth];
            add_scaled(&mut rows[start..], cell, down * across);
        }
    }
}

/// The numbers that describe a border between two atoms.
pub const BORDER_DEPTH: usize = 5;

pub(crate) fn describe_border(atoms: &Atoms, edge: usize) -> [f32; BORDER_DEPTH] {
    let (boundary, [a, b]) = (atoms.boundaries()[edge], atoms.graph().ends()[edge]);
    let apart = |vectors: &Vectors, floor: f32| (vectors.distance(a as _, b as _) + floor).ln();
    let strength = (boundary.strength / boundary.length) as f32;
    [
        strength,
        (strength + 0.01).ln(),
        apart(&atoms.embedding, 1e-3),
        apart(&atoms.colour, 1.0),
        apart(&atoms.texture, 1e-3),
    ]
}

/// Rows of scores as log-probabilities.
pub(crate) fn log_softmax(scores: &mut Vectors) {
    for scores in scores.data.chunks_mut(scores.depth) {
        let highest = scores.iter().copied().fold(f32::MIN, f32::max);
        let total: f32 = scores.iter().map(|score| (score - highest).exp()).sum();
        scores.iter_mut().for_each(|score| *score -= highest + total.ln());
    }
}

/// Refuses log-probabilities that have overflowed, or that sums of them would.
pub(crate) fn check_logs(logs: &Vectors) -> Result<(), Error> {
    if logs.data.iter().all(|log| log.abs() < 1e25) { Ok(()) } else { Err(Error::BeyondModel) }
}

/// The pixels of each class in each atom. `truth` has the image's size, and is negative where unknown.
pub(crate) fn tallies(atoms: &Atoms, truth: &Plane<i32>) -> Vec<Vec<(u32, f64)>> {
    let grid = atoms.labels();
    // Each labelled pixel counts, however thin the strokes are and however reduced the image.
    let columns = Vec::from_iter((0..truth.width).map(|x| nearest(x, truth.width, grid.width)));
    let mut tallies = vec![Vec::<(u32, f64)>::new(); atoms.count()];
    for (y, classes) in truth.rows().enumerate() {
        checkpoint_at(y);
        let row = grid.row(nearest(y, truth.height, grid.height));
        for (&class, &column) in classes.iter().zip(&columns).filter(|(class, _)| **class >= 0) {
            let Some(tally) = tallies.get_mut(row[column] as usize) else { continue };
            match tally.iter_mut().find(|(other, _)| *other == class as u32) {
                Some((_, pixels)) => *pixels += 1.0,
                None => tally.push((class as u32, 1.0)),
            }
        }
    }
    tallies
}

/// The class that has most of an atom's pixels.
pub(crate) fn commonest(tally: &[(u32, f64)]) -> Option<u32> {
    tally.iter().max_by(|a, b| a.1.total_cmp(&b.1)).map(|&(class, _)| class)
}

/// Visits the atoms and classes of about `count` labelled pixels.
pub(crate) fn draw_pixels(
    tallies: &[Vec<(u32, f64)>],
    count: usize,
    generator: &mut Generator,
    mut visit: impl FnMut(u32, u32, &mut Generator),
) {
    let step = tallies.iter().flatten().map(|(_, pixels)| pixels).sum::<f64>() / count as f64;
    // Evenly spaced draws give each atom and class its due.
    let mut next = step * generator.below(1024) as f64 / 1024.0;
    let mut seen = std::collections::BTreeSet::new();
    for (tally, atom) in tallies.iter().zip(0..) {
        for &(class, pixels) in tally {
            // However rare a class is, it is seen once.
            let mut owed = seen.insert(class) && next >= pixels;
            while next < pixels || std::mem::take(&mut owed) {
                next += if next < pixels { step } else { 0.0 };
                visit(atom, class, generator);
            }
            next -= pixels;
        }
    }
}
