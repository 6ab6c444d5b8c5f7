//! The one source of randomness, and the one rule that accepts or rejects.

use std::ops::AddAssign;

use rand::{Rng, RngExt, SeedableRng};
use rand_distr::StandardNormal;
use rand_xoshiro::Xoshiro256PlusPlus;

/// Every random choice that a move makes.
///
/// Moves see randomness through this trait alone, so a test can walk through all their choices and
/// build the true transition matrix without trusting the densities that they report.
pub trait Choices {
    /// A uniform index under `count`.
    fn below(&mut self, count: usize) -> usize;
    /// True with the given probability; always, if that is 1 or more.
    fn coin(&mut self, probability: f64) -> bool;
    /// An index in proportion to weights that are given as their running sums.
    fn weighted(&mut self, running_sums: &[f64]) -> usize;
    /// A standard normal number.
    fn normal(&mut self) -> f64;
}

/// A named, portable generator.
#[derive(Clone, Debug)]
pub struct Generator(Xoshiro256PlusPlus);

impl Generator {
    /// The generator for a seed.
    pub fn new(seed: u64) -> Self {
        Self(Xoshiro256PlusPlus::seed_from_u64(seed))
    }

    /// A separate generator, for another chain.
    pub fn fork(&mut self) -> Self {
        Self::new(self.0.next_u64())
    }
}

impl Choices for Generator {
    #[inline]
    fn below(&mut self, count: usize) -> usize {
        self.0.random_range(0..count)
    }

    #[inline]
    fn coin(&mut self, probability: f64) -> bool {
        self.0.random::<f64>() < probability
    }

    #[inline]
    fn weighted(&mut self, running_sums: &[f64]) -> usize {
        let (total, earlier) = running_sums.split_last().expect("a choice needs an option");
        let point = self.0.random::<f64>() * total;
        earlier.partition_point(|&sum| sum <= point)
    }

    fn normal(&mut self) -> f64 {
        self.0.sample(StandardNormal)
    }
}

/// The terms of a Metropolis-Hastings-Green ratio.
///
/// The densities may be conditional on auxiliary draws that do not depend on the state. Explicit
/// parameters are drawn in the coordinates that their prior is stated in, so every Jacobian is 1.
#[derive(Clone, Copy, Debug)]
#[must_use]
pub(crate) struct Ratio {
    pub energy_change: f64,
    pub log_forward: f64,
    pub log_reverse: f64,
}

impl Ratio {
    /// The ratio of a proposal that is as likely as its reverse.
    pub fn symmetric(energy_change: f64) -> Self {
        Self { energy_change, log_forward: 0.0, log_reverse: 0.0 }
    }

    /// Multiplies in the densities of a further random choice.
    pub fn with_choice(mut self, log_forward: f64, log_reverse: f64) -> Self {
        self += Self { energy_change: 0.0, log_forward, log_reverse };
        self
    }

    /// Accepts or rejects, for the target `exp(-energy / temperature)`.
    #[inline]
    pub fn accept(self, temperature: f64, choices: &mut impl Choices) -> bool {
        let log_ratio = self.log_reverse - self.log_forward - self.energy_change / temperature;
        // No uniform draw could tell a smaller chance from 0.
        const HOPELESS: f64 = -40.0;
        log_ratio >= 0.0 || (log_ratio > HOPELESS && choices.coin(log_ratio.exp()))
    }
}

impl AddAssign for Ratio {
    fn add_assign(&mut self, other: Self) {
        self.energy_change += other.energy_change;
        self.log_forward += other.log_forward;
        self.log_reverse += other.log_reverse;
    }
}
