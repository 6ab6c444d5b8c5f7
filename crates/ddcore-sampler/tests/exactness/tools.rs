//! Random numbers, the walk through a tree of choices, and tolerances.

use std::collections::BTreeMap;
use std::fmt::Debug;
use std::ops::Range;

use ddcore_sampler::Choices;
use proptest::test_runner::{Config, RngSeed};

/// Seeded cases. Scenes grow from a seed, so there is little to shrink.
pub fn cases(cases: u32) -> Config {
    let rng_seed = RngSeed::Fixed(2002);
    Config { cases, rng_seed, max_shrink_iters: 0, failure_persistence: None, ..Config::default() }
}

pub fn uniform(random: &mut impl Choices, range: Range<f64>) -> f64 {
    range.start + (range.end - range.start) * random.below(1 << 30) as f64 / f64::from(1 << 30)
}

/// An index in proportion to weights.
pub fn pick(random: &mut impl Choices, weights: &[f64]) -> usize {
    let sums = weights.iter().scan(0.0, |sum, weight| {
        *sum += weight;
        Some(*sum)
    });
    random.weighted(&sums.collect::<Vec<_>>())
}

/// Choices that follow one path of their tree, and know its probability.
#[derive(Default)]
pub struct Walk {
    /// The option taken at each depth, and the number of options.
    path: Vec<(usize, usize)>,
    depth: usize,
    probability: f64,
}

impl Walk {
    /// The exact distribution of what `run` returns.
    pub fn outcomes<T: Ord>(mut run: impl FnMut(&mut Self) -> T) -> BTreeMap<T, f64> {
        let (mut walk, mut outcomes) = (Self::default(), BTreeMap::new());
        loop {
            (walk.depth, walk.probability) = (0, 1.0);
            let outcome = run(&mut walk);
            *outcomes.entry(outcome).or_default() += walk.probability;
            while walk.path.pop_if(|(taken, count)| *taken + 1 == *count).is_some() {}
            let Some((taken, _)) = walk.path.last_mut() else { break };
            *taken += 1;
        }
        assert_close(outcomes.values().sum(), 1.0, 1e-10, "the probability of all paths");
        outcomes
    }

    fn branch(&mut self, count: usize, chance: impl Fn(usize) -> f64) -> usize {
        if self.depth == self.path.len() {
            self.path.push((0, count));
        }
        let taken = self.path[self.depth].0;
        self.depth += 1;
        self.probability *= chance(taken);
        taken
    }
}

impl Choices for Walk {
    fn below(&mut self, count: usize) -> usize {
        self.branch(count, |_| 1.0 / count as f64)
    }

    fn coin(&mut self, probability: f64) -> bool {
        assert!(probability >= 0.0, "a coin of probability {probability}");
        probability >= 1.0
            || probability > 0.0 && self.branch(2, |i| [1.0 - probability, probability][i]) == 1
    }

    fn weighted(&mut self, sums: &[f64]) -> usize {
        let weight = |i: usize| sums[i] - if i == 0 { 0.0 } else { sums[i - 1] };
        let possible = || (0..sums.len()).filter(|&i| weight(i) > 0.0);
        let index = |rank| possible().nth(rank).unwrap();
        index(self.branch(possible().count(), |rank| weight(index(rank)) / sums[sums.len() - 1]))
    }

    fn normal(&mut self) -> f64 {
        panic!("a continuous choice has no finite tree")
    }
}

/// A state's energy over the temperature, and where one step takes it.
pub struct Row<State> {
    pub energy: f64,
    pub next: BTreeMap<State, f64>,
}

/// Asserts `p(x) P(x, y) = p(y) P(y, x)` for all pairs, and counts the possible changes of state.
pub fn assert_balance<State: Ord + Debug>(kernel: &BTreeMap<State, Row<State>>) -> usize {
    // The kernel rounds a chance of acceptance under exp(-40) to zero.
    const NEGLIGIBLE: f64 = 1e-17;
    let mut changes = 0;
    for (from, row) in kernel {
        for (to, chance) in row.next.iter().filter(|(to, _)| *to != from) {
            let back = kernel.get(to).unwrap_or_else(|| panic!("{from:?} leads out, to {to:?}"));
            let lowest = row.energy.min(back.energy);
            let forward = (lowest - row.energy).exp() * chance;
            let reverse = (lowest - back.energy).exp() * back.next.get(from).unwrap_or(&0.0);
            assert!(
                (forward - reverse).abs() <= 1e-9 * forward + NEGLIGIBLE,
                "{forward:e} flows from {from:?} to {to:?}, and {reverse:e} back"
            );
            changes += 1;
        }
    }
    changes
}

#[track_caller]
pub fn assert_close(found: f64, expected: f64, tolerance: f64, what: impl Debug) {
    let close = (found - expected).abs() <= tolerance * (1.0 + expected.abs());
    assert!(close, "{what:?}: {found}, not {expected}");
}

/// A right answer lies further off than this many standard errors about once in a million tries.
pub const ERRORS: f64 = 5.0;

/// The mean of independent values, with its standard error.
#[derive(Clone, Copy, Default)]
pub struct Mean {
    count: f64,
    sum: f64,
    squares: f64,
}

impl Mean {
    pub fn of(values: impl IntoIterator<Item = f64>) -> Self {
        let mut mean = Self::default();
        values.into_iter().for_each(|value| mean.add(value));
        mean
    }

    pub fn add(&mut self, value: f64) {
        self.count += 1.0;
        self.sum += value;
        self.squares += value * value;
    }

    pub fn value(&self) -> f64 {
        self.sum / self.count
    }

    pub fn error(&self) -> f64 {
        ((self.squares / self.count - self.value().powi(2)).max(0.0) / (self.count - 1.0)).sqrt()
    }

    #[track_caller]
    pub fn assert_is(&self, expected: f64, what: impl Debug) {
        let (value, error) = (self.value(), self.error());
        let close = (value - expected).abs() <= ERRORS * error + 1e-9;
        assert!(close, "{what:?}: {value} with error {error}, not {expected}");
    }
}
