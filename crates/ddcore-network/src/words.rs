//! Weights and activations as the kernel reads them: floats, or pairs of 16-bit integers.
//!
//! Integers are scaled so that no sum can leave 32 bits, whatever the input is.

use pulp::bytemuck::cast_slice_mut;

/// The integer that the largest activation in a window becomes.
const LARGEST_VALUE: f32 = 8191.0;
/// The most that the sizes of one output's integer weights may add up to.
const WEIGHT_BUDGET: f32 = i32::MAX as f32 / (LARGEST_VALUE + 1.0);

/// The words of `weights`, which has a column for each output, and what a unit of each column is
/// worth. If `paired`, each two rows become one.
pub fn weight_words(weights: Vec<f32>, outputs: usize, paired: bool) -> (Vec<f32>, Vec<f32>) {
    if !paired {
        return (weights, vec![1.0; outputs]);
    }
    let (mut totals, mut peaks) = (vec![0.0; outputs], vec![0.0f32; outputs]);
    for row in weights.chunks(outputs) {
        for ((total, peak), weight) in totals.iter_mut().zip(&mut peaks).zip(row) {
            *total += weight.abs();
            *peak = peak.max(weight.abs());
        }
    }
    // Rounding can add a half to each weight.
    let budget = WEIGHT_BUDGET - (weights.len() / outputs) as f32;
    let unit = |(total, peak): (f32, f32)| {
        (total / budget).max(peak / f32::from(i16::MAX)).max(LEAST_UNIT)
    };
    let units: Vec<_> = totals.into_iter().zip(peaks).map(unit).collect();
    let mut words = vec![0.0; weights.len() / 2];
    for (words, rows) in words.chunks_mut(outputs).zip(weights.chunks(2 * outputs)) {
        let (pairs, (first, second)) =
            (cast_slice_mut::<_, [u16; 2]>(words), rows.split_at(outputs));
        for (((pair, first), second), unit) in pairs.iter_mut().zip(first).zip(second).zip(&units) {
            *pair = [rounded(first / unit), rounded(second / unit)];
        }
    }
    (words, units)
}

/// Keeps the reciprocal of a unit finite.
const LEAST_UNIT: f32 = 1e-20;

/// The unit in which all of `values` fit into integers.
#[inline(always)]
pub fn unit_for(values: &[f32]) -> f32 {
    // Sizes order as their bits do, and the maximum of integers vectorises.
    let largest = values.iter().fold(0, |largest, value| value.abs().to_bits().max(largest));
    (f32::from_bits(largest) / LARGEST_VALUE).max(LEAST_UNIT)
}

/// Stores activations: as they are, or in half as many words as multiples of a unit.
#[inline(always)]
pub fn store(values: &[f32], unit: Option<f32>, words: &mut [f32]) {
    let Some(unit) = unit else { return words.copy_from_slice(values) };
    let gain = unit.recip();
    for (integer, value) in cast_slice_mut::<_, u16>(words).iter_mut().zip(values) {
        *integer = rounded(value * gain);
    }
}

/// The bits of the nearest 16-bit integer.
#[inline(always)]
fn rounded(value: f32) -> u16 {
    // Adding this rounds to a whole number, and leaves that in the lowest bits.
    const ROUNDER: f32 = (3 << 22) as f32;
    (value + ROUNDER).to_bits() as u16
}
