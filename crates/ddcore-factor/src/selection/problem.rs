//! A dictionary arranged for solving, and its costs in any equivalent form.
//!
//! A *state* is a region with one of its allowed labels. A *cell* is a class of superpixels that
//! lie in the same regions.

use std::collections::HashMap;
use std::ops::Range;

use ddcore_host::checkpoint_at;

use super::Dictionary;
use crate::FactorError;
use crate::extremes::least;

/// The state of a region that is not chosen.
pub const OFF: usize = usize::MAX;

/// Each region's state, or [`OFF`].
pub type Choice = Vec<usize>;

/// One region's view of a pair.
#[derive(Clone, Copy)]
pub struct Link {
    pub other: usize,
    pub table: usize,
    /// The steps in the table from one of our labels to the next, and from one of theirs.
    pub strides: [usize; 2],
    /// The number of their states.
    pub width: usize,
    /// Where our states start, and theirs, in a list of those of every link.
    pub sides: [usize; 2],
}

impl Link {
    /// Where the cost of our `own`-th allowed label with their `other`-th is kept.
    pub fn entry(&self, own: usize, other: usize) -> usize {
        self.table + own * self.strides[0] + other * self.strides[1]
    }
}

/// An energy. The solver moves cost between its parts without changing it for any exact cover.
#[derive(Clone, Default)]
pub struct Costs {
    pub constant: f64,
    pub unary: Vec<f64>,
    pub tables: Vec<f64>,
}

pub struct Problem {
    /// Each region's cells, ascending. A region that cannot be chosen has none, and no states.
    pub cells: Vec<Vec<usize>>,
    /// The regions over each cell, ascending.
    pub over: Vec<Vec<usize>>,
    first_state: Vec<usize>,
    /// Of each state.
    pub label: Vec<u32>,
    /// Each region's pairs with regions that it does not overlap, by ascending partner.
    pub links: Vec<Vec<Link>>,
    /// The nonzero words of each region's set of cells.
    words: Vec<Vec<(usize, u64)>>,
    /// The union of each region's words, which tells most regions apart at once.
    digests: Vec<u64>,
    pub costs: Costs,
    /// The number of states, summed over the links.
    pub side_count: usize,
}

/// Where the states and entries of a restricted problem were before.
pub struct Kept {
    pub states: Vec<usize>,
    entries: Vec<usize>,
}

impl Kept {
    pub fn of(&self, costs: &Costs) -> Costs {
        let pick = |places: &[usize], from: &[f64]| places.iter().map(|&at| from[at]).collect();
        let (unary, tables) =
            (pick(&self.states, &costs.unary), pick(&self.entries, &costs.tables));
        Costs { constant: costs.constant, unary, tables }
    }
}

impl Problem {
    pub fn new(dictionary: &Dictionary) -> Result<Self, FactorError> {
        let (mut first_state, mut label, mut costs) = (vec![0], vec![], Costs::default());
        let mut over = vec![vec![]; dictionary.superpixels];
        for (region, members) in dictionary.regions.iter().enumerate() {
            checkpoint_at(region);
            let unary = &dictionary.unary[region * dictionary.labels..][..dictionary.labels];
            if !members.is_empty() && unary.iter().any(|cost| cost.is_finite()) {
                members.iter().for_each(|&superpixel| over[superpixel as usize].push(region));
                for (index, &cost) in unary.iter().enumerate().filter(|(_, c)| c.is_finite()) {
                    label.push(index as u32);
                    costs.unary.push(cost);
                }
            }
            first_state.push(label.len());
        }
        if let Some(superpixel) = over.iter().position(Vec::is_empty) {
            return Err(FactorError::Uncovered { superpixel });
        }
        let mut problem = Self::unlinked(over, first_state, label, costs);
        problem.link(dictionary);
        Ok(problem)
    }

    fn unlinked(
        mut over: Vec<Vec<usize>>,
        first_state: Vec<usize>,
        label: Vec<u32>,
        costs: Costs,
    ) -> Self {
        let count = first_state.len() - 1;
        over.sort_unstable();
        over.dedup();
        let (mut cells, mut words) = (vec![vec![]; count], vec![vec![]; count]);
        for (cell, regions) in over.iter().enumerate() {
            checkpoint_at(cell);
            for &region in regions {
                cells[region].push(cell);
                match words[region].last_mut() {
                    Some((word, bits)) if *word == cell / 64 => *bits |= 1 << (cell % 64),
                    _ => words[region].push((cell / 64, 1 << (cell % 64))),
                }
            }
        }
        let digest = |words: &Vec<(usize, u64)>| words.iter().fold(0, |all, word| all | word.1);
        let (links, digests) = (vec![vec![]; count], words.iter().map(digest).collect());
        Self { cells, over, first_state, label, links, words, digests, costs, side_count: 0 }
    }

    /// The problem with only some of its states, which must still cover every cell.
    pub fn restrict(&self, keep: &[bool]) -> (Self, Kept) {
        let states: Vec<usize> = (0..keep.len()).filter(|&state| keep[state]).collect();
        let first: Vec<usize> =
            self.first_state.iter().map(|&first| states.partition_point(|&s| s < first)).collect();
        let left = |region: usize| &states[first[region]..first[region + 1]];
        let over = self
            .over
            .iter()
            .map(|all| all.iter().copied().filter(|&r| !left(r).is_empty()).collect());
        let label = states.iter().map(|&state| self.label[state]).collect();
        let mut smaller = Self::unlinked(over.collect(), first.clone(), label, Costs::default());
        let mut entries = vec![];
        for (region, link) in
            self.pairs().filter(|(r, link)| !left(*r).is_empty() && !left(link.other).is_empty())
        {
            smaller.join(region, link.other, entries.len());
            for own in left(region).iter().map(|state| state - self.first_state[region]) {
                let theirs =
                    left(link.other).iter().map(|state| state - self.first_state[link.other]);
                entries.extend(theirs.map(|theirs| link.entry(own, theirs)));
            }
        }
        let kept = Kept { states, entries };
        smaller.costs = kept.of(&self.costs);
        (smaller, kept)
    }

    /// Links two regions by a table with a row for each state of the first.
    fn join(&mut self, a: usize, b: usize, table: usize) {
        let (rows, columns) = (self.states(a).len(), self.states(b).len());
        let (first, second) = (self.side_count, self.side_count + rows);
        self.links[a].push(Link {
            other: b,
            table,
            strides: [columns, 1],
            width: columns,
            sides: [first, second],
        });
        self.links[b].push(Link {
            other: a,
            table,
            strides: [1, columns],
            width: rows,
            sides: [second, first],
        });
        self.side_count = second + columns;
    }

    /// Each pair once, from its first region, in order.
    pub fn pairs(&self) -> impl Iterator<Item = (usize, &Link)> {
        self.links.iter().enumerate().flat_map(|(region, links)| {
            checkpoint_at(region);
            links.iter().filter(move |link| link.other > region).map(move |link| (region, link))
        })
    }

    /// Where a pair's table is kept.
    pub fn entries(&self, region: usize, link: &Link) -> Range<usize> {
        link.table..link.table + self.states(region).len() * link.width
    }

    fn link(&mut self, dictionary: &Dictionary) {
        let labels = dictionary.labels;
        let mut known = HashMap::with_capacity(dictionary.pairs.len());
        let tables = dictionary.pairwise.chunks_exact(labels * labels);
        for (pair, (ends, given)) in dictionary.pairs.iter().zip(tables).enumerate() {
            checkpoint_at(pair);
            let (a, b) = (ends[0].min(ends[1]) as usize, ends[0].max(ends[1]) as usize);
            let (rows, columns) = (self.states(a), self.states(b));
            if rows.is_empty() || columns.is_empty() || self.overlap(a, b) {
                continue;
            }
            let table = *known.entry((a, b)).or_insert_with(|| {
                let table = self.costs.tables.len();
                self.costs.tables.resize(table + rows.len() * columns.len(), 0.0);
                self.join(a, b, table);
                table
            });
            let [down, along] = if ends[0] < ends[1] { [labels, 1] } else { [1, labels] };
            let kept = self.costs.tables[table..].chunks_exact_mut(columns.len());
            for (row, &first) in kept.zip(&self.label[rows]) {
                for (cost, &second) in row.iter_mut().zip(&self.label[columns.clone()]) {
                    *cost += given[first as usize * down + second as usize * along];
                }
            }
        }
        self.links.iter_mut().for_each(|links| links.sort_unstable_by_key(|link| link.other));
    }

    pub fn region_count(&self) -> usize {
        self.cells.len()
    }

    pub fn states(&self, region: usize) -> Range<usize> {
        self.first_state[region]..self.first_state[region + 1]
    }

    #[inline]
    pub fn overlap(&self, a: usize, b: usize) -> bool {
        self.digests[a] & self.digests[b] != 0 && self.share_a_cell(a, b)
    }

    fn share_a_cell(&self, a: usize, b: usize) -> bool {
        let mut theirs = self.words[b].iter().peekable();
        self.words[a].iter().any(|&(word, bits)| {
            while theirs.next_if(|other| other.0 < word).is_some() {}
            theirs.peek().is_some_and(|other| other.0 == word && other.1 & bits != 0)
        })
    }

    /// The least unary cost of a region.
    pub fn least(&self, costs: &Costs, region: usize) -> f64 {
        least(costs.unary[self.states(region)].iter().copied())
    }

    /// What each of a region's states would cost beside the other chosen regions.
    pub fn conditional(&self, costs: &Costs, choice: &Choice, region: usize, out: &mut Vec<f64>) {
        costs.unary[self.states(region)].clone_into(out);
        for (link, theirs) in self.chosen_beside(choice, region) {
            for (own, cost) in out.iter_mut().enumerate() {
                *cost += costs.tables[link.entry(own, theirs)];
            }
        }
    }

    /// What a chosen region costs beside the others.
    pub fn paid(&self, costs: &Costs, choice: &Choice, region: usize) -> f64 {
        let own = choice[region] - self.first_state[region];
        let entries =
            self.chosen_beside(choice, region).map(|(link, theirs)| link.entry(own, theirs));
        entries.fold(costs.unary[choice[region]], |sum, entry| sum + costs.tables[entry])
    }

    /// A region's links to chosen ones, each with the place of that one's label among its own.
    #[inline(always)]
    fn chosen_beside(
        &self,
        choice: &Choice,
        region: usize,
    ) -> impl Iterator<Item = (&Link, usize)> {
        let links = self.links[region].iter().filter(|link| choice[link.other] != OFF);
        links.map(|link| (link, choice[link.other] - self.first_state[link.other]))
    }

    /// The energy by the costs as given.
    pub fn energy(&self, choice: &Choice) -> f64 {
        let mut energy = 0.0;
        for (region, &state) in choice.iter().enumerate().filter(|&(_, &state)| state != OFF) {
            energy += self.costs.unary[state];
            for link in self.links[region].iter().take_while(|link| link.other < region) {
                if choice[link.other] != OFF {
                    let theirs = choice[link.other] - self.first_state[link.other];
                    energy +=
                        self.costs.tables[link.entry(state - self.first_state[region], theirs)];
                }
            }
        }
        energy
    }
}
