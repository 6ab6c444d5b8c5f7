//! Figure and ground by a chain graph of regions, edges and vertices (Zhang, Zeng and Ji, TIP 2011).
//!
//! A [`Figure`] gives measurements and true states to fit a [`Model`] on, with any library, and is
//! labelled by one.

mod context;
mod model;
mod truth;
mod vertices;

pub use context::{CONTEXT_DEPTH, PLACELESS};
use ddcore_graph::NONE;
use ddcore_host::checkpoint;
use ddcore_image::upscale_classes;
use ddcore_network::Perceptron;
pub use model::{MAX_CLASSES, Model};
use rayon::prelude::*;
pub use truth::Truth;
use vertices::VERTEX_DEPTH;
pub use vertices::Vertex;

use crate::band::{self, MASKED, Tension};
use crate::descriptions::{
    BORDER_DEPTH, check_logs, colours, describe_atom, describe_border, log_softmax,
};
use crate::error::check_length;
use crate::pools::Pools;
use crate::regions::resize_nearest;
use crate::{Atoms, Error, Image, Options, Plane, Vectors};

/// The values that were fitted for strokes.
const TENSION: Tension = Tension { loyalty: 0.5, smoothness: 8.0, sharpness: 5.0 };
/// The atoms that are described and scored together, while their rows are in the cache.
const BATCH: usize = 96;

/// An image as a graph of regions, which are its atoms, of their edges and of their vertices.
pub struct Figure {
    atoms: Atoms,
    colours: Vectors,
    pools: Pools,
    vertices: Vec<Vertex>,
}

impl Figure {
    /// Does all the work that does not depend on a model.
    pub fn new(image: &Image, options: &Options) -> Result<Self, Error> {
        let atoms = Atoms::magnified(image, options)?;
        if atoms.count() == 0 {
            return Err(Error::AllMasked);
        }
        let colours = colours(&atoms, image)?;
        let (pools, vertices) =
            rayon::join(|| Pools::by_appearance(&atoms), || vertices::find(&atoms));
        Ok(Self { atoms, colours, pools, vertices })
    }

    /// The atoms that it works on.
    pub fn atoms(&self) -> &Atoms {
        &self.atoms
    }

    /// The places where three or four of them meet.
    pub fn vertices(&self) -> &[Vertex] {
        &self.vertices
    }

    /// How some atoms look, and where they lie.
    pub fn describe_regions(&self, atoms: impl IntoIterator<Item = usize>) -> Vectors {
        let mut rows = Vectors::default();
        for atom in atoms {
            let start = rows.data.len();
            describe_atom(&mut rows.data, &self.atoms, &self.colours, atom);
            let [x, y] = self.place(atom).map(|share| share - 0.5);
            rows.data.extend([x, y, x.abs(), y.abs()]);
            rows.depth = rows.data.len() - start;
        }
        rows
    }

    /// How each edge of the atoms' graph looks.
    pub fn describe_edges(&self) -> Vectors {
        let edges = 0..self.atoms.graph().edge_count();
        let data = edges.flat_map(|edge| describe_border(&self.atoms, edge)).collect();
        Vectors { depth: BORDER_DEPTH, data }
    }

    /// How each vertex looks.
    pub fn describe_vertices(&self) -> Vectors {
        let data = self.vertices.iter().flat_map(|vertex| vertex.describe(&self.atoms)).collect();
        Vectors { depth: VERTEX_DEPTH, data }
    }

    /// For each atom, what `looks` makes of it, of the atoms like it and of those around it.
    pub fn describe_context(&self, looks: &Perceptron) -> Result<Vectors, Error> {
        check_length("a region's description", self.describe_regions([0]).depth, looks.inputs())?;
        let data = self.in_batches(|atoms| looks.apply(&self.describe_regions(atoms).data));
        let mut guesses = Vectors { depth: looks.outputs(), data };
        log_softmax(&mut guesses);
        check_logs(&guesses)?;
        Ok(context::describe(self, &guesses))
    }

    /// A class for each pixel of `image`, which is the figure's own, given that of each atom.
    /// Pixels near a boundary choose again. Masked ones get [`NONE`].
    pub fn paint(&self, image: &Image, classes: &[u32]) -> Plane<u32> {
        let working = band::to_pixels(&self.atoms, &[], classes, &TENSION)
            .map(|class| if class == MASKED { NONE } else { class.into() });
        if working.data.len() > image.width() * image.height() {
            return resize_nearest(&working, (image.width(), image.height()), image.mask(), NONE);
        }
        upscale_classes(&working, &self.atoms.front().working, image, NONE)
    }

    /// An atom's centre, as shares of the width and the height.
    fn place(&self, atom: usize) -> [f32; 2] {
        let ([column, row], (width, height)) =
            (self.atoms.centres[atom], self.atoms.labels().size());
        [(column + 0.5) / width as f32, (row + 0.5) / height as f32]
    }

    fn in_batches(&self, work: impl Fn(std::ops::Range<usize>) -> Vec<f32> + Sync) -> Vec<f32> {
        let count = self.atoms.count();
        let batch = |index: usize| {
            checkpoint();
            work(index * BATCH..count.min((index + 1) * BATCH))
        };
        Vec::from_par_iter((0..count.div_ceil(BATCH)).into_par_iter().map(batch)).concat()
    }
}
