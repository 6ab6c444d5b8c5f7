//! The places where three or four atoms meet.

use ddcore_graph::{NONE, for_each_difference};
use ddcore_host::checkpoint_at;

use crate::Atoms;

/// The numbers that describe a vertex.
pub(super) const VERTEX_DEPTH: usize = 4;

/// A corner of four pixels at which three or four edges of the graph end.
#[derive(Clone, Copy, Debug)]
pub struct Vertex {
    /// The index of the upper left working pixel.
    pub pixel: u32,
    /// Those edges, in rising order, and [`NONE`] for a fourth that is absent.
    pub edges: [u32; 4],
}

impl Vertex {
    /// The edges that end here.
    pub fn parents(&self) -> &[u32] {
        &self.edges[..if self.edges[3] == NONE { 3 } else { 4 }]
    }

    /// The edge cue at the corner, and along its three strongest edges.
    pub(super) fn describe(&self, atoms: &Atoms) -> [f32; VERTEX_DEPTH] {
        let cue = &atoms.front().cues.edges;
        let here = corner(self.pixel as usize, cue.width).map(|pixel| cue.data[pixel]);
        let mut along = self.edges.map(|edge| {
            atoms.boundaries().get(edge as usize).map_or(0.0, |own| own.strength / own.length)
        });
        along.sort_by(f64::total_cmp);
        let [_, third, second, first] = along.map(|strength| strength as f32);
        [0.25 * here.iter().sum::<f32>(), first, second, third].map(|cue| (cue + 0.01).ln())
    }
}

/// All of them that no masked pixel touches, in raster order.
pub(super) fn find(atoms: &Atoms) -> Vec<Vertex> {
    let (grid, graph, mut found) = (atoms.labels(), atoms.graph(), Vec::new());
    let edge_between = |a: u32, b: u32| {
        // One of the two may have thousands of neighbours.
        let (a, b) = if graph.links(a).len() <= graph.links(b).len() { (a, b) } else { (b, a) };
        graph.links(a).iter().find(|link| link.node == b).map_or(NONE, |link| link.edge)
    };
    let mut visit = |pixel: usize| {
        let around = corner(pixel, grid.width).map(|pixel| grid.data[pixel]);
        let sides = [0, 1, 2, 3].map(|side| [around[side], around[(side + 1) % 4]]);
        if around.contains(&NONE) || sides.iter().filter(|[a, b]| a != b).count() < 3 {
            return;
        }
        let mut edges = sides.map(|[a, b]| if a == b { NONE } else { edge_between(a, b) });
        edges.sort_unstable();
        // An atom that touches itself at the corner gives edges twice.
        if edges[2] != NONE && edges.is_sorted_by(|a, b| a < b) {
            found.push(Vertex { pixel: pixel as u32, edges });
        }
    };
    for y in 1..grid.height {
        checkpoint_at(y);
        // A vertex has a difference between its rows, on the left or else on the right.
        let (above, below) = (grid.row(y - 1), grid.row(y));
        for_each_difference(above, below, |x| {
            let pixel = (y - 1) * grid.width + x;
            if x > 0 && above[x - 1] == below[x - 1] {
                visit(pixel - 1);
            }
            if x + 1 < grid.width {
                visit(pixel);
            }
        });
    }
    found
}

/// The four pixels, clockwise from the upper left.
pub(super) fn corner(pixel: usize, width: usize) -> [usize; 4] {
    [pixel, pixel + 1, pixel + width + 1, pixel + width]
}
