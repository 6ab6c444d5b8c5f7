//! Particles: what the image itself suggests, computed once, to guide the proposals.
//!
//! Partition particles are the cuts of an edge-based hierarchy. Cue particles are clusters of atoms
//! in the parameter space of one model. Both come down to a level for each edge of the graph, which
//! says how coarse a clustering still cuts it.

use ddcore_graph::{Boundary, Graph, Linkage, NONE, Partition, agglomerate};
use ddcore_host::checkpoint;
use rayon::prelude::*;

use crate::choices::Choices;
use crate::posterior::Posterior;
use crate::statistics::Statistics;

/// The number of levels. Level `l` first appears among `2^(l / LEVELS_PER_OCTAVE)` clusters.
pub(crate) const LEVELS: usize = 64;
const LEVELS_PER_OCTAVE: f64 = 3.0;
/// The chance of following no particle, which keeps every state in reach.
const BLIND_SHARE: f64 = 0.05;

/// Which particles guide the proposals. With neither, all proposals are blind.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Guidance {
    /// Edge-based partitions at every scale propose cuts.
    pub partitions: bool,
    /// Clusters in the models' parameter spaces propose cuts, models and parameters.
    pub cues: bool,
}

impl Guidance {
    /// Every kind of particle.
    pub const FULL: Self = Self { partitions: true, cues: true };
    /// No particles.
    pub const BLIND: Self = Self { partitions: false, cues: false };
}

/// The particles of one posterior.
#[derive(Clone, Debug)]
pub struct Particles {
    guides: Vec<Guide>,
    blind: Guide,
    pub(crate) propose_models: bool,
}

/// Nested partitions, as the level of each edge.
#[derive(Clone, Debug)]
pub(crate) struct Guide {
    pub levels: Vec<u8>,
    pub is_blind: bool,
    /// Running sums of the edges' chances to be an anchor.
    anchor_sums: Vec<f64>,
}

/// The edge that a cluster move starts from. It is drawn without regard to the state.
pub(crate) struct Anchor<'a> {
    pub guide: &'a Guide,
    pub level: u8,
    pub node: u32,
    pub opposite: u32,
}

impl Particles {
    /// Computes the particles, in parallel.
    pub fn new(
        graph: &Graph,
        atoms: &[Statistics],
        boundaries: &[Boundary],
        guidance: Guidance,
    ) -> Self {
        Self::reusing(None, graph, atoms, boundaries, guidance)
    }

    /// The same, with the colour clusters taken as given if they are known.
    pub fn reusing(
        colour: Option<&ColourClusters>,
        graph: &Graph,
        atoms: &[Statistics],
        boundaries: &[Boundary],
        guidance: Guidance,
    ) -> Self {
        let has_features = atoms.iter().any(|atom| atom.feature_squares > 0.0);
        let cues = [
            (Cue::Colour, guidance.cues),
            (Cue::Edges, guidance.partitions),
            (Cue::Texture, guidance.cues),
            (Cue::Features, guidance.cues && has_features),
        ];
        let wanted: Vec<_> = cues.into_iter().filter(|(_, wanted)| *wanted).collect();
        let guide = |(cue, _): (Cue, bool)| match (cue, colour) {
            (Cue::Colour, Some(known)) => known.0.clone(),
            _ => cue.guide(graph, atoms, boundaries),
        };
        let guides = wanted.into_par_iter().with_max_len(1).map(guide).collect();
        Self { guides, blind: Guide::blind(graph), propose_models: guidance.cues }
    }

    /// The same particles on a contracted graph; `edges` is where each edge of `fine` went.
    pub fn contract(&self, fine: &Posterior, coarse: &Posterior, edges: &[u32]) -> Self {
        let guides = self.guides.iter().map(|guide| {
            let mut sums = vec![0.0; coarse.boundaries.len()];
            for ((&edge, &level), boundary) in edges.iter().zip(&guide.levels).zip(&fine.boundaries)
            {
                if edge != NONE {
                    sums[edge as usize] += f64::from(level) * boundary.length;
                }
            }
            let means = sums
                .iter()
                .zip(&coarse.boundaries)
                .map(|(sum, whole)| (sum / whole.length + 0.5) as u8);
            Guide::new(means.collect())
        });
        Self { guides: guides.collect(), blind: Guide::blind(&coarse.graph), ..*self }
    }

    /// A random particle with about `count` clusters; blindly, a percolation with about as many.
    pub(crate) fn draw_partition(
        &self,
        graph: &Graph,
        count: usize,
        choices: &mut impl Choices,
    ) -> Partition {
        if self.guides.is_empty() {
            let bond = (graph.node_count() as f64 - count as f64) / graph.edge_count() as f64;
            return Partition::components(graph, |_, _, _| choices.coin(bond));
        }
        self.guides[choices.below(self.guides.len())].cut(graph, count)
    }

    /// Draws a guide and one of its edges. The graph must have an edge.
    pub(crate) fn draw_anchor(&self, graph: &Graph, choices: &mut impl Choices) -> Anchor<'_> {
        let blind = self.guides.is_empty() || choices.coin(BLIND_SHARE);
        let guide =
            if blind { &self.blind } else { &self.guides[choices.below(self.guides.len())] };
        let edge = choices.weighted(&guide.anchor_sums);
        let (ends, side) = (graph.ends()[edge], choices.below(2));
        Anchor { guide, level: guide.levels[edge], node: ends[side], opposite: ends[1 - side] }
    }
}

/// Nested clusters of atoms that are alike in colour.
pub struct ColourClusters(Guide);

impl ColourClusters {
    /// Clusters a posterior's atoms. Its energy plays no part.
    pub fn new(Posterior { graph, atoms, boundaries, .. }: &Posterior) -> Self {
        Self(Cue::Colour.guide(graph, atoms, boundaries))
    }

    /// About `count` clusters.
    pub(crate) fn cut(&self, graph: &Graph, count: usize) -> Partition {
        self.0.cut(graph, count)
    }
}

impl Guide {
    fn new(levels: Vec<u8>) -> Self {
        // The length of all boundaries grows as the root of the number of clusters, so these
        // weights give every octave of scale the same share.
        let weights: [f64; LEVELS] =
            std::array::from_fn(|level| (-0.5 * level as f64 / LEVELS_PER_OCTAVE).exp2());
        let anchor_sums = levels.iter().scan(0.0, |sum, &level| {
            *sum += weights[level as usize];
            Some(*sum)
        });
        Self { anchor_sums: anchor_sums.collect(), levels, is_blind: false }
    }

    fn blind(graph: &Graph) -> Self {
        Self { is_blind: true, ..Self::new(vec![0; graph.edge_count()]) }
    }

    fn cut(&self, graph: &Graph, count: usize) -> Partition {
        let finest = level_of(count);
        Partition::components(graph, |edge, _, _| self.levels[edge] > finest)
    }
}

fn level_of(cluster_count: usize) -> u8 {
    ((LEVELS_PER_OCTAVE * (cluster_count as f64).log2()) as u8).min(LEVELS as u8 - 1)
}

#[derive(Clone, Copy)]
enum Cue {
    Edges,
    Colour,
    Texture,
    Features,
}

impl Cue {
    fn guide(self, graph: &Graph, atoms: &[Statistics], boundaries: &[Boundary]) -> Guide {
        fn levels(graph: &Graph, boundaries: &[Boundary], mut linkage: impl Linkage) -> Vec<u8> {
            let joined_at =
                agglomerate(graph, boundaries, &mut linkage, f32::INFINITY, 1).joined_at;
            // A mask may leave many islands; levels count the clusters beyond those.
            let islands = joined_at.iter().min().map_or(0, |&last| last.saturating_sub(2));
            let by_count: Vec<_> = (0..=graph.node_count()).map(level_of).collect();
            joined_at.iter().map(|&count| by_count[(count - islands) as usize]).collect()
        }
        checkpoint();
        let mean_of = |atom: &Statistics, total: f64| (total / atom.area()) as f32;
        Guide::new(match self {
            Self::Edges => levels(
                graph,
                boundaries,
                EdgeLinkage(atoms.iter().map(|atom| atom.area() as f32).collect()),
            ),
            Self::Colour => levels(graph, boundaries, Ward::new(atoms, colour_parameters(atoms))),
            Self::Texture => levels(
                graph,
                boundaries,
                Ward::new(atoms, |atom| atom.texture.map(|count| mean_of(atom, count.into()))),
            ),
            Self::Features => levels(
                graph,
                boundaries,
                Ward::new(atoms, |atom| atom.feature_sum.map(|sum| mean_of(atom, sum))),
            ),
        })
    }
}

/// An atom's mean and spread of colour, scaled so that distances are about likelihood ratios.
fn colour_parameters(atoms: &[Statistics]) -> impl Fn(&Statistics) -> [f32; 4] {
    const LEAST_VARIANCE: f64 = 1.0;
    let variance = |atom: &Statistics| atom.colour.total_variance() + LEAST_VARIANCE;
    let typical = (atoms.iter().map(variance).sum::<f64>() / atoms.len() as f64).sqrt();
    move |atom| {
        let [a, b, c] = atom.colour.sum.map(|sum| sum / (atom.area() * typical));
        [a, b, c, 0.5 * variance(atom).ln()].map(|value| value as f32)
    }
}

/// Weak boundaries first, and among equals those of small clusters.
/// It starts from the size of each node.
pub struct EdgeLinkage(pub Vec<f32>);

impl Linkage for EdgeLinkage {
    fn cost(&mut self, a: usize, b: usize, boundary: Boundary) -> f32 {
        const FAINTEST: f32 = 0.01;
        let size = self.0[a].min(self.0[b]);
        ((boundary.strength / boundary.length) as f32 + FAINTEST) * size.sqrt().sqrt()
    }

    fn merge(&mut self, kept: usize, gone: usize) {
        self.0[kept] += self.0[gone];
    }
}

/// The rise in scatter of a parameter vector, for each pixel of boundary that a merge removes.
struct Ward<const N: usize>(Vec<(f32, [f32; N])>);

impl<const N: usize> Ward<N> {
    fn new(atoms: &[Statistics], parameters: impl Fn(&Statistics) -> [f32; N]) -> Self {
        Self(atoms.iter().map(|atom| (atom.area() as f32, parameters(atom))).collect())
    }
}

impl<const N: usize> Linkage for Ward<N> {
    fn cost(&mut self, a: usize, b: usize, boundary: Boundary) -> f32 {
        const FAINTEST: f32 = 1e-6;
        let ((size_a, mean_a), (size_b, mean_b)) = (&self.0[a], &self.0[b]);
        (squared_distance(mean_a, mean_b) + FAINTEST) * size_a * size_b
            / ((size_a + size_b) * boundary.length as f32)
    }

    fn merge(&mut self, kept: usize, gone: usize) {
        let (gained, other) = self.0[gone];
        let (size, mean) = &mut self.0[kept];
        *size += gained;
        let share = gained / *size;
        for i in 0..N {
            mean[i] += (other[i] - mean[i]) * share;
        }
    }
}

/// Summed by halves, which keeps the additions in whole vectors. `N` is a power of two.
#[inline(always)]
fn squared_distance<const N: usize>(a: &[f32; N], b: &[f32; N]) -> f32 {
    let mut squares = [0.0; N];
    for i in 0..N {
        squares[i] = (a[i] - b[i]) * (a[i] - b[i]);
    }
    for step in (0..N.ilog2()).rev() {
        for i in 0..1 << step {
            squares[i] += squares[i + (1 << step)];
        }
    }
    squares[0]
}
