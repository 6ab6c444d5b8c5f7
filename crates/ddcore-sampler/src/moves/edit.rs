//! The change that a move drafts: some nodes leave one region, and models may be drawn anew.

use ddcore_graph::Graph;

use super::{View, model_proposal};
use crate::choices::{Choices, Ratio};
use crate::models::Model;
use crate::state::{NodeSet, Region, State};
use crate::statistics::Statistics;

/// Where the nodes go.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Destination {
    Region(u32),
    NewRegion,
}

/// A draft, whose storage serves move after move.
#[derive(Clone)]
pub(crate) struct Edit {
    /// The nodes that move: a connected part of one region, or none.
    pub cluster: NodeSet,
    source: u32,
    destination: Option<Destination>,
    /// The source and the destination as they would become.
    remainder: Region,
    receiver: Region,
    rim: NodeSet,
    reached: NodeSet,
}

impl Edit {
    pub fn new(node_count: usize) -> Self {
        Self {
            cluster: NodeSet::new(node_count),
            source: 0,
            destination: None,
            remainder: Region::default(),
            receiver: Region::default(),
            rim: NodeSet::new(node_count),
            reached: NodeSet::new(node_count),
        }
    }

    /// Drafts another model for a region, and returns the change of energy.
    pub fn remodel(&mut self, view: View, region: u32, model: Model) -> f64 {
        let old = &view.state.regions[region as usize];
        (self.source, self.destination) = (region, None);
        self.remainder.clone_from(old);
        self.remainder.energy = view.posterior.energy.of_region(&old.statistics, &model);
        self.remainder.model = model;
        self.remainder.energy - old.energy
    }

    /// Drafts moving the cluster. A new region draws its model; with `redraw`, so do the regions
    /// that live on. The ratio holds the change of energy and the densities of the models.
    pub fn transfer(
        &mut self,
        view: View,
        destination: Destination,
        redraw: bool,
        choices: &mut impl Choices,
    ) -> Ratio {
        let (posterior, state) = (view.posterior, view.state);
        let nodes = self.cluster.nodes();
        (self.source, self.destination) = (state.label(nodes[0]), Some(destination));
        let source = &state.regions[self.source as usize];
        let target = match destination {
            Destination::Region(label) => Some(&state.regions[label as usize]),
            Destination::NewRegion => None,
        };

        let moved: &mut Statistics = &mut self.receiver.statistics;
        if nodes.len() == source.node_count {
            moved.clone_from(&source.statistics);
        } else {
            moved.clone_from(&posterior.atoms[nodes[0] as usize]);
            nodes[1..].iter().for_each(|&node| *moved += &posterior.atoms[node as usize]);
            self.remainder.statistics.clone_from(&source.statistics);
            self.remainder.statistics -= moved;
        }
        self.remainder.node_count = source.node_count - nodes.len();
        self.receiver.node_count = nodes.len();
        if let Some(target) = target {
            *moved += &target.statistics;
            self.receiver.node_count += target.node_count;
        }

        let mut ratio = Ratio::symmetric(self.boundary_change(view, destination));
        ratio += settle(view, Some(source), &mut self.remainder, redraw, choices);
        ratio += settle(view, target, &mut self.receiver, redraw, choices);
        ratio
    }

    /// Whether moving the cluster would cost more in boundaries than its pixels can hope to gain.
    /// Most proposals of a search are like that, and this spares them their regions' energies.
    pub fn is_hopeless(&mut self, view: View, destination: Destination) -> bool {
        const MARGIN: f64 = 4.0;
        let nodes = self.cluster.nodes();
        self.source = view.state.label(nodes[0]);
        if view.hope.is_infinite() || nodes.len() == view.state.region_of(nodes[0]).node_count {
            return false;
        }
        let area: f64 = nodes.iter().map(|&node| view.posterior.atoms[node as usize].area()).sum();
        self.boundary_change(view, destination) > MARGIN * view.temperature + view.hope * area
    }

    fn boundary_change(&self, view: View, destination: Destination) -> f64 {
        let posterior = view.posterior;
        let cost = |edge: u32| posterior.energy.of_boundary(posterior.boundaries[edge as usize]);
        let mut change = 0.0;
        for &node in self.cluster.nodes() {
            for link in posterior.graph.links(node) {
                let label = view.state.label(link.node);
                // Arithmetic, since which links cross is as good as random.
                let parts = (label == self.source) & !self.cluster.contains(link.node);
                let joins = Destination::Region(label) == destination;
                change += (f64::from(parts) - f64::from(joins)) * cost(link.edge);
            }
        }
        change
    }

    /// The links that leave the cluster.
    pub fn outer_links<'a>(
        &'a self,
        graph: &'a Graph,
    ) -> impl Iterator<Item = &'a ddcore_graph::Link> {
        let links = self.cluster.nodes().iter().flat_map(|&node| graph.links(node));
        links.filter(|link| !self.cluster.contains(link.node))
    }

    /// Whether the source stays in one piece. A state where it does not has probability zero.
    pub fn keeps_source_connected(&mut self, graph: &Graph, state: &State) -> bool {
        if self.destination.is_none() {
            return true;
        }
        let remains = |node: u32| state.label(node) == self.source && !self.cluster.contains(node);
        self.rim.clear();
        for link in self.cluster.nodes().iter().flat_map(|&node| graph.links(node)) {
            if remains(link.node) {
                self.rim.insert(link.node);
            }
        }
        // The region was connected, so the rest of it is if the cluster's rim is.
        let Some((&start, others)) = self.rim.nodes().split_first() else { return true };
        let (mut missing, mut next) = (others.len(), 0);
        self.reached.clear();
        self.reached.insert(start);
        while missing > 0
            && let Some(&node) = self.reached.nodes().get(next)
        {
            for link in graph.links(node) {
                if remains(link.node)
                    && self.reached.insert(link.node)
                    && self.rim.contains(link.node)
                {
                    missing -= 1;
                }
            }
            next += 1;
        }
        missing == 0
    }

    pub fn apply(&self, state: &mut State, energy_change: f64) {
        state.energy += energy_change;
        state.replace(self.source, &self.remainder);
        let slot = match self.destination {
            None => return,
            Some(Destination::Region(label)) => label,
            Some(Destination::NewRegion) => state.vacant_slot(),
        };
        state.replace(slot, &self.receiver);
        self.cluster.nodes().iter().for_each(|&node| state.labels[node as usize] = slot);
    }
}

/// Gives `new`, which takes the place of `old`, its model and energy.
fn settle(
    view: View,
    old: Option<&Region>,
    new: &mut Region,
    redraw: bool,
    choices: &mut impl Choices,
) -> Ratio {
    let lives = new.node_count > 0;
    let mut ratio = Ratio::symmetric(0.0);
    match old {
        Some(old) if lives && !redraw => new.model = old.model.clone(),
        _ => {
            if lives {
                (new.model, ratio.log_forward) =
                    model_proposal::draw(view, &new.statistics, choices);
            }
            if let Some(old) = old {
                ratio.log_reverse = model_proposal::log_density(view, &old.statistics, &old.model);
            }
        }
    }
    new.energy =
        if lives { view.posterior.energy.of_region(&new.statistics, &new.model) } else { 0.0 };
    ratio.energy_change = new.energy - old.map_or(0.0, |old| old.energy);
    ratio
}
