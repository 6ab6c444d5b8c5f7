//! The posterior of Tu and Zhu over a region adjacency graph, and an exact sampler for it.
//!
//! [`Pixels`] are summed once into the [`Statistics`] of atoms. A [`Posterior`] gives every partition
//! of the atoms an energy, a [`Chain`] draws from it with moves that [`Particles`] guide, [`search`]
//! anneals such chains for one best answer, and [`refine`] finishes its boundaries pixel by pixel.

mod adventurers;
mod chain;
mod choices;
mod codebook;
mod correlation;
mod energy;
mod fusion;
mod greedy;
mod ladder;
mod math;
pub mod models;
mod moves;
mod particles;
mod pixels;
mod posterior;
mod refine;
mod rows;
mod search;
mod state;
mod statistics;

pub use adventurers::Adventurers;
pub use chain::{Chain, MoveMix, Tally};
pub use choices::{Choices, Generator};
pub use codebook::{CELLS, Codebook};
pub use correlation::correlation_area;
pub use energy::{Energy, Likelihood, Prior};
pub use greedy::{greedy, greedy_under};
pub use ladder::{Ladder, Run};
pub use moves::Move;
pub use particles::{ColourClusters, EdgeLinkage, Guidance, Particles};
pub use pixels::{FeatureGrid, Palette, Pixels};
pub use posterior::{Posterior, Solution};
pub use refine::{Lattice, PixelEnergy, Refinement, Tension, break_bridges, refine};
pub use search::{Schedule, search};
pub use statistics::{MAX_FEATURES, Statistics};
