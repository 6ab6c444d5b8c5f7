//! The moves. Each drafts an [`Edit`] and returns the terms of its ratio; none touches the state.

pub(crate) mod adaptation;
pub(crate) mod diffusion;
mod edit;
mod model_proposal;
pub(crate) mod split_merge;
pub(crate) mod swendsen_wang;
pub(crate) mod switch;

pub(crate) use edit::{Destination, Edit};

use crate::choices::Ratio;
use crate::particles::Particles;
use crate::posterior::Posterior;
use crate::state::State;

/// The most nodes that one move may visit, which keeps a sweep linear in the size of the graph. A
/// move and its reverse visit the same nodes, so refusing both leaves the balance whole.
const MOST_NODES: usize = 2048;

/// The kinds of move.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Move {
    /// One atom crosses a boundary.
    Diffusion,
    /// A region's explicit parameters take a step.
    Adaptation,
    /// A region divides in two.
    Split,
    /// Two regions become one.
    Merge,
    /// A region takes another model.
    Switch,
    /// A cluster of atoms joins another region or founds one.
    SwendsenWang,
    /// One pixel crosses a boundary.
    PixelDiffusion,
    /// Two chains at neighbouring scales swap states.
    Exchange,
}

impl Move {
    /// Every kind, in the order of their discriminants.
    pub const ALL: [Self; 8] = [
        Self::Diffusion,
        Self::Adaptation,
        Self::Split,
        Self::Merge,
        Self::Switch,
        Self::SwendsenWang,
        Self::PixelDiffusion,
        Self::Exchange,
    ];

    /// The name that users know.
    pub fn name(self) -> &'static str {
        [
            "diffusion",
            "adaptation",
            "split",
            "merge",
            "switch",
            "swendsen_wang",
            "pixel_diffusion",
            "exchange",
        ][self as usize]
    }
}

/// What a move may look at.
#[derive(Clone, Copy)]
pub(crate) struct View<'a> {
    pub posterior: &'a Posterior,
    pub particles: &'a Particles,
    pub state: &'a State,
    pub temperature: f64,
    /// The most that a pixel is believed to gain by changing region; infinite in an exact chain.
    pub hope: f64,
}

/// A drafted move, or `None` where the random choices led to no change.
pub(crate) type Proposal = Option<(Move, Ratio)>;
