//! The three arithmetics that every algorithm here is written over.

use crate::extremes::{larger, smaller};

/// Plain products would lose something that may matter, so the work must be done again in logs.
#[derive(Debug)]
pub struct OutOfRange;

/// How weights are held, multiplied and added. Larger values always stand for larger weights.
pub trait Semiring: 'static {
    const ZERO: f64 = f64::NEG_INFINITY;
    const ONE: f64 = 0.0;
    const HOLDS_LOGS: bool = true;

    fn add(a: f64, b: f64) -> f64;

    #[inline(always)]
    fn mul(a: f64, b: f64) -> f64 {
        if Self::HOLDS_LOGS { a + b } else { a * b }
    }

    #[inline(always)]
    fn div(a: f64, b: f64) -> f64 {
        if Self::HOLDS_LOGS { a - b } else { a / b }
    }

    #[inline(always)]
    fn ln(value: f64) -> f64 {
        if Self::HOLDS_LOGS { value } else { value.ln() }
    }

    #[inline(always)]
    fn sum(values: &[f64]) -> f64 {
        values.iter().copied().reduce(Self::add).unwrap_or(Self::ZERO)
    }

    /// Turns values, not all zero, into plain probabilities.
    fn normalize(values: &mut [f64]) {
        if Self::HOLDS_LOGS {
            let most = values.iter().copied().fold(Self::ZERO, larger);
            values.iter_mut().for_each(|value| *value = (*value - most).exp());
        }
        let scale = values.iter().sum::<f64>().recip();
        values.iter_mut().for_each(|value| *value *= scale);
    }
}

/// Sums of products of plain numbers: fast, but limited in range.
pub struct SumProduct;
/// The same on logs.
pub struct LogSum;
/// The greatest product, on logs.
pub struct MaxSum;

impl Semiring for SumProduct {
    const ZERO: f64 = 0.0;
    const ONE: f64 = 1.0;
    const HOLDS_LOGS: bool = false;

    #[inline(always)]
    fn add(a: f64, b: f64) -> f64 {
        a + b
    }
}

impl Semiring for LogSum {
    #[inline(always)]
    fn add(a: f64, b: f64) -> f64 {
        let (high, gap) = (larger(a, b), -(a - b).abs());
        // Two zeros leave a gap of NaN, which fails this test too.
        if gap > -40.0 { high + gap.exp().ln_1p() } else { high }
    }
}

impl Semiring for MaxSum {
    #[inline(always)]
    fn add(a: f64, b: f64) -> f64 {
        larger(a, b)
    }
}

/// The least value that is not zero, and the greatest.
#[inline(always)]
pub fn extremes<S: Semiring>(values: &[f64]) -> (f64, f64) {
    let widen = |(least, most), value: f64| {
        (smaller(least, if value > S::ZERO { value } else { f64::INFINITY }), larger(most, value))
    };
    let (chunks, rest) = values.as_chunks::<8>();
    let mut range = (f64::INFINITY, S::ZERO);
    if !chunks.is_empty() {
        let (mut least, mut most) = ([range.0; 8], [range.1; 8]);
        for chunk in chunks {
            for lane in 0..8 {
                (least[lane], most[lane]) = widen((least[lane], most[lane]), chunk[lane]);
            }
        }
        range = (least.into_iter().fold(range.0, smaller), most.into_iter().fold(range.1, larger));
    }
    rest.iter().copied().fold(range, widen)
}
