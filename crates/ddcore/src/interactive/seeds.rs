//! Where a prompt falls on the atoms.

use ddcore_graph::{Link, NONE, Run};

use super::Prompt;
use crate::regions::nearest;
use crate::{Atoms, Image, Plane};

/// Of this many atoms in a box, one at least is on the object.
const BOX_PER_OBJECT: usize = 25;

/// A prompt on an image, with its labels numbered from 0.
pub(super) struct Seeds {
    /// The value of each label, in rising order.
    pub values: Vec<u32>,
    /// The marks on valid pixels, with their labels.
    pub marks: Vec<(Run, u8)>,
    /// The index and label of each marked working pixel.
    pub pixels: Vec<(u32, u8)>,
    /// For each label, the atoms that it marks.
    pub atoms: Vec<Vec<u32>>,
    /// For each atom, the number of labels that mark it.
    pub claims: Vec<u8>,
    /// The links out of atoms that several labels mark, each with the label on that side.
    pub exits: Vec<(Link, u8)>,
    pub bounds: Option<[u32; 4]>,
    /// For each atom, how far it is from the box's centre towards its sides, which are at 1.
    pub in_box: Option<Vec<f32>>,
}

impl Seeds {
    /// The prompt must have been [checked](Prompt::checked).
    pub fn new(prompt: &Prompt, image: &Image, atoms: &Atoms) -> Self {
        let values = prompt.values();
        let label = |value| values.partition_point(|&other| other < value) as u8;
        let marks: Vec<_> = prompt.marks.iter().map(|&(run, value)| (run, label(value))).collect();

        let grid = atoms.labels();
        let pixels = working_pixels(&marks, image, grid);
        let mut marked = vec![Vec::new(); values.len()];
        for &(pixel, label) in &pixels {
            let (marked, atom) = (&mut marked[label as usize], grid.data[pixel as usize]);
            if marked.last() != Some(&atom) {
                marked.push(atom);
            }
        }
        let in_box = prompt.bounds.map(|bounds| reach_in_box(bounds, image, atoms));
        if let Some(in_box) = &in_box {
            let mut is_free = vec![true; atoms.count()];
            marked.iter().flatten().for_each(|&atom| is_free[atom as usize] = false);
            // However small the box, one atom is left for the object.
            let middle = (0..atoms.count()).min_by(|&a, &b| in_box[a].total_cmp(&in_box[b]));
            middle.into_iter().for_each(|atom| is_free[atom] = false);
            let outside = (0..atoms.count()).filter(|&atom| is_free[atom] && in_box[atom] > 1.0);
            marked[1].extend(outside.map(|atom| atom as u32));
        }
        for atoms in &mut marked {
            atoms.sort_unstable();
            atoms.dedup();
        }
        let mut claims = vec![0; atoms.count()];
        marked.iter().flatten().for_each(|&atom| claims[atom as usize] += 1);
        let (exits, bounds) = (exits(atoms, &pixels, &claims), prompt.bounds);
        Self { values, marks, pixels, atoms: marked, claims, exits, bounds, in_box }
    }

    /// The atoms that may take only some labels, each with those labels.
    pub fn pinned(&self, probabilities: &[Vec<f32>]) -> Vec<(usize, usize)> {
        let labels = self.atoms.iter().enumerate();
        let mut pinned = Vec::from_iter(
            labels.flat_map(|(label, atoms)| atoms.iter().map(move |&atom| (atom as usize, label))),
        );
        // A box holds something, if only its likeliest atoms.
        if let Some(in_box) = &self.in_box {
            let nearest = in_box.iter().copied().fold(f32::INFINITY, f32::min).max(1.0);
            let inside =
                (0..in_box.len()).filter(|&at| in_box[at] <= nearest && self.claims[at] == 0);
            let mut inside = Vec::from_iter(inside);
            inside.sort_by(|&a, &b| probabilities[0][b].total_cmp(&probabilities[0][a]));
            let is_marked = self.atoms[0].iter().any(|&atom| in_box[atom as usize] <= nearest);
            inside.truncate(if is_marked { 0 } else { inside.len().div_ceil(BOX_PER_OBJECT) });
            pinned.extend(inside.into_iter().map(|atom| (atom, 0)));
        }
        pinned
    }
}

/// The working pixels under the marks. Labels that meet in one each take the next pixel on their
/// own side instead, since the shared one may lie on either side of an edge between them.
fn working_pixels(marks: &[(Run, u8)], image: &Image, grid: &Plane<u32>) -> Vec<(u32, u8)> {
    let (mut pixels, mut places) = (Vec::new(), Vec::new());
    for &(Run { row, start, end }, label) in marks {
        let offset = nearest(row as usize, image.height(), grid.height) * grid.width;
        let [first, last] = [start, end - 1].map(|x| nearest(x as _, image.width(), grid.width));
        for column in (first..=last).filter(|column| grid.data[offset + column] != NONE) {
            let middle = nearest(column, grid.width, image.width()) as u32;
            pixels.push(((offset + column) as u32, label));
            places.push([middle.clamp(start, end - 1), row]);
        }
    }
    if grid.size() == (image.width(), image.height()) {
        return pixels;
    }
    let mut owners = vec![0; grid.data.len()];
    pixels.iter().for_each(|&(pixel, label)| owners[pixel as usize] = label);
    let mut is_shared = vec![false; owners.len()];
    pixels.iter().for_each(|&(at, label)| is_shared[at as usize] |= owners[at as usize] != label);
    let mut shared =
        Vec::from_iter((0..pixels.len()).filter(|&at| is_shared[pixels[at].0 as usize]));
    shared.sort_by_key(|&at| pixels[at]);

    let mut moved = pixels.clone();
    let mean = |group: &[usize], axis: usize| {
        group.iter().map(|&at| f64::from(places[at][axis])).sum::<f64>() / group.len() as f64
    };
    for all in shared.chunk_by(|&a, &b| pixels[a].0 == pixels[b].0) {
        let pixel = pixels[all[0]].0 as usize;
        for own in all.chunk_by(|&a, &b| pixels[a].1 == pixels[b].1) {
            let away = [0, 1].map(|axis| mean(own, axis) - mean(all, axis));
            let length = away[0].hypot(away[1]).max(1e-9);
            let step = |axis: usize, from: usize, side: usize| {
                from.saturating_add_signed((away[axis] / length).round() as isize).min(side - 1)
            };
            let next = step(1, pixel / grid.width, grid.height) * grid.width
                + step(0, pixel % grid.width, grid.width);
            if grid.data[next] != NONE {
                own.iter().for_each(|&at| moved[at].0 = next as u32);
            }
        }
    }
    moved
}

/// Gives each link out of a contested atom to the mark in it that is nearest to the neighbour.
fn exits(atoms: &Atoms, pixels: &[(u32, u8)], claims: &[u8]) -> Vec<(Link, u8)> {
    let grid = atoms.labels();
    let atom = |&(pixel, _): &(u32, u8)| grid.data[pixel as usize];
    let mut contested =
        Vec::from_iter(pixels.iter().filter(|mark| claims[atom(mark) as usize] > 1));
    contested.sort_by_key(|mark| atom(mark));
    let mut exits = Vec::new();
    for marks in contested.chunk_by(|a, b| atom(a) == atom(b)) {
        for &link in atoms.graph().links(atom(marks[0])) {
            let [x, y] = atoms.centres[link.node as usize];
            let distance = |pixel: u32| {
                let (column, row) = (pixel as usize % grid.width, pixel as usize / grid.width);
                (column as f32 - x).powi(2) + (row as f32 - y).powi(2)
            };
            let nearest = marks.iter().min_by(|a, b| distance(a.0).total_cmp(&distance(b.0)));
            exits.extend(nearest.map(|mark| (link, mark.1)));
        }
    }
    exits
}

fn reach_in_box(bounds: [u32; 4], image: &Image, atoms: &Atoms) -> Vec<f32> {
    let ([top, left, bottom, right], width, height) = (bounds, image.width(), image.height());
    let grid = atoms.labels();
    let axes = [(left, right, width, grid.width), (top, bottom, height, grid.height)];
    let reach = |centre: &[f32; 2]| {
        let along = centre.iter().zip(axes).map(|(&at, (start, end, full, working))| {
            let at = (at + 0.5) * full as f32 / working as f32;
            (2.0 * at - start as f32 - end as f32).abs() / (end - start) as f32
        });
        along.fold(0.0, f32::max)
    };
    atoms.centres.iter().map(reach).collect()
}
