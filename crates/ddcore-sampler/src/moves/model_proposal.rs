//! Proposing a model and its parameters for a region, from the region's own statistics.

use super::View;
use crate::choices::Choices;
use crate::models::mixture::Window;
use crate::models::{Model, ModelKind};
use crate::statistics::Statistics;

const KINDS: usize = ModelKind::ALL.len();
/// The chance of ignoring the data when choosing among the conjugate models.
const BLIND_SHARE: f64 = 0.1;

/// Draws a model, and gives its log-density.
pub(super) fn draw(
    view: View,
    statistics: &Statistics,
    choices: &mut impl Choices,
) -> (Model, f64) {
    let (energy, share) = (&view.posterior.energy, mixture_share(view));
    if share > 0.0 && choices.coin(share) {
        let window = window(view, statistics);
        let mixture = window.draw(&energy.likelihood, choices);
        let log_density = share.ln() + window.log_density(&energy.likelihood, &mixture);
        return (Model::Mixture(mixture.into()), log_density);
    }
    let chances = conjugate_chances(view, statistics);
    let mut running_sums = [0.0; KINDS];
    let (mut count, mut total) = (0, 0.0);
    for model in energy.conjugate_models() {
        total += chances[model.kind() as usize];
        running_sums[count] = total;
        count += 1;
    }
    let chosen = energy.conjugate_models().nth(choices.weighted(&running_sums[..count]));
    let model = chosen.expect("an index among the models");
    let log_density = ((1.0 - share) * chances[model.kind() as usize]).ln();
    (model, log_density)
}

/// The log-density with which [`draw`] gives a model.
pub(super) fn log_density(view: View, statistics: &Statistics, model: &Model) -> f64 {
    let (likelihood, share) = (&view.posterior.energy.likelihood, mixture_share(view));
    match model {
        Model::Mixture(mixture) => {
            share.ln() + window(view, statistics).log_density(likelihood, mixture)
        }
        _ => ((1.0 - share) * conjugate_chances(view, statistics)[model.kind() as usize]).ln(),
    }
}

fn mixture_share(view: View) -> f64 {
    let models = &view.posterior.energy.models;
    f64::from(models.contains(&ModelKind::Mixture)) / models.len() as f64
}

fn window(view: View, statistics: &Statistics) -> Window {
    if !view.particles.propose_models {
        return Window::blind();
    }
    Window::new(&view.posterior.energy.likelihood, statistics, view.temperature)
}

/// The chance of each conjugate model: mostly its posterior given the region.
fn conjugate_chances(view: View, statistics: &Statistics) -> [f64; KINDS] {
    let energy = &view.posterior.energy;
    let count = energy.conjugate_models().count();
    let informed = view.particles.propose_models && count > 1;
    let mut scores = [f64::NEG_INFINITY; KINDS];
    for model in energy.conjugate_models() {
        let is_searching = view.hope.is_finite() && informed;
        if is_searching
            && matches!(model, Model::Shading)
            && !energy.likelihood.affords_shading(statistics)
        {
            continue;
        }
        let cost = if informed { energy.of_model(statistics, &model) } else { 0.0 };
        scores[model.kind() as usize] = -cost / view.temperature;
    }
    let best = scores.into_iter().fold(f64::NEG_INFINITY, f64::max);
    let weights = scores.map(|score| (score - best).exp());
    let total: f64 = weights.iter().sum();
    weights.map(|weight| (1.0 - BLIND_SHARE) * weight / total + BLIND_SHARE / count as f64)
}
