//! A bounded backtracking search for an exact cover, which prefers regions in a given order.

use ddcore_host::checkpoint_at;

use super::problem::Problem;
use crate::FactorError;

/// Regions that cover each cell once. `order` lists all that have cells, the most wanted first.
pub fn exact_cover(
    problem: &Problem,
    order: &[usize],
    spare_steps: usize,
) -> Result<Vec<usize>, FactorError> {
    let mut search = Search::new(problem);
    let mut rank = vec![0; problem.region_count()];
    order.iter().enumerate().for_each(|(place, &region)| rank[region] = place);
    let most_steps = spare_steps.saturating_add(problem.cells.iter().map(Vec::len).sum());
    // Each taken region, with the trail's length and the place in `order` before it.
    let mut taken: Vec<(usize, usize, usize)> = vec![];
    let (mut place, mut last_conflict) = (0, None);
    for turn in 0.. {
        checkpoint_at(turn);
        // Going back to the last conflict first finds its cause without trying all that lies between.
        let mut urgent = std::iter::from_fn(|| search.forced.pop()).chain(last_conflict);
        let region = match urgent.find(|&cell| !search.covered[cell]) {
            Some(cell) => {
                let open = problem.over[cell].iter().filter(|&&region| search.open[region]);
                let best = open.min_by_key(|&&region| rank[region]);
                search.conflict = search.conflict.or(best.is_none().then_some(cell));
                best.copied()
            }
            None => {
                place += order[place..].iter().take_while(|&&region| !search.open[region]).count();
                let Some(&region) = order.get(place) else { break };
                Some(region)
            }
        };
        if let Some(region) = region {
            taken.push((region, search.trail.len(), place));
            search.take(region);
        }
        while let Some(cell) = search.conflict.take() {
            last_conflict = Some(cell);
            let (region, trail, earlier) = taken.pop().ok_or(FactorError::NoCover)?;
            if search.steps > most_steps {
                return Err(FactorError::GaveUp);
            }
            place = earlier;
            search.refuse(region, trail);
        }
    }
    Ok(taken.into_iter().map(|(region, ..)| region).collect())
}

struct Search<'a> {
    problem: &'a Problem,
    /// Whether each region may still be taken.
    open: Vec<bool>,
    covered: Vec<bool>,
    /// The number of open regions over each cell.
    options: Vec<usize>,
    /// The regions that were closed, in order.
    trail: Vec<usize>,
    /// Cells with one option.
    forced: Vec<usize>,
    /// A cell with none.
    conflict: Option<usize>,
    steps: usize,
}

impl<'a> Search<'a> {
    fn new(problem: &'a Problem) -> Self {
        let options: Vec<usize> = problem.over.iter().map(Vec::len).collect();
        Self {
            problem,
            open: vec![true; problem.region_count()],
            covered: vec![false; options.len()],
            forced: (0..options.len()).filter(|&cell| options[cell] == 1).collect(),
            options,
            trail: vec![],
            conflict: None,
            steps: 0,
        }
    }

    fn take(&mut self, region: usize) {
        let Problem { cells, over, .. } = self.problem;
        cells[region].iter().for_each(|&cell| self.covered[cell] = true);
        for &rival in cells[region].iter().flat_map(|&cell| &over[cell]) {
            self.steps += 1;
            if self.open[rival] {
                self.close(rival);
            }
        }
    }

    /// Undoes the taking of a region, and rules it out.
    fn refuse(&mut self, region: usize, trail: usize) {
        let cells = &self.problem.cells;
        cells[region].iter().for_each(|&cell| self.covered[cell] = false);
        for reopened in self.trail.drain(trail..) {
            self.open[reopened] = true;
            cells[reopened].iter().for_each(|&cell| self.options[cell] += 1);
        }
        self.forced.clear();
        self.close(region);
    }

    fn close(&mut self, region: usize) {
        self.open[region] = false;
        self.trail.push(region);
        self.steps += self.problem.cells[region].len();
        for &cell in &self.problem.cells[region] {
            self.options[cell] -= 1;
            match self.options[cell] {
                0 if !self.covered[cell] => self.conflict = Some(cell),
                1 if !self.covered[cell] => self.forced.push(cell),
                _ => {}
            }
        }
    }
}
