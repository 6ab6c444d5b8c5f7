//! Model switch: a region draws a new model. To or from a mixture, the dimension changes.

use super::{Edit, Move, Proposal, View, model_proposal};
use crate::choices::{Choices, Ratio};
use crate::models::ModelKind;

/// Picks a region through one of its atoms, which is as likely after the move as before.
pub(crate) fn propose(view: View, edit: &mut Edit, choices: &mut impl Choices) -> Proposal {
    let label = view.state.labels[choices.below(view.state.labels.len())];
    let region = &view.state.regions[label as usize];
    let (model, log_forward) = model_proposal::draw(view, &region.statistics, choices);
    let kind = match (region.model.kind(), model.kind()) {
        (ModelKind::Mixture, ModelKind::Mixture) => Move::Adaptation,
        (old, new) if old == new => return None,
        _ => Move::Switch,
    };
    let log_reverse = model_proposal::log_density(view, &region.statistics, &region.model);
    Some((
        kind,
        Ratio { energy_change: edit.remodel(view, label, model), log_forward, log_reverse },
    ))
}
