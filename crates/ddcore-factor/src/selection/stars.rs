//! Covering subproblems given a region.
//!
//! A *star* is a region's pairs with all the regions that could cover some cell outside it. If the
//! region is chosen, exactly one of those is, so cost can move between the region and the star.

use ddcore_host::{checkpoint, checkpoint_at};

use super::problem::{Costs, Problem};
use crate::extremes::least;

/// Cost on its way from a region's pairs to its states.
pub struct StarMoves<'a> {
    problem: &'a Problem,
    region: usize,
    to_states: Vec<f64>,
    /// For each state, from each link.
    from_links: Vec<f64>,
}

impl<'a> StarMoves<'a> {
    pub fn new(problem: &'a Problem, region: usize) -> Self {
        let (states, links) = (problem.states(region).len(), problem.links[region].len());
        Self {
            problem,
            region,
            to_states: vec![0.0; states],
            from_links: vec![0.0; states * links],
        }
    }

    pub fn gather(&mut self, star: &[usize], own: usize, amount: f64) {
        let row = own * self.problem.links[self.region].len();
        star.iter().for_each(|&link| self.from_links[row + link] += amount);
        self.to_states[own] += amount;
    }

    pub fn apply(self, costs: &mut Costs) {
        let links = &self.problem.links[self.region];
        for (own, state) in self.problem.states(self.region).enumerate() {
            costs.unary[state] += self.to_states[own];
            for (link, amount) in links.iter().zip(&self.from_links[own * links.len()..]) {
                for theirs in 0..link.width {
                    costs.tables[link.entry(own, theirs)] -= amount;
                }
            }
        }
    }
}

/// Moves each star's least entry, of either sign, to the region's states.
pub fn drain_stars(problem: &Problem, costs: &mut Costs, region: usize, stars: &[Vec<usize>]) {
    checkpoint_at(region);
    let (links, mut moves) = (&problem.links[region], StarMoves::new(problem, region));
    let mut rows = vec![0.0; links.len()];
    for own in 0..problem.states(region).len() {
        for (row, link) in rows.iter_mut().zip(links) {
            *row = least((0..link.width).map(|k| costs.tables[link.entry(own, k)]));
        }
        for star in stars {
            let moved = &moves.from_links[own * links.len()..];
            let amount = least(star.iter().map(|&link| rows[link] - moved[link]));
            moves.gather(star, own, amount);
        }
    }
    moves.apply(costs);
}

/// Each region's stars, as sets of its links.
pub fn stars(problem: &Problem) -> Vec<Vec<Vec<usize>>> {
    let count = problem.region_count();
    // For each region: the last centre that has met it, and its link from there or its overlap.
    let mut met = vec![(usize::MAX, Relation::Apart); count];
    let mut seen = vec![usize::MAX; problem.over.len()];
    let of_region = |centre: usize| {
        checkpoint();
        let links = &problem.links[centre];
        links
            .iter()
            .enumerate()
            .for_each(|(at, link)| met[link.other] = (centre, Relation::Linked(at)));
        let mut stars = vec![];
        'cells: for &cell in links.iter().flat_map(|link| &problem.cells[link.other]) {
            if std::mem::replace(&mut seen[cell], centre) == centre {
                continue;
            }
            let mut star = vec![];
            for &region in &problem.over[cell] {
                if met[region].0 != centre {
                    let overlaps = problem.overlap(centre, region);
                    met[region] =
                        (centre, if overlaps { Relation::Overlapping } else { Relation::Apart });
                }
                match met[region].1 {
                    Relation::Linked(at) => star.push(at),
                    Relation::Overlapping => {}
                    Relation::Apart => continue 'cells,
                }
            }
            stars.push(star);
        }
        stars.sort_unstable();
        stars.dedup();
        stars
    };
    (0..count).map(of_region).collect()
}

#[derive(Clone, Copy)]
enum Relation {
    Linked(usize),
    Overlapping,
    Apart,
}
