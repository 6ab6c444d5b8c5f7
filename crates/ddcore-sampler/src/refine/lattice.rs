//! Boundary diffusion of single pixels, given each region's fitted model.

use std::f32::consts::FRAC_1_SQRT_2;
use std::ops::Range;

use ddcore_graph::{NONE, for_each_difference};
use ddcore_host::checkpoint;

use super::PixelEnergy;
use crate::chain::Tally;
use crate::choices::{Choices, Ratio};
use crate::moves::Move;
use crate::pixels::Pixels;

/// The eight neighbours of a pixel as (columns, rows), clockwise. The even ones share a side with it.
const RING: [(i32, i32); 8] =
    [(0, -1), (1, -1), (1, 0), (1, 1), (0, 1), (-1, 1), (-1, 0), (-1, -1)];
const SIDES: u8 = 0b0101_0101;
const LN_CONTACTS: [f64; 5] = [
    f64::NEG_INFINITY,
    0.0,
    std::f64::consts::LN_2,
    1.098_612_288_668_109_8,
    2.0 * std::f64::consts::LN_2,
];

/// The cost of a boundary between pixels. It counts diagonal neighbours too, so that it favours no
/// direction, and it slackens along edges without ever turning negative.
#[derive(Clone, Copy, Debug)]
pub struct Tension<'a> {
    /// The cost of parting two pixels that share a side, where there is no edge.
    pub cost: f32,
    /// The edge cue at each pixel.
    pub edges: &'a [f32],
    /// An edge of 1 divides the cost by one more than this.
    pub slack: f32,
}

impl Tension<'_> {
    /// The cost of parting two pixels.
    #[inline]
    pub fn between(&self, pixel: usize, neighbour: usize, diagonal: bool) -> f64 {
        let edge = 0.5 * (self.edges[pixel] + self.edges[neighbour]);
        (self.cost * if diagonal { FRAC_1_SQRT_2 } else { 1.0 } / (1.0 + self.slack * edge)).into()
    }
}

/// A chain over the labels of pixels.
pub struct Lattice<'a> {
    /// The moves so far.
    pub tally: Tally,
    pixels: &'a Pixels<'a>,
    energies: &'a [PixelEnergy],
    tension: Tension<'a>,
    labels: &'a mut [u32],
    /// The row of the image at which `labels` starts.
    first_row: usize,
}

impl<'a> Lattice<'a> {
    /// A chain that changes `labels`: indices into `energies`, or [`NONE`] where masked.
    pub fn new(
        pixels: &'a Pixels<'a>,
        energies: &'a [PixelEnergy],
        tension: Tension<'a>,
        labels: &'a mut [u32],
    ) -> Self {
        Self { tally: Tally::default(), pixels, energies, tension, labels, first_row: 0 }
    }

    /// The chain for labels that start at a later row. It may step where it has the rows on both sides.
    pub(super) fn starting_at(self, first_row: usize) -> Self {
        Self { first_row, ..self }
    }

    /// Offers a pixel the label of one of the neighbours beside it that have another.
    #[inline]
    pub fn step(&mut self, column: u32, row: u32, temperature: f64, choices: &mut impl Choices) {
        let pixel = row as usize * self.pixels.width + column as usize;
        let (ring, labels) = self.ring(column, row);
        let with = |label| places_of(&labels, label);
        let source = self.labels[self.place(pixel)];
        let (in_source, valid_sides) = (with(source), SIDES & !with(NONE));
        let mut foreign = valid_sides & !in_source;
        if source == NONE || foreign == 0 {
            return;
        }
        let foreign_before = foreign.count_ones();
        if foreign_before > 1 {
            (0..choices.below(foreign_before as usize)).for_each(|_| foreign &= foreign - 1);
        }
        let target = labels[foreign.trailing_zeros() as usize];
        let in_target = with(target);
        // The source must hold together without the pixel, and so must the target, or the pixel
        // could not go back.
        if !is_one_piece(in_source) || !is_one_piece(in_target) {
            return;
        }

        let energy = |label: u32| self.energies[label as usize].at(self.pixels, column, row);
        let mut tension_change = 0.0;
        for (i, &neighbour) in ring.iter().enumerate() {
            let sign = i32::from(labels[i] == source) - i32::from(labels[i] == target);
            tension_change += f64::from(sign) * self.tension.between(pixel, neighbour, i % 2 == 1);
        }
        let log_chance = |to: u8, from: u8| {
            LN_CONTACTS[(to & SIDES).count_ones() as usize]
                - LN_CONTACTS[(valid_sides & !from).count_ones() as usize]
        };
        let ratio = Ratio {
            energy_change: energy(target) - energy(source) + tension_change,
            log_forward: log_chance(in_target, in_source),
            log_reverse: log_chance(in_source, in_target),
        };
        let accepted = ratio.accept(temperature, choices);
        self.tally.record(Move::PixelDiffusion, accepted);
        if accepted {
            self.labels[self.place(pixel)] = target;
        }
    }

    /// Steps once at each pixel of the boundary in some rows. Which pixels those are depends on the
    /// state, so this serves annealing and is no exact kernel.
    pub(super) fn sweep_boundary(
        &mut self,
        rows: Range<usize>,
        temperature: f64,
        choices: &mut impl Choices,
    ) {
        for (column, row) in self.boundary(rows) {
            self.step(column, row, temperature, choices);
        }
    }

    /// The column and row of each pixel in some rows that has another label beside it.
    fn boundary(&self, rows: Range<usize>) -> Vec<(u32, u32)> {
        checkpoint();
        let (width, height) = (self.pixels.width, self.pixels.height);
        let labels = |row: usize| &self.labels[self.place(row * width)..][..width];
        let (mut found, mut flags) = (Vec::new(), vec![0u64; width.div_ceil(64)]);
        for row in rows {
            let mut flag = |column: usize| flags[column / 64] |= 1 << (column % 64);
            for_each_difference(labels(row), &labels(row)[1..], |x| {
                [x, x + 1].into_iter().for_each(&mut flag)
            });
            for other in [row.saturating_sub(1), (row + 1).min(height - 1)] {
                for_each_difference(labels(row), labels(other), &mut flag);
            }
            for (block, bits) in (0..).zip(&mut flags) {
                while *bits != 0 {
                    found.push((64 * block + bits.trailing_zeros(), row as u32));
                    *bits &= *bits - 1;
                }
            }
        }
        found
    }

    /// Where a pixel's label is kept.
    #[inline(always)]
    fn place(&self, pixel: usize) -> usize {
        pixel - self.first_row * self.pixels.width
    }

    /// Moves the boundary pixels that a neighbour explains far better, even where that cuts a region
    /// in two: such a pixel is only a bridge. Says whether any moved.
    pub(super) fn break_bridges(&mut self, rows: Range<usize>) -> bool {
        /// In nats: about eight deviations.
        const MISFIT: f64 = 30.0;
        /// A pixel that is no bridge yet, but would let two regions touch, must be far worse.
        const STRAY: f64 = 400.0;
        let mut moved = false;
        for (column, row) in self.boundary(rows) {
            let place = self.place(row as usize * self.pixels.width + column as usize);
            let (source, (_, labels)) = (self.labels[place], self.ring(column, row));
            let energy = |label: u32| self.energies[label as usize].at(self.pixels, column, row);
            if source == NONE {
                continue;
            }
            let misfit = if is_one_piece(places_of(&labels, source)) { STRAY } else { MISFIT };
            let needed = energy(source) - misfit;
            let mut sides =
                labels.into_iter().step_by(2).filter(|&label| label != NONE && label != source);
            if let Some(target) = sides.find(|&label| energy(label) < needed) {
                (self.labels[place], moved) = (target, true);
            }
        }
        moved
    }

    /// The indices and labels of a pixel's neighbours. Outside the image: its own index, and no label.
    #[inline(always)]
    fn ring(&self, column: u32, row: u32) -> ([usize; 8], [u32; 8]) {
        let (width, height) = (self.pixels.width, self.pixels.height);
        let (mut ring, mut labels) = ([row as usize * width + column as usize; 8], [NONE; 8]);
        for (i, &(columns, rows)) in RING.iter().enumerate() {
            let x = column.wrapping_add_signed(columns) as usize;
            let y = row.wrapping_add_signed(rows) as usize;
            if x < width && y < height {
                ring[i] = y * width + x;
                labels[i] = self.labels[self.place(ring[i])];
            }
        }
        (ring, labels)
    }
}

/// A bit for each neighbour that has a label.
#[inline(always)]
fn places_of(ring: &[u32; 8], label: u32) -> u8 {
    let mut bits = 0;
    for (i, &other) in ring.iter().enumerate() {
        bits |= u8::from(other == label) << i;
    }
    bits
}

/// Whether some neighbours beside a pixel are set, all joined through set neighbours of the ring.
#[inline]
fn is_one_piece(ring: u8) -> bool {
    let joined_to_next = ring & ring.rotate_right(1) & ring.rotate_right(2) & SIDES;
    let sides = (ring & SIDES).count_ones();
    sides > 0 && sides - joined_to_next.count_ones() <= 1
}
