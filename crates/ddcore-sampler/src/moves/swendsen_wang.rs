//! Swendsen-Wang cuts (Barbu and Zhu 2005): a random cluster changes region, or founds one.

use super::{Destination, Edit, MOST_NODES, Move, Proposal, View};
use crate::choices::Choices;
use crate::particles::Anchor;

/// The chance that an edge inside a particle's cluster is switched on; one is drawn for each move.
const BONDS: [f64; 2] = [0.6, 0.9];
const BLIND_BONDS: [f64; 3] = [0.15, 0.35, 0.8];
/// The same for an edge that the particle cuts.
const LEAK: f64 = 0.01;
/// The chance of founding a region, for a cluster that could also join one.
const BIRTH: f64 = 0.25;
/// The chance that the regions which live on draw new models.
const REDRAW: f64 = 0.1;

/// The chance that each edge is switched on.
struct Bonds<'a> {
    anchor: Anchor<'a>,
    inside: f64,
}

impl Bonds<'_> {
    #[inline]
    fn is_cut(&self, edge: u32) -> bool {
        let guide = self.anchor.guide;
        !guide.is_blind && guide.levels[edge as usize] <= self.anchor.level
    }

    /// The log-probability that some edges are all off.
    fn log_all_off(&self, edges: impl Iterator<Item = u32>) -> f64 {
        let mut counts = [0u32; 2];
        edges.for_each(|edge| counts[usize::from(self.is_cut(edge))] += 1);
        f64::from(counts[0]) * (1.0 - self.inside).ln() + f64::from(counts[1]) * (1.0 - LEAK).ln()
    }
}

/// `contacts` is scratch space for the region and the edge of each link that leaves the cluster.
pub(crate) fn propose(
    view: View,
    edit: &mut Edit,
    contacts: &mut Vec<(u32, u32)>,
    choices: &mut impl Choices,
) -> Proposal {
    let (graph, state) = (&view.posterior.graph, view.state);
    let anchor = view.particles.draw_anchor(graph, choices);
    let options: &[f64] = if anchor.guide.is_blind { &BLIND_BONDS } else { &BONDS };
    let bonds = Bonds { inside: options[choices.below(options.len())], anchor };

    let source = state.label(bonds.anchor.node);
    edit.cluster.clear();
    edit.cluster.insert(bonds.anchor.node);
    let mut next = 0;
    while let Some(&node) = edit.cluster.nodes().get(next) {
        for link in graph.links(node) {
            if state.label(link.node) == source
                && !edit.cluster.contains(link.node)
                && choices.coin(if bonds.is_cut(link.edge) { LEAK } else { bonds.inside })
            {
                edit.cluster.insert(link.node);
            }
        }
        next += 1;
        if next > MOST_NODES {
            return None;
        }
    }

    contacts.clear();
    contacts.extend(edit.outer_links(graph).map(|link| (state.label(link.node), link.edge)));
    let edges_to = |label: Option<u32>| {
        contacts.iter().filter(move |contact| Some(contact.0) == label).map(|contact| contact.1)
    };
    let to_source = edges_to(Some(source)).count();
    let foreign = contacts.len() - to_source;
    let target = match (to_source, foreign) {
        (0, 0) => return None,
        (_, 0) => None,
        _ if to_source > 0 && choices.coin(BIRTH) => None,
        _ => contacts
            .iter()
            .map(|contact| contact.0)
            .filter(|&label| label != source)
            .nth(choices.below(foreign)),
    };
    let to_target = edges_to(target).count();

    let destination = target.map_or(Destination::NewRegion, Destination::Region);
    if edit.is_hopeless(view, destination) {
        return None;
    }
    let ratio = edit
        .transfer(view, destination, choices.coin(REDRAW), choices)
        .with_choice(bonds.log_all_off(edges_to(Some(source))), bonds.log_all_off(edges_to(target)))
        .with_choice(
            log_destination(contacts.len(), to_source, to_target),
            log_destination(contacts.len(), to_target, to_source),
        );
    Some((Move::SwendsenWang, ratio))
}

/// The log-probability of choosing a destination, for a cluster with `contacts` outer links of which
/// some lead to the rest of its own region and some to the destination (none, if that is new).
fn log_destination(contacts: usize, to_own: usize, to_destination: usize) -> f64 {
    let foreign = contacts - to_own;
    let birth = match (to_own, foreign) {
        (0, _) => 0.0,
        (_, 0) => 1.0,
        _ => BIRTH,
    };
    if to_destination == 0 {
        birth.ln()
    } else {
        ((1.0 - birth) * to_destination as f64 / foreign as f64).ln()
    }
}
