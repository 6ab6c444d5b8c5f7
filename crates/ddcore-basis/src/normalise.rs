//! From energies to SUM1: local contrast normalisation, and saturation.
//!
//! An energy is measured mostly against its own orientation nearby. So a long line or a striped
//! texture, which would satisfy many elements at once, counts for less than a short contour.

use ddcore_host::checkpoint_at;
use ddcore_image::gabor::{BLOCK, Energies, Energy, LANES, LocalMeans};
use ddcore_image::math::{exp2, vectorised};
use rayon::prelude::*;

use crate::filtered::{SATURATION, TOP};
use crate::lattice::Lattice;
use crate::{MAX_SHIFT, ORIENTATIONS};

/// The shares in the divisor of the local means of the same orientation, and of all.
pub(crate) const SHARES: (f32, f32) = (0.4, 0.12);

/// The codes of SUM1. `floor` is added to each divisor.
pub(crate) fn normalise(
    energies: &Energies,
    lattice: Lattice,
    floor: f32,
    shares: (f32, f32),
) -> Vec<u8> {
    let mut rates = energies.local_means();
    to_rates(&mut rates, floor, shares);
    let mut sum1 = vec![0; lattice.len()];
    lattice.planes(&mut sum1).for_each(|(orientation, plane)| {
        code_plane(plane, lattice, energies, orientation, &rates);
    });
    sum1
}

vectorised! {
    /// Replaces each mean by the rate that turns an energy into the exponent of its saturation.
    fn to_rates(means: &mut LocalMeans, floor: f32, (own_share, all_share): (f32, f32)) {
        let mut common = vec![0.0; means.panel];
        for y in 0..means.plane.height {
            checkpoint_at(y);
            let row = means.plane.row_mut(y);
            common.fill(floor);
            for panel in row.chunks_exact(means.panel) {
                for (common, own) in common.iter_mut().zip(panel) {
                    *common += all_share / ORIENTATIONS as f32 * own;
                }
            }
            for panel in row.chunks_exact_mut(means.panel) {
                for (own, common) in panel.iter_mut().zip(&common) {
                    *own = -2.0 / SATURATION * std::f32::consts::LOG2_E / (common + own_share * *own);
                }
            }
        }
    }

    /// Saturates one orientation, with rates that are interpolated between the centres of blocks.
    fn code_plane(plane: &mut [u8], lattice: Lattice, energies: &Energies, orientation: usize, rates: &LocalMeans) {
        let blocks = |y: usize| {
            let row = rates.plane.row(y.min(rates.plane.height - 1));
            &row[orientation * rates.panel..][rates.columns.clone()]
        };
        let pitch = lattice.columns.next_multiple_of(LANES);
        let (mut above, mut below) = (vec![0.0; pitch + BLOCK], vec![0.0; pitch + BLOCK]);
        widen(&mut above, blocks(0));
        below.copy_from_slice(&above);
        for y in 0..lattice.rows {
            checkpoint_at(y);
            let (block, step) = ((y + BLOCK / 2) / BLOCK, (y + BLOCK / 2) % BLOCK);
            if step == 0 {
                std::mem::swap(&mut above, &mut below);
                widen(&mut below, blocks(block));
            }
            // Whole vectors run over into the margin, which is cleared, and into rows yet to come.
            let codes = &mut plane[lattice.index(0, y, 0)..];
            saturate(&mut codes[..pitch], energies.row(orientation, y), &above, &below, between(step));
            codes[lattice.columns..][..MAX_SHIFT].fill(0);
        }
        plane[lattice.index(0, lattice.rows, 0)..].fill(0);
    }
}

/// Codes `6 (2 / (1 + exp(-r / 3)) - 1)` of each normalised energy `r`.
#[inline(always)]
fn saturate(codes: &mut [u8], energies: &[Energy], above: &[f32], below: &[f32], share: f32) {
    // Adding this leaves the nearest integer in the low bits.
    const ROUND: f32 = (1 << 23) as f32;
    for (((code, energy), above), below) in codes.iter_mut().zip(energies).zip(above).zip(below) {
        let rate = above + share * (below - above);
        let value = 2.0 * TOP / (1.0 + exp2(energy.get() * rate)) - TOP;
        *code = (value + ROUND).to_bits() as u8;
    }
}

/// How far a cell is from one block's centre to the next.
#[inline(always)]
fn between(step: usize) -> f32 {
    (step as f32 + 0.5) / BLOCK as f32
}

/// Interpolates a row of blocks at each cell.
#[inline(always)]
fn widen(cells: &mut [f32], blocks: &[f32]) {
    let (head, rest) = cells.split_at_mut(BLOCK / 2);
    let (inner, tail) = rest.split_at_mut(BLOCK * (blocks.len() - 1));
    head.fill(blocks[0]);
    tail.fill(blocks[blocks.len() - 1]);
    let neighbours = blocks.iter().zip(&blocks[1..]);
    for (cells, (left, right)) in inner.as_chunks_mut::<BLOCK>().0.iter_mut().zip(neighbours) {
        for step in 0..BLOCK {
            cells[step] = left + between(step) * (right - left);
        }
    }
}
