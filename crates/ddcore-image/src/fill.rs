//! Smooth filling of masked pixels, so that filters see no edge at a mask's border.

use rayon::prelude::*;

use crate::Plane;

/// Replaces the invalid pixels of each plane by means of ever wider valid surroundings.
pub(crate) fn fill_masked(planes: &mut [Plane], valid: &Plane<bool>) {
    if !valid.data.contains(&false) {
        return;
    }
    let mut weights = vec![valid.map(f32::from)];
    while let Some(last) = weights.last().filter(|last| last.data.len() > 1) {
        weights.push(last.halved());
    }
    planes.par_iter_mut().for_each(|plane| {
        let sums =
            std::mem::take(plane).combine(valid, |value, valid| if valid { value } else { 0.0 });
        *plane = complete(sums, &weights);
    });
}

/// Makes up the weight that each weighted sum lacks with the next coarser level's estimate.
fn complete(sums: Plane, weights: &[Plane]) -> Plane {
    let weight = &weights[0];
    if weights.len() == 1 {
        return sums.combine(weight, |sum, weight| if weight > 0.0 { sum / weight } else { 0.0 });
    }
    // A little valid weight nearby is trusted fully, or the fill would jump to distant means.
    let trust = |weight: f32| (8.0 * weight).min(1.0);
    let coarse = complete(sums.halved(), &weights[1..]).doubled(sums.size());
    let coarse = coarse.combine(weight, |value, weight| value * (1.0 - trust(weight)));
    sums.combine(weight, |sum, weight| sum / weight.max(1.0 / 8.0))
        .combine(&coarse, |own, rest| own + rest)
}
