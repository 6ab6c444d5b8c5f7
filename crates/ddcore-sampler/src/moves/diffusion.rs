//! Boundary diffusion: an atom takes the region of a neighbour.

use super::{Destination, Edit, Move, Proposal, View};
use crate::choices::Choices;

/// Draws a directed edge uniformly, so an atom is offered a region in proportion to their contacts.
#[inline]
pub(crate) fn propose(view: View, edit: &mut Edit, choices: &mut impl Choices) -> Proposal {
    let (graph, state) = (&view.posterior.graph, view.state);
    let directed = choices.below(2 * graph.edge_count());
    let ends = graph.ends()[directed / 2];
    let (node, neighbour) = (ends[directed % 2], ends[1 - directed % 2]);
    let (source, target) = (state.label(node), state.label(neighbour));
    // A region's last atom could not come back this way.
    if source == target || state.region_of(node).node_count == 1 {
        return None;
    }
    let contacts = |label| {
        graph.links(node).iter().filter(|link| state.label(link.node) == label).count() as f64
    };
    edit.cluster.clear();
    edit.cluster.insert(node);
    if edit.is_hopeless(view, Destination::Region(target)) {
        return None;
    }
    let ratio = edit.transfer(view, Destination::Region(target), false, choices);
    Some((Move::Diffusion, ratio.with_choice(contacts(target).ln(), contacts(source).ln())))
}
