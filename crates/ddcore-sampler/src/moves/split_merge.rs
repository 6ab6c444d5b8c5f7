//! Split and merge: one reversible pair, told apart by whether an anchor edge lies inside a region.
//!
//! A split floods the region from the anchor's two ends, crossing the edges that a particle finds
//! weakest first, so the fronts meet on a boundary that the particle suggests. Each atom may refuse
//! the front that reaches it first. That blind part lets a split give any two connected halves, each
//! by exactly one sequence of choices, which a merge replays for its reverse density.

use std::collections::VecDeque;

use super::{Destination, Edit, MOST_NODES, Move, Proposal, View};
use crate::choices::Choices;
use crate::particles::{Anchor, LEVELS};
use crate::state::NodeSet;

/// The expected number of refusals in a large flood.
const REFUSALS: f64 = 0.3;
/// The chance that the region which lives on draws a new model.
const REDRAW: f64 = 0.5;

/// The half that holds the anchor's own node moves; the opposite half stays.
pub(crate) fn propose(
    view: View,
    edit: &mut Edit,
    flood: &mut Flood,
    choices: &mut impl Choices,
) -> Proposal {
    let state = view.state;
    let anchor = view.particles.draw_anchor(&view.posterior.graph, choices);
    let (moving, staying) = (state.label(anchor.node), state.label(anchor.opposite));
    let redraw = choices.coin(REDRAW);
    if moving == staying {
        let log_forward =
            flood.run(view, &anchor, &mut edit.cluster, |_, _, refusal| choices.coin(refusal))?;
        let ratio = edit.transfer(view, Destination::NewRegion, redraw, choices);
        Some((Move::Split, ratio.with_choice(log_forward, 0.0)))
    } else {
        let refuses = |node, moves, _| (state.label(node) == moving) != moves;
        let log_reverse = flood.run(view, &anchor, &mut edit.cluster, refuses)?;
        let ratio = edit.transfer(view, Destination::Region(staying), redraw, choices);
        Some((Move::Merge, ratio.with_choice(0.0, log_reverse)))
    }
}

/// Scratch space for floods.
#[derive(Clone)]
pub(crate) struct Flood {
    /// For each level, the nodes that a front has reached over such an edge, and whether it moves.
    fronts: Vec<VecDeque<(u32, bool)>>,
    taken: NodeSet,
    /// The nodes that have refused the staying front, and the moving one.
    refused: [NodeSet; 2],
}

impl Flood {
    pub fn new(node_count: usize) -> Self {
        let empty = NodeSet::new(node_count);
        Self {
            fronts: vec![VecDeque::new(); LEVELS],
            refused: [empty.clone(), empty.clone()],
            taken: empty,
        }
    }

    /// Floods the anchor's regions, collects the moving half, and gives the log-probability of the
    /// decisions of `refuses(node, front moves, chance)`. Fails if refusals leave a node unreached.
    fn run(
        &mut self,
        view: View,
        anchor: &Anchor,
        moving: &mut NodeSet,
        mut refuses: impl FnMut(u32, bool, f64) -> bool,
    ) -> Option<f64> {
        let (graph, state) = (&view.posterior.graph, view.state);
        let labels = [anchor.node, anchor.opposite].map(|node| state.label(node));
        let sizes = labels.map(|label| state.regions[label as usize].node_count);
        let size = if labels[0] == labels[1] { sizes[0] } else { sizes[0] + sizes[1] };
        if size > MOST_NODES {
            return None;
        }
        let refusal = REFUSALS / (size as f64 - 2.0).max(1.0);

        self.refused.iter_mut().chain([&mut self.taken, moving]).for_each(NodeSet::clear);
        let (mut agreed, mut declined) = (0.0, 0.0);
        let mut waiting = 0u64;
        self.taken.insert(anchor.node);
        self.taken.insert(anchor.opposite);
        let mut seeds = [(anchor.node, true), (anchor.opposite, false)].into_iter();
        loop {
            let (node, moves) = if let Some(seed) = seeds.next() {
                seed
            } else if let Some(level) = waiting.checked_ilog2() {
                let Some((node, moves)) = self.fronts[level as usize].pop_front() else {
                    waiting &= !(1 << level);
                    continue;
                };
                if self.taken.contains(node) || self.refused[usize::from(moves)].contains(node) {
                    continue;
                }
                if !self.refused[usize::from(!moves)].contains(node) {
                    if refuses(node, moves, refusal) {
                        declined += 1.0;
                        self.refused[usize::from(moves)].insert(node);
                        continue;
                    }
                    agreed += 1.0;
                }
                self.taken.insert(node);
                (node, moves)
            } else {
                break;
            };
            if moves {
                moving.insert(node);
            }
            for link in graph.links(node) {
                if labels.contains(&state.label(link.node)) && !self.taken.contains(link.node) {
                    let level = anchor.guide.levels[link.edge as usize];
                    self.fronts[level as usize].push_back((link.node, moves));
                    waiting |= 1 << level;
                }
            }
        }
        (self.taken.nodes().len() == size)
            .then(|| declined * refusal.ln() + agreed * (1.0 - refusal).ln())
    }
}
