//! Minimum cuts by two search trees (Boykov and Kolmogorov, TPAMI 2004), which outlive a change
//! of the terminal capacities together with the flow (Kohli and Torr, TPAMI 2007).

mod pipe;

use std::collections::VecDeque;
use std::sync::Arc;

use ddcore_graph::{Graph, Link, NONE};
use ddcore_host::{checkpoint, checkpoint_at};

use crate::extremes::smaller;
use pipe::{Pipe, signed};

/// How many times more than arrives may be sent. Without a limit, a huge amount left at a node
/// would round away its own supply.
const MOST_SURPLUS: f64 = 4096.0;

/// The number of steps from which a path is worth sending a surplus along.
const LONG_PATH: u32 = 16;
/// New trees are cheaper than repairs once one supply in so many has changed.
const WORTH_REPLANTING: usize = 4;
/// The degree from which a node takes any parent rather than the nearest.
const HUB: usize = 64;

/// Stand-ins for a parent.
const TERMINAL: Link = Link { node: NONE - 1, edge: NONE };
const ORPHAN: Link = Link { node: NONE, edge: NONE };

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[repr(i8)]
enum Tree {
    Sink = -1,
    Free = 0,
    Source = 1,
}

impl Tree {
    fn fed_by(excess: f64) -> Self {
        match i8::from(excess > 0.0) - i8::from(excess < 0.0) {
            1 => Self::Source,
            -1 => Self::Sink,
            _ => Self::Free,
        }
    }

    /// Whether flow runs from this tree's `parent` to its `child` in their edge's own direction.
    #[inline(always)]
    fn runs_up(self, parent: u32, child: u32) -> bool {
        (parent < child) == (self == Self::Source)
    }
}

/// A node's place in its tree.
#[derive(Clone, Copy, Debug)]
struct Place {
    parent: Link,
    /// When the node was last known to have a root, `depth - 1` steps away.
    checked: u32,
    depth: u32,
}

/// An undirected network in which each node has a supply (from the source) or, if that is
/// negative, a demand (by the sink). Supplies may be infinite.
#[derive(Clone, Debug)]
pub(crate) struct Network {
    graph: Arc<Graph>,
    pipes: Vec<Pipe>,
    /// For each node, its supply as the capacity, and what it sends into the graph as the flow.
    terminals: Vec<Pipe>,
    trees: Vec<Tree>,
    places: Vec<Place>,
    /// Holds every node of a tree that could extend it to a neighbour outside.
    active: VecDeque<u32>,
    is_active: Vec<bool>,
    orphans: VecDeque<u32>,
    clock: u32,
}

impl Network {
    pub fn new(
        graph: Arc<Graph>,
        capacities: impl Iterator<Item = f64>,
        supplies: impl Iterator<Item = f64>,
    ) -> Self {
        let empty = |capacity| Pipe { capacity, flow: 0.0 };
        let mut network = Self {
            pipes: capacities.map(empty).collect(),
            terminals: supplies.map(empty).collect(),
            trees: Vec::new(),
            places: Vec::new(),
            active: VecDeque::new(),
            is_active: vec![false; graph.node_count()],
            orphans: VecDeque::new(),
            clock: 0,
            graph,
        };
        network.plant();
        network
    }

    /// After `solve`, the smallest source side of a minimum cut, as ones.
    pub fn cut(&self) -> Vec<u32> {
        self.trees.iter().map(|&tree| u32::from(tree == Tree::Source)).collect()
    }

    /// The supply that a node has left; if negative, the demand.
    #[inline(always)]
    fn excess(&self, node: u32) -> f64 {
        self.terminals[node as usize].room(true)
    }

    pub fn set_supplies(&mut self, supplies: impl Iterator<Item = f64>) {
        let (most, mut changed) = (self.terminals.len() / WORTH_REPLANTING, Vec::new());
        for ((node, terminal), supply) in (0..).zip(&mut self.terminals).zip(supplies) {
            if changed.len() <= most && supply != terminal.capacity {
                changed.push(node);
            }
            terminal.capacity = supply;
        }
        if changed.len() > most {
            return self.plant();
        }
        let graph = self.graph.clone();
        for (step, node) in changed.into_iter().enumerate() {
            checkpoint_at(step);
            self.follow_excess(&graph, node);
        }
    }

    fn set_supply(&mut self, node: u32, supply: f64) {
        self.terminals[node as usize].capacity = supply;
        self.follow_excess(&self.graph.clone(), node);
    }

    /// Makes the flow maximal.
    pub fn solve(&mut self) {
        self.solve_while(MOST_SURPLUS, |_| true);
    }

    /// How much dearer the cheapest cut becomes with `node` on the given side, or any value from
    /// `enough` up if it is at least that. The flow must be maximal, and is so again afterwards.
    pub fn cost_of_forcing(&mut self, node: u32, to_source: bool, enough: f64) -> f64 {
        let opposed = if to_source { Tree::Sink } else { Tree::Source };
        if self.trees[node as usize] != opposed {
            return 0.0;
        }
        let (before, unused) = (self.terminals[node as usize], self.excess(node).abs());
        if unused >= enough {
            return unused;
        }
        let cost = |now: &Self| unused + (now.terminals[node as usize].flow - before.flow).abs();
        self.set_supply(node, signed(f64::INFINITY, to_source));
        // Without a surplus, all that the node sends arrives, and so measures the cost.
        self.solve_while(1.0, |now| cost(now) < enough);
        let found = cost(self);
        self.set_supply(node, before.capacity);
        self.solve();
        found
    }

    /// Starts the trees anew, from the present flow.
    fn plant(&mut self) {
        let graph = self.graph.clone();
        for edge in self.sort_into_trees() {
            self.trade(edge as usize, graph.ends()[edge as usize]);
        }
        for edge in self.sort_into_trees() {
            let [a, b] = graph.ends()[edge as usize];
            let (of_a, of_b) = (self.trees[a as usize] as i8, self.trees[b as usize] as i8);
            let open = self.pipes[edge as usize].room((a < b) == (of_a > of_b)) > 0.0;
            self.is_active[a as usize] |= open & (of_a != 0);
            self.is_active[b as usize] |= open & (of_b != 0);
        }
        self.active = those(self.is_active.iter().copied()).into();
        let place = |&tree| {
            let parent = if tree == Tree::Free { ORPHAN } else { TERMINAL };
            Place { parent, checked: 0, depth: 1 }
        };
        self.places.clear();
        self.places.extend(self.trees.iter().map(place));
        self.orphans.clear();
        self.clock = 0;
    }

    /// Puts each node in the tree that its excess feeds, and lists the edges between unlike nodes.
    fn sort_into_trees(&mut self) -> Vec<u32> {
        checkpoint();
        self.trees = self.terminals.iter().map(|pipe| Tree::fed_by(pipe.room(true))).collect();
        let tree = |node: u32| self.trees[node as usize];
        those(self.graph.ends().iter().map(|&[a, b]| tree(a) != tree(b)))
    }

    /// Augments along a path of one edge, which needs no trees.
    #[inline(always)]
    fn trade(&mut self, edge: usize, [a, b]: [u32; 2]) {
        let (of_a, of_b) = (self.excess(a), self.excess(b));
        let gives = of_a > 0.0;
        let (up, pipe) = (gives == (a < b), &mut self.pipes[edge]);
        let amount = smaller(pipe.room(up), smaller(of_a.abs(), signed(of_b, !gives)));
        if amount > 0.0 {
            pipe.push(up, amount);
            self.draw(a, gives, amount);
            self.draw(b, !gives, amount);
        }
    }

    /// Makes a node a root of the tree that its excess feeds, or no root if it has none.
    #[inline(always)]
    fn follow_excess(&mut self, graph: &Graph, node: u32) {
        let at = node as usize;
        let (old, new) = (self.trees[at], Tree::fed_by(self.excess(node)));
        if new == Tree::Free {
            if self.places[at].parent == TERMINAL {
                self.orphan(node);
            }
            return;
        }
        if new != old {
            if old != Tree::Free {
                self.leave_tree(graph, node);
            }
            self.trees[at] = new;
            self.activate(node);
        }
        self.places[at] = Place { parent: TERMINAL, checked: self.clock, depth: 1 };
    }

    fn solve_while(&mut self, surplus: f64, proceed: impl Fn(&Self) -> bool) {
        let graph = self.graph.clone();
        self.adopt_orphans(&graph);
        let mut step = 0;
        while let Some(node) = self.active.pop_front() {
            checkpoint_at(step);
            step += 1;
            self.is_active[node as usize] = false;
            let (tree, mut links) = (self.trees[node as usize], graph.links(node));
            while tree != Tree::Free
                && self.trees[node as usize] == tree
                && let Some((from, bridge)) = self.grow(node, &mut links)
            {
                self.augment(&graph, from, bridge, surplus);
                self.adopt_orphans(&graph);
                if !proceed(self) {
                    return self.activate(node);
                }
                checkpoint_at(step);
                step += 1;
            }
        }
    }

    #[inline(always)]
    fn activate(&mut self, node: u32) {
        if !std::mem::replace(&mut self.is_active[node as usize], true) {
            self.active.push_back(node);
        }
    }

    #[inline(always)]
    fn orphan(&mut self, node: u32) {
        self.places[node as usize].parent = ORPHAN;
        self.orphans.push_back(node);
    }

    #[inline(always)]
    fn can_feed(&self, tree: Tree, parent: u32, child: u32, edge: u32) -> bool {
        self.pipes[edge as usize].room(tree.runs_up(parent, child)) > 0.0
    }

    /// Extends a node's tree to its free neighbours, up to the first arc with room from the source
    /// tree to the sink tree. That link and those after it remain in `links`.
    #[inline(always)]
    fn grow(&mut self, node: u32, links: &mut &[Link]) -> Option<(u32, Link)> {
        let (tree, place) = (self.trees[node as usize], self.places[node as usize]);
        for (index, &link) in links.iter().enumerate() {
            let other = link.node as usize;
            if (self.trees[other] == tree) | !self.can_feed(tree, node, link.node, link.edge) {
                continue;
            }
            let back = Link { node, edge: link.edge };
            if self.trees[other] != Tree::Free {
                *links = &links[index..];
                return Some(if tree == Tree::Source { (node, link) } else { (link.node, back) });
            }
            self.trees[other] = tree;
            self.places[other] = Place { parent: back, depth: place.depth + 1, ..place };
            self.activate(link.node);
        }
        None
    }

    /// Sends flow from the source over `bridge` to the sink. On a long path it sends all that the
    /// stronger tree can pass, as in pseudoflow methods: what the weaker cannot stays where it got
    /// stuck, at a new root, and serves the small needs around it without travelling again.
    #[inline(always)]
    fn augment(&mut self, graph: &Graph, from: u32, bridge: Link, surplus: f64) {
        let up = from < bridge.node;
        let (supply, before) = self.bottleneck(Tree::Source, from);
        let (demand, after) = self.bottleneck(Tree::Sink, bridge.node);
        let allowed = if before + after >= LONG_PATH { surplus } else { 1.0 };
        let amount = smaller(supply.max(demand), allowed * smaller(supply, demand));
        let pipe = &mut self.pipes[bridge.edge as usize];
        let amount = smaller(pipe.room(up), amount);
        pipe.push(up, amount);
        self.drain(graph, Tree::Source, from, amount);
        self.drain(graph, Tree::Sink, bridge.node, amount);
    }

    /// The most that can pass between a node and its terminal, and the steps to its root.
    #[inline(always)]
    fn bottleneck(&self, tree: Tree, mut node: u32) -> (f64, u32) {
        let (mut least, mut steps) = (f64::INFINITY, 0);
        while let parent = self.places[node as usize].parent
            && parent.node != TERMINAL.node
        {
            let room = self.pipes[parent.edge as usize].room(tree.runs_up(parent.node, node));
            least = smaller(room, least);
            (node, steps) = (parent.node, steps + 1);
        }
        (smaller(least, self.excess(node).abs()), steps)
    }

    /// Passes an amount between a node and its terminal, as far as it fits.
    #[inline(always)]
    fn drain(&mut self, graph: &Graph, tree: Tree, mut node: u32, mut amount: f64) {
        loop {
            let parent = self.places[node as usize].parent;
            if parent.node == TERMINAL.node {
                let left = self.excess(node).abs();
                if amount > left {
                    self.strand(graph, tree, node, amount);
                } else if self.draw(node, tree == Tree::Source, amount) {
                    self.orphan(node);
                }
                return;
            }
            let (pipe, up) =
                (&mut self.pipes[parent.edge as usize], tree.runs_up(parent.node, node));
            let room = pipe.room(up);
            if pipe.push(up, amount) {
                self.orphan(node);
                if amount > room {
                    self.strand(graph, tree, node, amount - room);
                    amount = room;
                }
            }
            node = parent.node;
        }
    }

    #[inline(always)]
    fn strand(&mut self, graph: &Graph, tree: Tree, node: u32, amount: f64) {
        self.terminals[node as usize].flow += signed(amount, tree == Tree::Source);
        self.follow_excess(graph, node);
    }

    /// Takes from a node's supply, or else its demand, and tells whether none is left.
    #[inline(always)]
    fn draw(&mut self, node: u32, supply: bool, amount: f64) -> bool {
        let terminal = &mut self.terminals[node as usize];
        let mut pipe = Pipe { capacity: signed(terminal.capacity, supply), flow: terminal.flow };
        let spent = pipe.push(supply, amount);
        terminal.flow = pipe.flow;
        spent
    }

    /// Gives each orphan the parent that is nearest to a root, or else sets it free.
    #[inline(always)]
    fn adopt_orphans(&mut self, graph: &Graph) {
        if self.clock == u32::MAX {
            self.plant();
        }
        self.clock += 1;
        let mut step = 0;
        while let Some(node) = self.orphans.pop_front() {
            let tree = self.trees[node as usize];
            if self.places[node as usize].parent != ORPHAN || tree == Tree::Free {
                continue;
            }
            let (parent, least) = self.nearest_parent(graph, tree, node);
            if parent == ORPHAN {
                self.leave_tree(graph, node);
            } else {
                self.places[node as usize] =
                    Place { parent, checked: self.clock, depth: least + 1 };
            }
            checkpoint_at(step);
            step += 1;
        }
    }

    /// The neighbour of least depth that can feed a node, and that depth.
    #[inline(always)]
    fn nearest_parent(&mut self, graph: &Graph, tree: Tree, node: u32) -> (Link, u32) {
        let links = graph.links(node);
        // A hub is orphaned again and again, and must not pass over the same spent links each time.
        let (start, near_enough) = match links.len() {
            ..HUB => (0, 1),
            count => (self.clock.wrapping_mul(0x9e37_79b9) as usize % count, u32::MAX),
        };
        let mut nearest = (ORPHAN, u32::MAX);
        for part in [&links[start..], &links[..start]] {
            for &link in part {
                if (self.trees[link.node as usize] == tree)
                    & self.can_feed(tree, link.node, node, link.edge)
                    && let Some(depth) = self.depth_if_rooted(link.node)
                    && depth < nearest.1
                {
                    nearest = (link, depth);
                    if depth <= near_enough {
                        return nearest;
                    }
                }
            }
        }
        nearest
    }

    /// Walks towards the root, and marks the way so that no later walk need repeat it.
    #[inline(always)]
    fn depth_if_rooted(&mut self, start: u32) -> Option<u32> {
        let (mut node, mut steps) = (start, 0);
        let depth = loop {
            let place = self.places[node as usize];
            if place.parent.node == ORPHAN.node {
                return None;
            }
            if (place.parent.node == TERMINAL.node) | (place.checked == self.clock) {
                break steps + place.depth;
            }
            (node, steps) = (place.parent.node, steps + 1);
        };
        node = start;
        for step in 0..steps {
            let place = &mut self.places[node as usize];
            (place.checked, place.depth) = (self.clock, depth - step);
            node = place.parent.node;
        }
        Some(depth)
    }

    #[inline(always)]
    fn leave_tree(&mut self, graph: &Graph, node: u32) {
        let tree = std::mem::replace(&mut self.trees[node as usize], Tree::Free);
        for &link in graph.links(node) {
            if self.trees[link.node as usize] == tree {
                if self.can_feed(tree, link.node, node, link.edge) {
                    self.activate(link.node);
                }
                if self.places[link.node as usize].parent.node == node {
                    self.orphan(link.node);
                }
            }
        }
    }
}

/// The positions of the true flags, found without a branch.
fn those(flags: impl ExactSizeIterator<Item = bool>) -> Vec<u32> {
    let (mut positions, mut count) = (vec![0; flags.len()], 0);
    for (position, flag) in (0..).zip(flags) {
        positions[count] = position;
        count += usize::from(flag);
    }
    positions.truncate(count);
    positions
}
