//! From mean responses to weights: the exponential family over the background density.

use ddcore_host::Lazy;

use crate::filtered::decode;
use crate::{MAX_SHIFT, SATURATION};

/// The largest weight. It bounds the cost of one missing element, when examples are few or clean.
const MOST_WEIGHT: f64 = 1.5;
const STEPS: usize = 96;
/// Elements are chosen for their response on the examples, and so respond less on new ones: about as
/// if this many natural images had been among them. It is 1.5 to 5 on cars, horses and animal faces.
const PRIOR_EXAMPLES: f32 = 3.0;
/// From this many examples on, a new one wins that back by taking its best place.
const ENOUGH_EXAMPLES: f32 = 40.0;

/// What to expect on a new example, from a mean over `count` examples and that on natural images.
pub(crate) fn expected(mean: f32, count: f32, background: f32) -> f32 {
    let kept = |count: f32| count / (count + PRIOR_EXAMPLES);
    mean - (mean - background) * (1.0 - kept(count) / kept(ENOUGH_EXAMPLES)).max(0.0)
}

/// How a template adds up its elements' responses `h`.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Default)]
pub enum Scoring {
    /// The log-likelihood ratio against natural images: the sum of `weight * h - log Z`.
    #[default]
    Likelihood,
    /// Active correlation: the sum of `weight * sqrt(h)`, with weights of unit norm.
    Correlation,
}

/// The density `exp(weight * h) q(h) / Z`.
#[derive(Clone, Copy)]
struct Tilt {
    weight: f64,
    mean: f64,
    log_z: f64,
}

/// The density `q` of MAX1 at one shift.
struct Background {
    /// Of MAX1's root.
    mean_root: f32,
    /// Densities of rising weight, from 0.
    family: Vec<Tilt>,
}

/// The file has a line for each shift: the shares of MAX1 in equal bins, which
/// `training/background.py` pools from natural images.
static BACKGROUNDS: Lazy<Vec<Background>> = Lazy::new(|| {
    let background = |line: &str| {
        let shares: Vec<f64> =
            line.split(' ').map(|share| share.parse().expect("the file holds numbers")).collect();
        let roots: f64 = bins(&shares).map(|(response, share)| share * response.sqrt()).sum();
        let weights = (0..=STEPS).map(|step| MOST_WEIGHT * step as f64 / STEPS as f64);
        Background {
            mean_root: (roots / shares.iter().sum::<f64>()) as f32,
            family: weights.map(|weight| tilt(&shares, weight)).collect(),
        }
    };
    include_str!("background.txt").lines().take(MAX_SHIFT + 1).map(background).collect()
});

/// The response at each bin's centre, and its share.
fn bins(shares: &[f64]) -> impl Iterator<Item = (f64, f64)> {
    let width = f64::from(SATURATION) / shares.len() as f64;
    shares.iter().enumerate().map(move |(bin, &share)| ((bin as f64 + 0.5) * width, share))
}

fn tilt(shares: &[f64], weight: f64) -> Tilt {
    let (mut total, mut z, mut moment) = (0.0, 0.0, 0.0);
    for (response, share) in bins(shares) {
        let mass = share * (weight * response).exp();
        (total, z, moment) = (total + share, z + mass, moment + mass * response);
    }
    Tilt { weight, mean: moment / z, log_z: (z / total).ln() }
}

/// The weight and log Z of the density with this mean, or of the nearest in the family.
fn fit(mean: f64, shift: usize) -> (f32, f32) {
    let family = &BACKGROUNDS[shift].family;
    let above = family.partition_point(|tilt| tilt.mean < mean).clamp(1, STEPS);
    let (low, high) = (family[above - 1], family[above]);
    let share = ((mean - low.mean) / (high.mean - low.mean)).clamp(0.0, 1.0);
    let between = |low: f64, high: f64| (low + share * (high - low)) as f32;
    (between(low.weight, high.weight), between(low.log_z, high.log_z))
}

impl Scoring {
    /// What an element's weight multiplies.
    #[inline(always)]
    pub(crate) fn feature(self, code: u8) -> f32 {
        match self {
            Self::Likelihood => decode(code),
            Self::Correlation => decode(code).sqrt(),
        }
    }

    /// The mean of that feature on natural images.
    pub(crate) fn background(self, shift: usize) -> f32 {
        match self {
            Self::Likelihood => BACKGROUNDS[shift].family[0].mean as f32,
            Self::Correlation => BACKGROUNDS[shift].mean_root,
        }
    }

    /// The weight and log Z of each element, from its feature's mean over `count` examples.
    pub(crate) fn weigh(self, means: &[f32], count: f32, shift: usize) -> Vec<(f32, f32)> {
        let norm = means.iter().map(|mean| mean * mean).sum::<f32>().sqrt().max(f32::MIN_POSITIVE);
        let weigh = |&mean: &f32| match self {
            Self::Likelihood => fit(expected(mean, count, self.background(shift)).into(), shift),
            Self::Correlation => (mean / norm, 0.0),
        };
        means.iter().map(weigh).collect()
    }
}
