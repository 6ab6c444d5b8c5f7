//! The fitted chain graph, and the factor graph that it makes of an image.

use ddcore_factor::{FactorGraph, Inference, Method};
use ddcore_network::Perceptron;

use super::{Figure, VERTEX_DEPTH};
use crate::descriptions::{BORDER_DEPTH, log_softmax};
use crate::error::{check_length, check_range};
use crate::{Error, Vectors};

/// The most classes. An edge's table, and so the time of inference, grows with their square.
pub const MAX_CLASSES: usize = 32;
/// No measurement says more than this, in nats.
const MOST_EVIDENCE: f32 = 20.0;
/// The links are weak, so a few sweeps settle all that could change a class.
const TOLERANCE: f64 = 0.03;
const MOST_SWEEPS: usize = 20;

/// A fitted model. Tables are in row-major order, with the child last.
pub struct Model {
    /// From a region's description to a first score for each class.
    pub looks: Perceptron,
    /// From its context to the scores that count as its measurement.
    pub regions: Perceptron,
    /// From an edge's description to the log of its likelihood ratio for a contour.
    pub edges: Perceptron,
    /// Likewise for a vertex.
    pub vertices: Perceptron,
    /// The potential of two neighbouring regions.
    pub neighbours: Vec<f64>,
    /// The probability that an edge is off and on a contour, given its two regions.
    pub edge_table: Vec<f64>,
    /// The same for a vertex, given three edges, and four.
    pub vertex_tables: [Vec<f64>; 2],
}

impl Model {
    /// The log-probability of each class for each atom, by its measurement alone.
    pub fn measure_regions(&self, figure: &Figure) -> Result<Vectors, Error> {
        let context = figure.describe_context(&self.looks)?;
        check_length("a region's context", context.depth, self.regions.inputs())?;
        let data = figure.in_batches(|atoms| {
            self.regions
                .apply(&context.data[atoms.start * context.depth..atoms.end * context.depth])
        });
        let mut scores = Vectors { depth: self.regions.outputs(), data };
        log_softmax(&mut scores);
        Ok(scores)
    }

    /// The probability of each class for each atom, by loopy belief propagation.
    pub fn probabilities(&self, figure: &Figure) -> Result<Vectors, Error> {
        let settings = Inference {
            method: Method::Loopy,
            tolerance: TOLERANCE,
            iterations: MOST_SWEEPS,
            ..Inference::default()
        };
        let (found, depth) = (self.factor_graph(figure)?.marginals(&settings)?, self.classes());
        let regions = &found.variables()[..depth * figure.atoms.count()];
        Ok(Vectors { depth, data: regions.iter().map(|&share| share as f32).collect() })
    }

    /// The posterior over the regions and then the edges. Vertices are leaves, and are summed out.
    fn factor_graph(&self, figure: &Figure) -> Result<FactorGraph, Error> {
        let classes = self.classes();
        check_range("the number of classes", classes as f64, 2.0, MAX_CLASSES as f64)?;
        check_length("neighbours", self.neighbours.len(), classes * classes)?;
        check_length("an edge's description", BORDER_DEPTH, self.edges.inputs())?;
        check_length("a vertex's description", VERTEX_DEPTH, self.vertices.inputs())?;
        let (regions, links) = rayon::join(|| self.measure_regions(figure), || self.links(figure));
        let (mut graph, count) = (links?, figure.atoms.count());
        let likelihoods = Vec::from_iter(regions?.data.into_iter().map(likelihood));
        graph.add_factors(count, &Vec::from_iter(0..count as u32), classes, &likelihoods, false)?;
        Ok(graph)
    }

    fn classes(&self) -> usize {
        self.regions.outputs()
    }

    /// All but the regions' measurements.
    fn links(&self, figure: &Figure) -> Result<FactorGraph, Error> {
        let (regions, ends) = (figure.atoms.count(), figure.atoms.graph().ends());
        let states = [vec![self.classes() as u32; regions], vec![2; ends.len()]].concat();
        let (mut graph, first_edge) = (FactorGraph::new(states)?, regions as u32);

        let joined = self.edge_table.chunks(2).zip(&self.neighbours);
        let joined = joined.flat_map(|(row, potential)| row.iter().map(move |p| p * potential));
        let joined = graph.add_table(&Vec::from_iter(joined))?;
        let ratios = self.edges.apply(&figure.describe_edges().data);
        for ((&[a, b], ratio), edge) in ends.iter().zip(ratios).zip(first_edge..) {
            graph.add_factor(&[a, b, edge], joined)?;
            let measured = graph.add_table(&[1.0, likelihood(ratio)])?;
            graph.add_factor(&[edge], measured)?;
        }

        let ratios = self.vertices.apply(&figure.describe_vertices().data);
        let (mut scope, mut table) = (Vec::new(), Vec::new());
        for (vertex, ratio) in figure.vertices.iter().zip(ratios.into_iter().map(likelihood)) {
            let rows = self.vertex_tables[vertex.parents().len() - 3].as_chunks().0;
            table.clear();
            table.extend(rows.iter().map(|[off, on]| off + on * ratio));
            scope.clear();
            scope.extend(vertex.parents().iter().map(|edge| first_edge + edge));
            let table = graph.add_table(&table)?;
            graph.add_factor(&scope, table)?;
        }
        Ok(graph)
    }
}

fn likelihood(log: f32) -> f64 {
    log.clamp(-MOST_EVIDENCE, MOST_EVIDENCE).exp().into()
}
