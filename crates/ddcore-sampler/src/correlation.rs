//! How many pixels of an image tell as much as one independent pixel would.

use crate::energy::Likelihood;
use crate::math::{inverse, ln, quadratic_form};
use crate::models::shading;
use crate::particles::ColourClusters;
use crate::posterior::Posterior;
use crate::statistics::Statistics;

/// The residuals are those within clusters of about this many atoms.
const ATOMS_PER_CLUSTER: usize = 75;
const FEWEST_CLUSTERS: usize = 16;

/// The correlation area of the colour residuals, in pixels: about 1 for white noise.
pub fn correlation_area(posterior: &Posterior, clusters: &ColourClusters) -> f64 {
    area_of_means(posterior, clusters).max(area_of_spreads(posterior)).max(1.0)
}

/// The same for the residuals' size. Those of a band-pass texture cancel within an atom, but swell
/// and fade together. The upper decile over neighbouring atoms passes over true boundaries.
fn area_of_spreads(posterior: &Posterior) -> f64 {
    /// The median and the upper decile of a squared standard normal.
    const MEDIAN: f64 = 0.455;
    const DECILE: f64 = 2.706;
    let floor = posterior.energy.likelihood.floor;
    let spread = |atom: &Statistics| (ln(atom.colour.total_variance() + floor), 2.0 / atom.area());
    let spreads: Vec<_> = posterior.atoms.iter().map(spread).collect();
    let contrast = |ends: &[u32; 2]| {
        let [(a, a_error), (b, b_error)] = ends.map(|atom| spreads[atom as usize]);
        (a - b).powi(2) / (a_error + b_error)
    };
    let mut contrasts: Vec<_> = posterior.graph.ends().iter().map(contrast).collect();
    if contrasts.len() < FEWEST_CLUSTERS * 4 {
        return 0.0;
    }
    let mut quantile = |tenths: usize| {
        let rank = tenths * contrasts.len() / 10;
        *contrasts.select_nth_unstable_by(rank, f64::total_cmp).1
    };
    // Where many atoms straddle boundaries, as a caller's own may, the decile tells only of those.
    (quantile(9) / DECILE).min(5.0 * quantile(5) / MEDIAN)
}

/// Each cluster of like colour gets a smooth surface. If the residuals were independent, an atom's mean
/// residual would have the pixels' variance over the atom's area. The factor by which it has more is
/// the correlation area, as far as atoms can show it. Where there is no noise above the floor, what
/// is left is rounding and misfit, and a whole atom counts as correlated.
fn area_of_means(posterior: &Posterior, clusters: &ColourClusters) -> f64 {
    let count = (posterior.atoms.len() / ATOMS_PER_CLUSTER).max(FEWEST_CLUSTERS);
    let pilot = &clusters.cut(&posterior.graph, count);
    let likelihood = Likelihood { beta: 1.0, ..posterior.energy.likelihood.clone() };
    let channels = likelihood.channels;
    let fits: Vec<_> = (posterior.regions(pilot).iter())
        .map(|region| {
            let (surface, noise) = shading::fit(&likelihood, region);
            let covariance = noise.covariance();
            let variance = (0..channels).map(|i| covariance[i][i]).sum::<f64>() / channels as f64;
            (surface, inverse(&covariance), (likelihood.floor / variance).min(1.0).powi(4))
        })
        .collect();

    let areas = posterior.atoms.iter().zip(pilot.labels()).map(|(atom, &region)| {
        let (surface, precision, noiseless) = &fits[region as usize];
        let fitted = surface.sum_over(&atom.surface);
        let residual = std::array::from_fn(|i| atom.colour.sum[i] - fitted[i]);
        let measured = quadratic_form(precision, residual) / (atom.area() * channels as f64);
        measured.max(noiseless * atom.area())
    });
    areas.sum::<f64>() / posterior.atoms.len().max(1) as f64
}
