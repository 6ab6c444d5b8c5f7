//! Discriminative weights: a linear support vector machine for each class against the rest.
//!
//! The loss is the squared hinge, minimised by coordinate descent on its dual (Hsieh, Chang, Lin,
//! Keerthi and Sundararajan, ICML 2008). That needs no memory beyond the features.

use ddcore_host::checkpoint;
use ddcore_image::math::{jitter, update};

use crate::sums::long_dot;

/// Descent ends when no example's margin is further than this from where it belongs.
const TOLERANCE: f32 = 0.02;
const MOST_PASSES: usize = 100;

/// The weights `w` that minimise `ridge * |w|^2` plus the examples' `cost * max(0, 1 - s w.x)^2`.
///
/// An example's features `x` are its row of `codes` times its entry in `units`. In `signed_costs`,
/// the sign `s` says whether it is of the class, and the size is its `cost`.
///
/// # Panics
/// If there are no examples, or fewer units than costs.
pub fn widest_margin(codes: &[u8], units: &[f32], signed_costs: &[f32], ridge: f32) -> Vec<f32> {
    let count = signed_costs.len();
    let width = codes.len() / count;
    let row = |example: usize| &codes[example * width..][..width];
    let mut weights = vec![0.0; width];
    let mut duals = vec![0.0_f32; count];
    let mut norms = vec![None; count];
    let mut order: Vec<usize> = (0..count).collect();
    for pass in 0..MOST_PASSES {
        let rank = |example: usize| jitter((pass * count + example) as u32).to_bits();
        order.sort_by_key(|&example| rank(example));
        let mut worst = 0.0_f32;
        for &example in &order {
            checkpoint();
            let (row, unit, cost) = (row(example), units[example], signed_costs[example]);
            let (sign, softness) = (cost.signum(), ridge / cost.abs());
            let slope = sign * unit * long_dot(&weights, row) - 1.0 + softness * duals[example];
            if slope < 0.0 || duals[example] > 0.0 {
                let norm = *norms[example].get_or_insert_with(|| long_dot(row, row));
                let curvature = unit * unit * norm + softness;
                let step = (-slope / curvature).max(-duals[example]);
                duals[example] += step;
                let change = sign * step * unit;
                update(&mut weights, row, move |weight, code| weight + change * f32::from(code));
                worst = worst.max(slope.abs());
            }
        }
        if worst < TOLERANCE {
            break;
        }
    }
    weights
}
