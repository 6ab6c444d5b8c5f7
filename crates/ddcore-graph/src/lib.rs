//! Region adjacency graphs, their partitions and hierarchies. Nothing here knows what an image is.

mod agglomerate;
mod differences;
mod distance;
mod graph;
mod grid;
mod partition;
mod sets;

pub use agglomerate::{Hierarchy, Linkage, agglomerate};
pub use differences::for_each_difference;
pub use distance::{Distance, Measured};
pub use graph::{Graph, Link};
pub use grid::{Boundary, LabelGrid, Run, Runs};
pub use partition::Partition;
pub use sets::Sets;

/// The label of a cell that belongs to no node, and the image of an edge that a contraction removes.
pub const NONE: u32 = u32::MAX;
