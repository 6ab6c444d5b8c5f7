//! Clicks on objects too small for the atoms.
//!
//! Such a click would claim an atom that is partly background, and then all that looks like that
//! atom. So a spot that stands out plainly is traced on the image's own pixels, and seeds nothing.

use ddcore_graph::{Graph, Partition, Run};
use ddcore_host::checkpoint;
use ddcore_image::{Crop, Working};
use rayon::prelude::*;

use super::prompt::Mark;
use crate::Image;
use crate::band::sides;

/// In widths of an atom: the widest mark that counts as a click, and how far from it a speck ends.
const WIDEST_CLICK: f64 = 1.0;
const FURTHEST: f64 = 1.5;
/// In atoms, and in pixels.
const MOST_AREA: f64 = 2.0;
const LEAST_AREA: usize = 9;
/// The least distance between the colours of a speck and its surroundings, of about 100.
const LEAST_CONTRAST: f32 = 15.0;
/// As shares of that distance, how far colours may stray within the speck and around it, and how
/// far from the clicked colour those around it must be.
const INNER_SPREAD: f32 = 0.3;
const OUTER_SPREAD: f32 = 0.15;
const OUTER_GAP: f32 = 0.7;
/// The share of a speck's surroundings that must be of one colour, unless several marks, and half
/// of them all, are on specks.
const EVENNESS: f32 = 0.7;
const SEVERAL: usize = 3;

/// The pixels of the specks that were clicked, and the other marks. Atoms are `spacing` wide.
pub(super) fn separate(marks: &[Mark], image: &Image, spacing: f64) -> (Vec<Mark>, Vec<Mark>) {
    let mut marks = marks.to_vec();
    marks.sort_by_key(|(run, _)| (run.row, run.start));
    let strokes = strokes(&marks);
    // Marks this dense are no clicks on objects, and would each cost a search.
    if strokes.len() as f64 * spacing.powi(2) > (image.width() * image.height()) as f64 {
        return (Vec::new(), marks);
    }
    let is_alone = |speck: &Vec<Mark>| {
        let agrees = |(run, value): &Mark| {
            touching(&marks, run, run.row, 0).all(|other| marks[other].1 == *value)
        };
        speck.iter().all(agrees)
    };
    let search = |evenness| -> Vec<_> {
        let find = |stroke: &Vec<Mark>| under(stroke, image, spacing, evenness).filter(is_alone);
        strokes.par_iter().map(find).collect()
    };
    // One spot amid clutter is likely a detail of a larger object, but several are no accident.
    let mut found = search(0.0);
    let count = found.iter().flatten().count();
    if count > 0 && (count < SEVERAL || 2 * count < strokes.len()) {
        found = search(EVENNESS);
    }
    let others = strokes.into_iter().zip(&found).filter(|(_, speck)| speck.is_none());
    let others = others.flat_map(|(stroke, _)| stroke).collect();
    (found.into_iter().flatten().flatten().collect(), others)
}

/// The indices of the sorted marks in `row` that come within `gap` of a run's columns.
fn touching(marks: &[Mark], run: &Run, row: u32, gap: u32) -> std::ops::Range<usize> {
    marks.partition_point(|(other, _)| (other.row, other.end + gap) <= (row, run.start))
        ..marks.partition_point(|(other, _)| (other.row, other.start) < (row, run.end + gap))
}

/// The 8-connected pieces of each label's marks.
fn strokes(marks: &[Mark]) -> Vec<Vec<Mark>> {
    let below = |(index, (run, _)): (usize, &Mark)| {
        touching(marks, run, run.row + 1, 1).map(move |other| [index as u32, other as u32])
    };
    let graph = Graph::new(marks.len(), marks.iter().enumerate().flat_map(below).collect());
    let pieces = Partition::from_labels(&graph, &Vec::from_iter(marks.iter().map(|mark| mark.1)));
    let marks_of = |piece: Vec<u32>| piece.iter().map(|&at| marks[at as usize]).collect();
    pieces.members().into_iter().map(marks_of).collect()
}

/// The speck under a stroke, sought in ever smaller windows.
fn under(stroke: &[Mark], image: &Image, spacing: f64, evenness: f32) -> Option<Vec<Mark>> {
    let runs = || stroke.iter().map(|mark| mark.0);
    let (top, bottom) = (runs().next()?.row, runs().next_back()?.row + 1);
    let (left, right) = (runs().map(|run| run.start).min()?, runs().map(|run| run.end).max()?);
    if f64::from((bottom - top).max(right - left)) > WIDEST_CLICK * spacing {
        return None;
    }
    let margins = std::iter::successors(Some((FURTHEST * spacing) as usize), |wide| Some(wide / 2));
    margins.take_while(|&margin| margin >= 5).find_map(|margin| {
        checkpoint();
        let crop = Crop::around(image, [top, left, bottom, right], margin);
        let (width, top, left) = (crop.columns.len(), crop.rows.start, crop.columns.start);
        let window = Working::new(&crop.image().ok()?, width, crop.rows.len()).ok()?;
        let pixels = |run: Run| {
            (run.start..run.end).map(move |x| (run.row as usize - top) * width + x as usize - left)
        };
        let mut speck = trace(&window, &Vec::from_iter(runs().flat_map(pixels)), evenness)?;
        speck.sort_unstable();
        let mark = |pixels: &[usize]| {
            let (row, start) =
                ((top + pixels[0] / width) as u32, (left + pixels[0] % width) as u32);
            (Run { row, start, end: start + pixels.len() as u32 }, stroke[0].1)
        };
        (speck.len() as f64 <= MOST_AREA * spacing.powi(2))
            .then(|| speck.chunk_by(|a, b| a + 1 == *b).map(mark).collect())
    })
}

/// The pixels joined to the `marked` whose colours are less than halfway to the window rim's, if
/// they stop short of the rim and stand out plainly.
fn trace(window: &Working, marked: &[usize], evenness: f32) -> Option<Vec<usize>> {
    let size @ (width, height) = (window.width, window.height);
    let is_on_rim = |&pixel: &usize| sides(pixel, size).count() < 4;
    let median = |pixels: &[usize]| {
        Vec::from_iter(window.colour.iter().map(|plane| {
            let mut values = Vec::from_iter(pixels.iter().map(|&pixel| plane.data[pixel]));
            *values.select_nth_unstable_by(pixels.len() / 2, f32::total_cmp).1
        }))
    };
    let distance = |pixel: usize, colour: &[f32]| -> f32 {
        window.colour.iter().zip(colour).map(|(plane, at)| (plane.data[pixel] - at).powi(2)).sum()
    };
    let ends = (0..height).flat_map(|row| [row * width, (row + 1) * width - 1]);
    let rim = ends.chain((0..width).flat_map(|column| [column, (height - 1) * width + column]));
    let near = Vec::from_iter(marked.iter().flat_map(|&pixel| sides(pixel, size).chain([pixel])));
    let (inner, outer) = (median(&near), median(&Vec::from_iter(rim)));
    let contrast: f32 = inner.iter().zip(&outer).map(|(a, b)| (a - b).powi(2)).sum();
    if contrast < LEAST_CONTRAST.powi(2) {
        return None;
    }

    let mut is_free = window
        .valid
        .as_ref()
        .map_or_else(|| vec![true; width * height], |valid| valid.data.clone());
    marked.iter().for_each(|&pixel| is_free[pixel] = false);
    let mut next_layer = |layer: &[usize], is_wanted: &dyn Fn(usize) -> bool| {
        let beside = layer.iter().flat_map(|&pixel| sides(pixel, size));
        Vec::from_iter(beside.filter(|&at| is_wanted(at) && std::mem::take(&mut is_free[at])))
    };
    let (mut speck, mut layer) = (Vec::new(), marked.to_vec());
    while !layer.is_empty() {
        if layer.iter().any(is_on_rim) {
            return None;
        }
        speck.extend(&layer);
        layer = next_layer(&layer, &|pixel| distance(pixel, &inner) < 0.25 * contrast);
    }
    // The first layer is a blend of both sides.
    let (mut around, mut layer) = (Vec::new(), next_layer(&speck, &|_| true));
    for _ in 0..speck.len().isqrt() / 3 + 2 {
        layer = next_layer(&layer, &|_| true);
        around.extend(&layer);
    }
    let share_near = |pixels: &[usize], colour: &[f32], reach: f32| {
        let is_near = |&&pixel: &&usize| distance(pixel, colour) < reach.powi(2) * contrast;
        pixels.iter().filter(is_near).count() as f32 / pixels.len() as f32
    };
    // Some pixels may stray, such as those of a neighbour of the same kind.
    let is_plain = speck.len() >= LEAST_AREA
        && !around.is_empty()
        && share_near(&speck, &median(&speck), INNER_SPREAD) > 0.8
        && share_near(&around, &inner, OUTER_GAP) < 0.2
        && share_near(&around, &median(&around), OUTER_SPREAD) >= evenness;
    is_plain.then_some(speck)
}
