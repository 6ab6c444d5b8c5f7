//! The shared sketch algorithm: pursue the elements that all examples have in common.
//!
//! Inhibition only lowers responses, so a candidate's last total is a bound on its present one.
//! Candidates wait in a heap under these bounds, and only the one on top is brought up to date.

use std::array;
use std::cmp::Reverse;
use std::collections::BinaryHeap;

use ddcore_host::{Lazy, checkpoint, checkpoint_at};
use ddcore_image::gabor::{Kernel, SIDE};
use ddcore_image::math::{update, vectorised};

use crate::filtered::TOP;
use crate::lattice::{Lattice, shifts, turns};
use crate::{BasisError, CELL, Element, Filtered, ORIENTATIONS, Scoring, Template, bank};

/// Elements inhibit each other above this squared correlation.
const INHIBITION: f32 = 0.2;
/// The examples that are handled as one vector.
const GROUP: usize = 16;
/// Weights are integers with about this sum, so that totals are exact and fit 32 bits.
const TOTAL_WEIGHT: f64 = (1 << 23) as f64;

/// For each orientation, the orientations, rows and columns of the elements that it inhibits.
static RIVALS: Lazy<[Vec<Neighbour>; ORIENTATIONS]> = Lazy::new(|| {
    // Filters that are further apart barely meet.
    let reach = (SIDE / CELL / 2) as isize + 1;
    array::from_fn(|own| {
        let mut rivals = Vec::new();
        for other in 0..ORIENTATIONS {
            for (down, right) in
                (-reach..=reach).flat_map(|y| (-reach..=reach).map(move |x| (y, x)))
            {
                let pairs = bank().pair(own).iter();
                let pairs = pairs.flat_map(|a| bank().pair(other).iter().map(move |b| (a, b)));
                if pairs.map(|(a, b)| overlap(a, b, down, right).powi(2)).sum::<f32>() > INHIBITION
                {
                    rivals.push((other, down, right));
                }
            }
        }
        rivals
    })
});

/// The inner product of one filter with another that lies some cells down and to the right.
fn overlap(own: &Kernel, other: &Kernel, down: isize, right: isize) -> f32 {
    let skip = |cells: isize| CELL * cells.max(0) as usize;
    let rows = own[skip(down)..].iter().zip(&other[skip(-down)..]);
    rows.flat_map(|(a, b)| a[skip(right)..].iter().zip(&b[skip(-right)..]))
        .map(|(a, b)| a * b)
        .sum()
}

/// Learns a template of up to `count` elements from aligned examples of one shape and shift.
///
/// Each step takes the element whose MAX1 has the largest weighted mean. In each example it moves
/// to its best place, and silences the elements that correlate with it there. There are fewer than
/// `count` elements only if nothing is left to explain.
pub fn shared_sketch(
    examples: &[&Filtered],
    weights: &[f32],
    count: usize,
    scoring: Scoring,
) -> Result<Template, BasisError> {
    let total: f64 = weights.iter().copied().map(f64::from).sum();
    let usable = total > 0.0 && total.is_finite() && weights.iter().all(|&weight| weight >= 0.0);
    if weights.len() != examples.len() || !usable {
        return Err(BasisError::Weights);
    }
    let first = examples[0];
    if examples.iter().any(|other| (other.lattice, other.shift()) != (first.lattice, first.shift()))
    {
        return Err(BasisError::UnlikeExamples);
    }
    let whole = weights.iter().map(|&weight| (f64::from(weight) / total * TOTAL_WEIGHT) as u32);
    let counted: Vec<_> = examples.iter().copied().zip(whole).filter(|pair| pair.1 > 0).collect();
    let levels = levels(scoring);
    let mut residual = Residual::new(&counted, levels.as_ref());
    let totals = first_totals(&counted, levels.as_ref());
    let unit =
        scoring.feature(u8::MAX) / TOP / residual.weights.as_flattened().iter().sum::<u32>() as f32;

    let (places, means): (Vec<_>, Vec<_>) = pursue(&mut residual, &totals, count)
        .into_iter()
        .map(|(at, total)| (at, total as f32 * unit))
        .unzip();
    let squares: f64 = weights.iter().map(|&weight| f64::from(weight).powi(2)).sum();
    let weighed = scoring.weigh(&means, (total * total / squares) as f32, first.shift());
    if weighed.iter().all(|&(weight, _)| weight == 0.0) {
        return Err(BasisError::Blank);
    }
    let element = |((orientation, row, column), (weight, log_z))| Element {
        row,
        column,
        orientation,
        weight,
        log_z,
    };
    let elements = places.into_iter().zip(weighed).map(element).collect();
    Template::new(first.size(), first.shift(), scoring, elements)
}

/// An orientation, a row and a column.
type Place = (usize, usize, usize);
/// An orientation, and the rows and columns to it.
type Neighbour = (usize, isize, isize);

/// Each code's feature, again as a code, if the two differ.
fn levels(scoring: Scoring) -> Option<[u8; 256]> {
    let top = scoring.feature(u8::MAX);
    let level = |code: usize| (scoring.feature(code as u8) / top * TOP).round() as u8;
    (scoring != Scoring::Likelihood).then(|| array::from_fn(level))
}

/// The weighted sum of the examples' MAX1 before anything is explained, by index on the lattice.
fn first_totals(examples: &[(&Filtered, u32)], levels: Option<&[u8; 256]>) -> Vec<u32> {
    const RUN: usize = 4096;
    let mut totals = vec![0; examples[0].0.max1.len()];
    for (run, totals) in totals.chunks_mut(RUN).enumerate() {
        checkpoint();
        for &(example, weight) in examples {
            let add = move |total: u32, code: u8| total + weight * u32::from(code);
            let codes = &example.max1[run * RUN..];
            match levels {
                Some(levels) => update(totals, codes, |sum, code| add(sum, levels[code as usize])),
                None => update(totals, codes, add),
            }
        }
    }
    totals
}

vectorised! {
    /// The chosen places and their totals.
    fn pursue(residual: &mut Residual, totals: &[u32], count: usize) -> Vec<(Place, u32)> {
        let Lattice { rows, columns } = residual.lattice;
        // A bound above the complement of its index: of equal bounds, the first is on top.
        let key = |bound: u32, index: u32| u64::from(bound) << 32 | u64::from(!index);
        let mut bounds = Vec::with_capacity(ORIENTATIONS * rows * columns);
        for line in 0..ORIENTATIONS * rows {
            checkpoint_at(line);
            let totals = &totals[residual.lattice.index(line / rows, line % rows, 0)..][..columns];
            let first = line * columns;
            bounds.extend(totals.iter().enumerate().map(|(x, &total)| key(total, (first + x) as u32)));
        }
        let mut heap = BinaryHeap::from(bounds);
        let mut chosen = Vec::new();
        for step in 0.. {
            checkpoint_at(step);
            let Some(mut top) = heap.peek_mut().filter(|top| **top >> 32 > 0 && chosen.len() < count) else {
                break;
            };
            let index = !(*top as u32) as usize;
            let place = (index / columns / rows, index / columns % rows, index % columns);
            let total = residual.total(place);
            if key(total, index as u32) < *top {
                *top = key(total, index as u32);
            } else {
                chosen.push((place, total));
                residual.explain(place);
            }
        }
        chosen
    }
}

/// What is left to explain in each example's SUM1.
struct Residual {
    lattice: Lattice,
    /// By group of examples, and then by index on the lattice.
    codes: Vec<[u8; GROUP]>,
    weights: Vec<[u32; GROUP]>,
    /// For each orientation, its moves: the change of index, and the new orientation, row and column.
    moves: [Vec<(isize, Neighbour)>; ORIENTATIONS],
}

impl Residual {
    fn new(examples: &[(&Filtered, u32)], levels: Option<&[u8; 256]>) -> Self {
        let (lattice, shift) = (examples[0].0.lattice, examples[0].0.shift());
        let mut codes = Vec::with_capacity(examples.len().div_ceil(GROUP) * lattice.len());
        let mut weights = Vec::new();
        for group in examples.chunks(GROUP) {
            checkpoint();
            weights.push(array::from_fn(|lane| group.get(lane).map_or(0, |example| example.1)));
            let maps = array::from_fn(|lane| &group[lane % group.len()].0.sum1[..]);
            interleave(maps, &mut codes);
        }
        if let Some(levels) = levels {
            codes.as_flattened_mut().iter_mut().for_each(|code| *code = levels[usize::from(*code)]);
        }
        let moves = array::from_fn(|own| {
            let moved = |&(down, right): &(isize, isize)| {
                turns(own).map(|turn| {
                    let planes = (turn as isize - own as isize) * lattice.plane_len() as isize;
                    (planes + lattice.offset((down, right)), (turn, down, right))
                })
            };
            shifts(own, shift).iter().flat_map(moved).collect()
        });
        Self { lattice, codes, weights, moves }
    }

    /// The weighted sum of the examples' MAX1.
    #[inline(always)]
    fn total(&self, (orientation, row, column): Place) -> u32 {
        let mut index = self.lattice.index(orientation, row, column);
        let mut totals = [0; GROUP];
        for weights in &self.weights {
            let mut best = [0; GROUP];
            for (offset, _) in &self.moves[orientation] {
                let codes = &self.codes[index.wrapping_add_signed(*offset)];
                for lane in 0..GROUP {
                    best[lane] = best[lane].max(codes[lane]);
                }
            }
            for lane in 0..GROUP {
                totals[lane] += weights[lane] * u32::from(best[lane]);
            }
            index += self.lattice.len();
        }
        totals.iter().sum()
    }

    /// Moves an element to its best place in each example, and silences its rivals there.
    fn explain(&mut self, (orientation, row, column): Place) {
        let (lattice, rivals) = (self.lattice, &*RIVALS);
        let index = lattice.index(orientation, row, column);
        for (codes, weights) in self.codes.chunks_exact_mut(lattice.len()).zip(&self.weights) {
            for lane in (0..GROUP).filter(|&lane| weights[lane] > 0) {
                let code = |offset: isize| codes[index.wrapping_add_signed(offset)][lane];
                let best = self.moves[orientation].iter().min_by_key(|step| Reverse(code(step.0)));
                let Some(&(_, (turn, down, right))) = best else { continue };
                let (row, column) = (row as isize + down, column as isize + right);
                for &(other, down, right) in &rivals[turn] {
                    if let Some(rival) = lattice.find(other, row + down, column + right) {
                        codes[rival][lane] = 0;
                    }
                }
            }
        }
    }
}

vectorised! {
    /// Appends the maps' first codes, then their second ones, and so on. Packing bytes into words
    /// vectorises, where moving them one by one would not.
    fn interleave(maps: [&[u8]; GROUP], codes: &mut Vec<[u8; GROUP]>) {
        const RUN: usize = 256;
        let (mut low, mut high) = ([0u64; RUN], [0u64; RUN]);
        for start in (0..maps[0].len()).step_by(RUN) {
            let len = RUN.min(maps[0].len() - start);
            for (words, maps) in [&mut low, &mut high].into_iter().zip(maps.as_chunks::<8>().0) {
                let [a, b, c, d, e, f, g, h] = maps.map(|map| &map[start..start + len]);
                for (i, word) in words[..len].iter_mut().enumerate() {
                    let pair = |a: u8, b: u8| u32::from(a) | u32::from(b) << 8;
                    let first = pair(a[i], b[i]) | pair(c[i], d[i]) << 16;
                    let second = pair(e[i], f[i]) | pair(g[i], h[i]) << 16;
                    *word = u64::from(first) | u64::from(second) << 32;
                }
            }
            let halves = low[..len].iter().zip(&high[..len]);
            codes.extend(halves.map(|(&low, &high)| (u128::from(low) | u128::from(high) << 64).to_le_bytes()));
        }
    }
}
