//! Model adaptation: a random walk on a mixture's parameters.
//!
//! The other models need none, because their parameters are integrated out.

use super::{Edit, Move, Proposal, View};
use crate::choices::{Choices, Ratio};
use crate::models::Model;
use crate::models::mixture::{Mixture, parameter_count, prior};

/// Steps one parameter, by about its posterior deviation. The size depends on the area alone.
pub(crate) fn propose(view: View, edit: &mut Edit, choices: &mut impl Choices) -> Proposal {
    let label = view.state.labels[choices.below(view.state.labels.len())];
    let region = &view.state.regions[label as usize];
    let Model::Mixture(mixture) = &region.model else { return None };
    let likelihood = &view.posterior.energy.likelihood;

    let index = choices.below(parameter_count(likelihood.channels));
    let information = 1.0 + 0.25 * likelihood.beta * region.statistics.area();
    let mut parameters = *mixture.parameters();
    parameters[index] +=
        prior(index).1 * (view.temperature / information).sqrt() * choices.normal();
    let model = Model::Mixture(Mixture::new(likelihood, parameters).into());
    Some((Move::Adaptation, Ratio::symmetric(edit.remodel(view, label, model))))
}
