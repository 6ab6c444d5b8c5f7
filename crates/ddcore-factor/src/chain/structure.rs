//! The components of a graph with directed and undirected links, which stays free of cycles.

use std::collections::VecDeque;

use crate::ragged::Ragged;

/// A partly directed cycle: each variable, and whether the link to the next one is directed.
#[derive(Debug, PartialEq, Eq)]
pub struct Cycle(pub Vec<(u32, bool)>);

#[derive(Clone, Copy)]
struct Link {
    from: u32,
    to: u32,
    directed: bool,
}

/// A variable in a union-find forest. A root speaks for its component.
#[derive(Clone, Copy)]
struct Node {
    above: u32,
    has_parents: bool,
    has_children: bool,
}

/// The links of a chain graph.
#[derive(Default)]
pub struct Structure {
    nodes: Vec<Node>,
    links: Vec<Link>,
    /// While known: numbers that are equal along undirected links and rise along directed ones.
    depths: Option<Vec<u32>>,
}

impl Structure {
    /// Links each `width` variables of `scopes`: the first `given` are parents of the others,
    /// which are neighbours. On a cycle nothing is added.
    ///
    /// The whole graph is searched only if some new link could have closed a cycle.
    pub fn add(&mut self, scopes: &[u32], width: usize, given: usize) -> Result<(), Cycle> {
        self.grow(scopes.iter().max().map_or(0, |&last| last as usize + 1));
        let (before, mut suspect) = (self.links.len(), false);
        for scope in scopes.chunks_exact(width) {
            let head = scope[given];
            for (place, &from) in scope.iter().enumerate().filter(|&(place, _)| place != given) {
                suspect |= self.insert(Link { from, to: head, directed: place < given });
            }
        }
        if suspect {
            match self.search() {
                Ok(depths) => self.depths = Some(depths),
                Err(cycle) => {
                    let kept = std::mem::take(self).links;
                    for link in &kept[..before] {
                        self.grow(link.from.max(link.to) as usize + 1);
                        self.insert(*link);
                    }
                    return Err(cycle);
                }
            }
        }
        Ok(())
    }

    /// The component of each of `count` variables, numbered so that parents come first.
    pub fn components(&mut self, count: usize) -> Vec<u32> {
        self.grow(count);
        let depths = self.search().expect("cycles are refused");
        let roots = self.roots();
        let mut order: Vec<usize> = (0..count).filter(|&v| roots[v] as usize == v).collect();
        order.sort_by_key(|&root| depths[root]);
        let mut numbers = vec![0; count];
        for (number, &root) in order.iter().enumerate() {
            numbers[root] = number as u32;
        }
        roots[..count].iter().map(|&root| numbers[root as usize]).collect()
    }

    fn grow(&mut self, count: usize) {
        let alone = |above| Node { above, has_parents: false, has_children: false };
        self.nodes.extend((self.nodes.len() as u32..count as u32).map(alone));
        if let Some(depths) = &mut self.depths {
            depths.resize(self.nodes.len(), 0);
        }
    }

    fn root(&mut self, variable: u32) -> usize {
        let mut at = variable as usize;
        while self.nodes[at].above as usize != at {
            self.nodes[at].above = self.nodes[self.nodes[at].above as usize].above;
            at = self.nodes[at].above as usize;
        }
        at
    }

    fn roots(&mut self) -> Vec<u32> {
        (0..self.nodes.len() as u32).map(|variable| self.root(variable) as u32).collect()
    }

    /// Returns whether the link may have closed a cycle.
    fn insert(&mut self, link: Link) -> bool {
        self.links.push(link);
        self.depths.take_if(|depths| {
            let (from, to) = (depths[link.from as usize], depths[link.to as usize]);
            if link.directed { from >= to } else { from != to }
        });
        let (from, to) = (self.root(link.from), self.root(link.to));
        let (tail, head) = (self.nodes[from], self.nodes[to]);
        let may_return = head.has_children && tail.has_parents;
        let suspect = if link.directed {
            self.nodes[from].has_children = true;
            self.nodes[to].has_parents = true;
            from == to || may_return
        } else {
            let joined = Node {
                above: from.min(to) as u32,
                has_parents: tail.has_parents || head.has_parents,
                has_children: tail.has_children || head.has_children,
            };
            (self.nodes[from], self.nodes[to]) = (joined, joined);
            from != to && (may_return || tail.has_children && head.has_parents)
        };
        suspect && self.depths.is_none()
    }

    /// Each variable's depth, by peeling off components whose parents are all gone.
    fn search(&mut self) -> Result<Vec<u32>, Cycle> {
        let roots = self.roots();
        let root = |variable: u32| roots[variable as usize] as usize;
        let arcs = || self.links.iter().filter(|link| link.directed);
        let children =
            Ragged::grouped(roots.len(), arcs().map(|arc| (root(arc.from), root(arc.to))));
        let mut waiting = vec![0u32; roots.len()];
        arcs().for_each(|arc| waiting[root(arc.to)] += 1);
        let mut ready: Vec<usize> = (0..roots.len()).filter(|&v| waiting[v] == 0).collect();
        let mut depths = vec![0; roots.len()];
        while let Some(parent) = ready.pop() {
            for &child in &children[parent] {
                depths[child] = depths[child].max(depths[parent] + 1);
                waiting[child] -= 1;
                if waiting[child] == 0 {
                    ready.push(child);
                }
            }
        }
        // Each component that is left has a parent that is left, so going back comes full circle.
        let mut entries = vec![None; roots.len()];
        let mut last = None;
        for arc in arcs().filter(|arc| waiting[root(arc.from)] > 0) {
            (entries[root(arc.to)], last) = (Some(*arc), Some(*arc));
        }
        let Some(mut arc) = last else {
            return Ok(roots.iter().map(|&root| depths[root as usize]).collect());
        };
        while let Some(earlier) = entries[root(arc.from)].take() {
            arc = earlier;
        }
        Err(self.shortest_cycle(arc))
    }

    /// The shortest cycle that starts with `arc`, which must be on one.
    fn shortest_cycle(&self, arc: Link) -> Cycle {
        let backwards = self.links.iter().flat_map(|link| {
            let against = (link.to as usize, (link.from, link.directed));
            let along = (link.from as usize, (link.to, false));
            std::iter::once(against).chain((!link.directed).then_some(along))
        });
        let earlier = Ragged::grouped(self.nodes.len(), backwards);
        let mut next = vec![None; self.nodes.len()];
        next[arc.from as usize] = Some((arc.to, true));
        let mut queue = VecDeque::from([arc.from]);
        while let Some(to) = queue.pop_front() {
            for &(from, directed) in &earlier[to as usize] {
                if next[from as usize].is_none() {
                    next[from as usize] = Some((to, directed));
                    queue.push_back(from);
                }
            }
        }
        let (mut steps, mut at) = (Vec::new(), arc.from);
        while steps.is_empty() || at != arc.from {
            let (to, directed) = next[at as usize].expect("the arc is on a cycle");
            steps.push((at, directed));
            at = to;
        }
        Cycle(steps)
    }
}
