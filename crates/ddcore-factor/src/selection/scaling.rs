//! Ascent on the dual of the covering subproblems, smoothed by entropy so that it does not stall.
//!
//! Each state and each entry of a table has the weight `exp(-cost / temperature)`. Two kinds of
//! constraint are met in turn by scaling weights, which is to move cost between them: the states
//! over a cell weigh 1 together, and a state weighs what its entries in each of its stars do.

use std::array::from_fn;
use std::ops::Range;

use ddcore_host::{checkpoint, checkpoint_at};
use multiversion::multiversion;

use super::problem::{Costs, Kept, Problem};
use super::stars::{StarMoves, drain_stars, stars};
use crate::extremes::least;

/// Passes over the constraints at each temperature.
pub const SWEEPS: usize = 5;
/// Without stars a pass costs far less than the rest of a round.
const BARE_SWEEPS: usize = 60;
/// As a share of a typical difference between costs.
const FIRST_TEMPERATURE: f64 = 0.05;
const COOLING: f64 = 0.7;
/// A state is `2^ROOTS - 1` times as hot as an entry. It lies in about so many stars, which would
/// otherwise undo most of what its cells do.
const ROOTS: u32 = 3;
const STIFFNESS: f64 = ((1 << ROOTS) - 1) as f64;
/// Weights stay within `exp(±SPAN)` when they are made.
const SPAN: f64 = 200.0;
/// The most by which one step scales a weight.
const MOST_FACTOR: f64 = 1e4;
const LANES: usize = 4;

type Lanes = [f64; LANES];

pub struct Scaling {
    stars: Vec<Vec<Vec<usize>>>,
    costs: Costs,
    /// The costs one round earlier.
    earlier: Costs,
    temperature: f64,
    rounds: usize,
}

/// Up to [`LANES`] states of one region.
struct Block {
    region: usize,
    /// Among the region's states.
    own: Range<usize>,
    /// The weights of the entries as the round began, for each link and each of the partner's states.
    kernel: Vec<Lanes>,
    /// The factor that each star has had in this round.
    factors: Vec<Lanes>,
}

impl Scaling {
    pub fn new(problem: &Problem) -> Self {
        let mut costs = problem.costs.clone();
        // Start each cell at the least that any region asks for it.
        let share = |region| problem.least(&costs, region) / problem.cells[region].len() as f64;
        let shares: Vec<f64> = (0..problem.region_count()).map(share).collect();
        for (cell, regions) in problem.over.iter().enumerate() {
            charge_cell(problem, &mut costs, cell, least(regions.iter().map(|&r| shares[r])));
        }
        // A crowd of slivers must not set the scale.
        let large = (0..shares.len()).filter(|&region| problem.cells[region].len() > 1);
        let regions = median(large.map(|region| problem.least(&costs, region)));
        let entries = median(costs.tables.iter().step_by(7).map(|cost| cost.abs()));
        let typical = regions.into_iter().chain(entries).reduce(f64::max);
        let typical = typical.or_else(|| median(costs.unary.iter().copied())).unwrap_or(1.0);
        let temperature = FIRST_TEMPERATURE * typical;
        Self { stars: stars(problem), costs, earlier: Costs::default(), temperature, rounds: 0 }
    }

    /// Goes on with what a restriction has kept.
    pub fn restrict(&mut self, smaller: &Problem, kept: &Kept) {
        self.stars = stars(smaller);
        self.costs = kept.of(&self.costs);
        self.earlier = kept.of(&self.earlier);
    }

    /// Meets each constraint [`SWEEPS`] times, and cools.
    pub fn round(&mut self, problem: &Problem) {
        self.predict();
        let temperature = self.temperature;
        let mut states: Vec<f64> =
            self.costs.unary.iter().map(|&cost| weight(cost / (STIFFNESS * temperature))).collect();
        let mut blocks = self.blocks(problem);
        let (mut gains, mut cell_factors) =
            (vec![1.0; problem.side_count], vec![1.0; problem.over.len()]);
        for _ in 0..if blocks.is_empty() { BARE_SWEEPS } else { SWEEPS } {
            balance_stars(problem, &self.stars, &mut blocks, &mut states, &mut gains);
            balance_cells(problem, &mut states, &mut cell_factors);
        }
        for (cell, factor) in cell_factors.into_iter().enumerate() {
            charge_cell(problem, &mut self.costs, cell, STIFFNESS * temperature * factor.ln());
        }
        for blocks in blocks.chunk_by(|a, b| a.region == b.region) {
            let mut moves = StarMoves::new(problem, blocks[0].region);
            for block in blocks {
                for (star, factors) in self.stars[block.region].iter().zip(&block.factors) {
                    for (own, factor) in block.own.clone().zip(factors) {
                        moves.gather(star, own, temperature * factor.ln());
                    }
                }
            }
            moves.apply(&mut self.costs);
        }
        self.temperature *= COOLING;
        self.rounds += 1;
    }

    /// The costs after one unsmoothed pass. Only pairs in no star may then be negative.
    pub fn settled(&self, problem: &Problem) -> Costs {
        let mut costs = self.costs.clone();
        for (region, stars) in self.stars.iter().enumerate().filter(|(_, stars)| !stars.is_empty())
        {
            drain_stars(problem, &mut costs, region, stars);
        }
        for (cell, regions) in problem.over.iter().enumerate() {
            let price = least(regions.iter().map(|&region| problem.least(&costs, region)));
            charge_cell(problem, &mut costs, cell, price);
        }
        costs
    }

    /// The smoothed optimum is almost linear in the temperature, so its last two values foretell the next.
    fn predict(&mut self) {
        if self.rounds < 2 {
            self.earlier = self.costs.clone();
            return;
        }
        let step = |(now, earlier): (&mut f64, &mut f64)| {
            (*now, *earlier) = (*now + COOLING * (*now - *earlier), *now)
        };
        step((&mut self.costs.constant, &mut self.earlier.constant));
        self.costs.unary.iter_mut().zip(&mut self.earlier.unary).for_each(step);
        self.costs.tables.iter_mut().zip(&mut self.earlier.tables).for_each(step);
    }

    fn blocks(&self, problem: &Problem) -> Vec<Block> {
        let coldness = 1.0 / self.temperature;
        let entries: Vec<f64> =
            self.costs.tables.iter().map(|cost| weight(cost * coldness)).collect();
        let mut blocks = vec![];
        for (region, stars) in self.stars.iter().enumerate().filter(|(_, stars)| !stars.is_empty())
        {
            checkpoint();
            let (count, links) = (problem.states(region).len(), &problem.links[region]);
            for first in (0..count).step_by(LANES) {
                let mut kernel = Vec::with_capacity(links.iter().map(|link| link.width).sum());
                for link in links {
                    // Spare lanes repeat the last state.
                    let rows: [usize; LANES] =
                        from_fn(|lane| link.entry((first + lane).min(count - 1), 0));
                    kernel.extend(
                        (0..link.width)
                            .map(|theirs| rows.map(|row| entries[row + theirs * link.strides[1]])),
                    );
                }
                let (own, factors) =
                    (first..count.min(first + LANES), vec![[1.0; LANES]; stars.len()]);
                blocks.push(Block { region, own, kernel, factors });
            }
        }
        blocks
    }
}

impl Block {
    /// An entry weighs its kernel times the gains of its row and its column.
    #[inline(always)]
    fn balance(
        &mut self,
        problem: &Problem,
        stars: &[Vec<usize>],
        states: &mut [f64],
        gains: &mut [f64],
        scratch: &mut Vec<[Lanes; 2]>,
    ) {
        let (links, last) = (&problem.links[self.region], states.len() - 1);
        let mut kernel = &self.kernel[..];
        // Each link's weight before our gains, and those.
        scratch.clear();
        scratch.extend(links.iter().map(|link| {
            let (columns, mut sum) =
                (kernel.split_off(..link.width).expect("made by link"), [0.0; LANES]);
            for (column, gain) in columns.iter().zip(&gains[link.sides[1]..]) {
                sum = from_fn(|lane| sum[lane] + column[lane] * gain);
            }
            [sum, from_fn(|lane| gains[link.sides[0] + self.own.start + lane.min(last)])]
        }));
        let mut weights: Lanes = from_fn(|lane| states[lane.min(last)]);
        for (star, so_far) in stars.iter().zip(&mut self.factors) {
            let mut total = [0.0; LANES];
            for [sum, gain] in star.iter().map(|&link| &scratch[link]) {
                total = from_fn(|lane| total[lane] + sum[lane] * gain[lane]);
            }
            let ratio: Lanes = from_fn(|lane| limited(total[lane] / weights[lane]));
            let root = (0..ROOTS).fold(ratio, |value, _| value.map(f64::sqrt));
            let factor = from_fn(|lane| root[lane] / ratio[lane]);
            star.iter().for_each(|&link| scale(&mut scratch[link][1], factor));
            scale(so_far, factor);
            scale(&mut weights, root);
        }
        states.copy_from_slice(&weights[..=last]);
        for (link, [_, gain]) in links.iter().zip(scratch.iter()) {
            (0..LANES).for_each(|lane| {
                gains[link.sides[0] + self.own.start + lane.min(last)] = gain[lane]
            });
        }
    }
}

#[multiversion(targets("x86_64+avx2"))]
fn balance_stars(
    problem: &Problem,
    stars: &[Vec<Vec<usize>>],
    blocks: &mut [Block],
    states: &mut [f64],
    gains: &mut [f64],
) {
    let mut scratch = vec![];
    for (index, block) in blocks.iter_mut().enumerate() {
        checkpoint_at(index);
        let own = &mut states[problem.states(block.region)][block.own.clone()];
        block.balance(problem, &stars[block.region], own, gains, &mut scratch);
    }
}

fn balance_cells(problem: &Problem, states: &mut [f64], factors: &mut [f64]) {
    let total = |region| states[problem.states(region)].iter().sum::<f64>() + f64::MIN_POSITIVE;
    let before: Vec<f64> = (0..problem.region_count()).map(total).collect();
    let mut after = before.clone();
    for (cell, (regions, so_far)) in problem.over.iter().zip(factors).enumerate() {
        checkpoint_at(cell);
        let factor = limited(1.0 / regions.iter().map(|&region| after[region]).sum::<f64>());
        regions.iter().for_each(|&region| after[region] *= factor);
        *so_far *= factor;
    }
    for (region, (after, before)) in after.iter().zip(before).enumerate() {
        states[problem.states(region)].iter_mut().for_each(|weight| *weight *= after / before);
    }
}

/// Takes a price off each state over a cell, and pays it once.
fn charge_cell(problem: &Problem, costs: &mut Costs, cell: usize, price: f64) {
    checkpoint_at(cell);
    costs.constant += price;
    for &region in &problem.over[cell] {
        costs.unary[problem.states(region)].iter_mut().for_each(|cost| *cost -= price);
    }
}

fn weight(cost: f64) -> f64 {
    (-cost).clamp(-SPAN, SPAN).exp()
}

fn scale(values: &mut Lanes, factors: Lanes) {
    *values = from_fn(|lane| values[lane] * factors[lane]);
}

/// A factor that is safe to apply, even if weights have overflowed. Any factor keeps the bound valid.
fn limited(factor: f64) -> f64 {
    if factor.is_nan() { 1.0 } else { factor.clamp(1.0 / MOST_FACTOR, MOST_FACTOR) }
}

/// Of the values that are finite and positive.
fn median(values: impl Iterator<Item = f64>) -> Option<f64> {
    let mut values: Vec<f64> =
        values.filter(|value| value.is_finite() && *value > 1e-200).collect();
    let middle = values.len() / 2;
    (!values.is_empty()).then(|| *values.select_nth_unstable_by(middle, f64::total_cmp).1)
}
