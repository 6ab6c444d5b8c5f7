//! The product of tables over a clique, formed one short row at a time and never stored.
//!
//! The first axis is the variable to be summed out, and the last few make up a row. Every table
//! has the first axis, and has its others in the clique's order.

use std::marker::PhantomData;
use std::ops::Range;

use ddcore_host::{checkpoint, checkpoint_at};
use multiversion::multiversion;
use rayon::prelude::*;

use super::rows::{Repeat, Stages, total, zip};
use crate::extremes::{larger, smaller};
use crate::inference::semiring::{Semiring, extremes};

/// A row has at most so many entries, unless its one axis is longer.
const ROW: usize = 512;
/// About the entries that make a task for one thread.
pub const TASK: usize = 1 << 16;

/// A set of a clique's axes, one bit each.
pub type Axes = u64;

/// How a table's entries follow the clique's.
struct Layout {
    /// For each axis before the row, 0 if the table lacks it.
    strides: Vec<usize>,
    /// The row's axes that it lacks, from the innermost.
    repeats: Vec<Repeat>,
}

pub struct Clique<'a, S> {
    sizes: Vec<usize>,
    /// The first axis of a row.
    split: usize,
    row: usize,
    /// The product of the tables that depend on the first axis and the row alone.
    fixed: Vec<f64>,
    /// The tables that are constant along a row, and the others.
    scalars: Vec<(&'a [f64], Layout)>,
    rows: Vec<(&'a [f64], Layout)>,
    arithmetic: PhantomData<fn() -> S>,
}

impl<'a, S: Semiring> Clique<'a, S> {
    pub fn new(
        sizes: Vec<usize>,
        unary: &[f64],
        tables: impl Iterator<Item = (&'a [f64], Axes)>,
    ) -> Self {
        let (mut split, mut row) = (sizes.len(), 1);
        while split > 1 && (row == 1 || row * sizes[split - 1] <= ROW) {
            split -= 1;
            row *= sizes[split];
        }
        let mut fixed = Vec::with_capacity(unary.len() * row);
        unary.iter().for_each(|&value| fixed.extend(std::iter::repeat_n(value, row)));
        let (scalars, rows) = (Vec::new(), Vec::new());
        let mut clique = Self { sizes, split, row, fixed, scalars, rows, arithmetic: PhantomData };
        for (table, axes) in tables {
            if axes % (1 << split) == 1 {
                let repeats = clique.repeats(axes, 0);
                multiply_all::<S>(&mut clique.fixed, table, &repeats);
            } else if axes >> split == 0 {
                clique.scalars.push((table, clique.layout(axes)));
            } else {
                clique.rows.push((table, clique.layout(axes)));
            }
        }
        clique
    }

    fn layout(&self, axes: Axes) -> Layout {
        let (mut strides, mut stride) = (vec![0; self.split], 1);
        for axis in (0..self.sizes.len()).rev().filter(|axis| axes >> axis & 1 == 1) {
            if axis < self.split {
                strides[axis] = stride;
            }
            stride *= self.sizes[axis];
        }
        Layout { strides, repeats: self.repeats(axes, self.split) }
    }

    /// What spreads a table's axes from `first` on over a row, or with 0 over a row for each state.
    fn repeats(&self, axes: Axes, first: usize) -> Vec<Repeat> {
        let has = |axis: &usize| axes >> axis & 1 == 1;
        let mut length: usize =
            (first..self.sizes.len()).filter(has).map(|axis| self.sizes[axis]).product();
        let (mut repeats, mut run) = (Vec::<Repeat>::new(), 1);
        for axis in (self.split..self.sizes.len()).rev() {
            let times = self.sizes[axis];
            if !has(&axis) {
                length *= times;
                match repeats.last_mut() {
                    Some(last) if !has(&(axis + 1)) => {
                        *last = Repeat { times: last.times * times, length, ..*last }
                    }
                    _ => repeats.push(Repeat { run, times, length }),
                }
            }
            run *= times;
        }
        repeats
    }

    /// The sum over the first axis, with its least entry that is not zero and its greatest.
    pub fn sum_out(&self) -> (Vec<f64>, (f64, f64)) {
        let mut message = vec![0.0; self.sizes[1..].iter().product()];
        let rows = (TASK / self.fixed.len()).max(1);
        let range = if message.len() <= rows * self.row {
            sum_rows(self, 0, &mut message)
        } else {
            let tasks = message.par_chunks_mut(rows * self.row).enumerate();
            let ranges = tasks.map(|(task, sums)| {
                checkpoint();
                sum_rows(self, task * rows, sums)
            });
            ranges.reduce(|| (f64::INFINITY, S::ZERO), |a, b| (smaller(a.0, b.0), larger(a.1, b.1)))
        };
        (message, range)
    }

    /// Weights the product by a table over the other axes, and adds it into each target.
    /// Returns its sums by the state of the first axis.
    pub fn distribute(&self, weights: &[f64], targets: &mut [(Vec<f64>, Axes)]) -> Vec<f64> {
        // Tasks differ in leading axes that every target has, so they write to separate parts.
        let (states, shared) =
            (self.sizes[0], targets.iter().fold(Axes::MAX, |all, target| all & target.1));
        let (mut blocks, entries) = (1, states * weights.len());
        for axis in 1..self.split.min(shared.trailing_ones() as usize) {
            blocks *= if entries / blocks > TASK { self.sizes[axis] } else { 1 };
        }
        // Sharing out the states as well reads the weights more often, and changes no sum.
        let threads = if entries > TASK { rayon::current_num_threads() } else { 1 };
        let group = states.div_ceil(threads.div_ceil(blocks));
        let layouts: Vec<_> = targets.iter().map(|target| self.layout(target.1)).collect();
        let mut tasks: Vec<_> = (0..states.div_ceil(group) * blocks)
            .map(|task| {
                let (first, length) = (task / blocks * group, weights.len() / blocks);
                let start = task % blocks * length;
                Task {
                    states: first..states.min(first + group),
                    first_row: start / self.row,
                    weights: &weights[start..][..length],
                    parts: Vec::new(),
                    sums: Vec::new(),
                }
            })
            .collect();
        for (table, _) in targets {
            let length = table.len() / states / blocks;
            for (at, part) in table.chunks_mut(length).enumerate() {
                tasks[at / blocks / group * blocks + at % blocks].parts.push(part);
            }
        }
        match &mut tasks[..] {
            [whole] => distribute_rows(self, &layouts, whole),
            tasks => tasks.par_iter_mut().for_each(|task| {
                checkpoint();
                distribute_rows(self, &layouts, task);
            }),
        }
        let mut sums = vec![S::ZERO; states];
        tasks.into_iter().for_each(|task| zip(&mut sums[task.states], &task.sums, S::add));
        sums
    }

    /// Fills `row` with the product at one state of the first axis, where the cursor stands.
    #[inline(always)]
    fn product(&self, cursor: &Cursor, state: usize, row: &mut [f64], stages: &mut Stages) {
        let (mut scalar, (for_scalars, for_rows)) =
            (S::ONE, cursor.offsets.split_at(self.scalars.len()));
        for ((table, layout), offset) in self.scalars.iter().zip(for_scalars) {
            scalar = S::mul(scalar, table[offset + state * layout.strides[0]]);
        }
        zip(row, &self.fixed[state * self.row..], |_, fixed| S::mul(fixed, scalar));
        for ((table, layout), offset) in self.rows.iter().zip(for_rows) {
            stages.multiply::<S>(
                row,
                &table[offset + state * layout.strides[0]..],
                &layout.repeats,
            );
        }
    }
}

/// Some rows at some states of the first axis.
struct Task<'a> {
    states: Range<usize>,
    first_row: usize,
    weights: &'a [f64],
    /// For each target, its part for each of these states.
    parts: Vec<&'a mut [f64]>,
    sums: Vec<f64>,
}

/// Steps through the axes between the first and the row, and keeps its place in some tables.
struct Cursor<'a> {
    sizes: &'a [usize],
    states: [usize; Axes::BITS as usize],
    strides: Vec<&'a [usize]>,
    offsets: Vec<usize>,
}

impl<'a> Cursor<'a> {
    /// At a row of the clique's own tables, and at the start of each target.
    fn new<S>(clique: &'a Clique<S>, mut row: usize, targets: &'a [Layout]) -> Self {
        let (sizes, mut states) = (&clique.sizes[1..clique.split], [0; Axes::BITS as usize]);
        for (state, size) in states.iter_mut().zip(sizes).rev() {
            (*state, row) = (row % size, row / size);
        }
        let own = clique.scalars.iter().chain(&clique.rows).map(|(_, layout)| layout);
        let offset =
            |layout: &Layout| states.iter().zip(&layout.strides[1..]).map(|(a, b)| a * b).sum();
        let offsets = own.clone().map(offset).chain(targets.iter().map(|_| 0)).collect();
        let strides = own.chain(targets).map(|layout| &layout.strides[1..]).collect();
        Self { sizes, states, strides, offsets }
    }

    #[inline(always)]
    fn advance(&mut self) {
        for axis in (0..self.sizes.len()).rev() {
            let places = self.offsets.iter_mut().zip(&self.strides);
            if self.states[axis] + 1 < self.sizes[axis] {
                self.states[axis] += 1;
                return places.for_each(|(offset, strides)| *offset += strides[axis]);
            }
            // Past the last row of a task, the offsets in its targets mean nothing.
            places.for_each(|(offset, strides)| {
                *offset = offset.wrapping_sub(strides[axis] * self.states[axis])
            });
            self.states[axis] = 0;
        }
    }
}

#[multiversion(targets("x86_64+avx2"))]
fn multiply_all<S: Semiring>(values: &mut [f64], table: &[f64], repeats: &[Repeat]) {
    Stages::new().multiply::<S>(values, table, repeats);
}

#[multiversion(targets("x86_64+avx2"))]
fn sum_rows<S: Semiring>(clique: &Clique<'_, S>, first_row: usize, sums: &mut [f64]) -> (f64, f64) {
    let (mut cursor, mut row, mut stages) =
        (Cursor::new(clique, first_row, &[]), vec![0.0; clique.row], Stages::new());
    for sums in sums.chunks_exact_mut(clique.row) {
        for state in 0..clique.sizes[0] {
            clique.product(&cursor, state, if state == 0 { sums } else { &mut row }, &mut stages);
            if state > 0 {
                zip(sums, &row, S::add);
            }
        }
        cursor.advance();
    }
    extremes::<S>(sums)
}

#[multiversion(targets("x86_64+avx2"))]
fn distribute_rows<S: Semiring>(clique: &Clique<'_, S>, targets: &[Layout], task: &mut Task<'_>) {
    let (mut cursor, mut row, mut stages) =
        (Cursor::new(clique, task.first_row, targets), vec![0.0; clique.row], Stages::new());
    let (count, inputs) = (task.states.len(), cursor.offsets.len() - targets.len());
    task.sums = vec![S::ZERO; count];
    for (step, weights) in task.weights.chunks_exact(clique.row).enumerate() {
        checkpoint_at(step);
        for (at, state) in task.states.clone().enumerate() {
            clique.product(&cursor, state, &mut row, &mut stages);
            zip(&mut row, weights, S::mul);
            if targets.is_empty() {
                task.sums[at] = S::add(task.sums[at], total::<S>(&row));
            }
            for (target, (layout, &offset)) in
                targets.iter().zip(&cursor.offsets[inputs..]).enumerate()
            {
                stages.add::<S>(
                    &mut task.parts[target * count + at][offset..],
                    &row,
                    &layout.repeats,
                );
            }
        }
        cursor.advance();
    }
    // Any target holds the same sums in fewer entries.
    if let Some(parts) = task.parts.chunks(count).min_by_key(|parts| parts[0].len()) {
        for (sum, part) in task.sums.iter_mut().zip(parts) {
            *sum = total::<S>(part);
        }
    }
}
