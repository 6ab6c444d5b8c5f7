//! Special functions without branches or calls, so that loops over them vectorise.

use std::f64::consts::{FRAC_1_SQRT_2, LN_2, LOG2_E, TAU};

/// Steps of this size, wrapped round, fill 0..1 evenly without ever repeating.
pub(crate) const GOLDEN: f64 = 0.618_033_988_749_895;

/// The natural logarithm of a positive, normal number.
#[inline(always)]
pub(crate) fn ln(x: f64) -> f64 {
    const TWO_TO_52: f64 = (1u64 << 52) as f64;
    // Split x into a power of two and a mantissa between sqrt(1/2) and sqrt(2).
    let shifted = x.to_bits() + (1f64.to_bits() - FRAC_1_SQRT_2.to_bits());
    let exponent = f64::from_bits(shifted >> 52 | TWO_TO_52.to_bits()) - (TWO_TO_52 + 1023.0);
    let mantissa = f64::from_bits((shifted & ((1 << 52) - 1)) + FRAC_1_SQRT_2.to_bits());
    // ln m = 2 atanh(s), with the series split in two so that the halves run side by side.
    let s = (mantissa - 1.0) / (mantissa + 1.0);
    let (s2, s4) = (s * s, s * s * (s * s));
    let even = 2.0 + s4 * (2.0 / 5.0 + s4 * (2.0 / 9.0 + s4 * (2.0 / 13.0 + s4 * (2.0 / 17.0))));
    let odd = 2.0 / 3.0 + s4 * (2.0 / 7.0 + s4 * (2.0 / 11.0 + s4 * (2.0 / 15.0)));
    exponent * LN_2 + s * (even + s2 * odd)
}

/// The exponential of a number under 700. What is under -700 counts as that.
#[inline(always)]
pub(crate) fn exp(x: f64) -> f64 {
    /// Adding this rounds to a whole number, and leaves that in the lowest bits.
    const ROUNDER: f64 = (3u64 << 51) as f64;
    let x = if x < -700.0 { -700.0 } else { x };
    let shifted = x * LOG2_E + ROUNDER;
    let rest = x - (shifted - ROUNDER) * LN_2;
    let series = (1..=12).rev().fold(1.0, |sum, n| 1.0 + sum * rest * (1.0 / f64::from(n)));
    series * f64::from_bits(shifted.to_bits().wrapping_add(1023) << 52)
}

/// The logarithm of the gamma function at a positive number: Stirling's series, six steps up.
#[inline(always)]
pub(crate) fn ln_gamma(x: f64) -> f64 {
    let outer = x * (x + 5.0);
    let steps = outer * (outer + 4.0) * (outer + 6.0);
    let z = x + 6.0;
    let (inverse, square) = (1.0 / z, 1.0 / (z * z));
    let tail = 1.0 / 1260.0 - square * (1.0 / 1680.0 - square * (1.0 / 1188.0));
    let series = inverse * (1.0 / 12.0 - square * (1.0 / 360.0 - square * tail));
    (z - 0.5) * ln(z) - z + 0.5 * TAU.ln() + series - ln(steps)
}

/// A sum in four lanes, whose order is the same on every processor.
#[inline(always)]
pub(crate) fn sum<const N: usize>(terms: &[f64; N]) -> f64 {
    const { assert!(N.is_multiple_of(4)) };
    let mut lanes = [0.0; 4];
    for chunk in terms.as_chunks::<4>().0 {
        lanes = std::array::from_fn(|lane| lanes[lane] + chunk[lane]);
    }
    (lanes[0] + lanes[2]) + (lanes[1] + lanes[3])
}

/// The sum of the products of two arrays' entries.
#[inline(always)]
pub(crate) fn dot<const N: usize>(a: &[f64; N], b: &[f64; N]) -> f64 {
    let mut products = *a;
    for i in 0..N {
        products[i] *= b[i];
    }
    sum(&products)
}

/// `ln(sum(exp(terms)))` without overflow.
pub(crate) fn ln_sum_exp(terms: impl IntoIterator<Item = f64, IntoIter: Clone>) -> f64 {
    let terms = terms.into_iter();
    let largest = terms.clone().fold(f64::NEG_INFINITY, f64::max);
    if largest.is_infinite() {
        return largest;
    }
    largest + terms.map(|term| (term - largest).exp()).sum::<f64>().ln()
}

/// The log-density of a normal distribution.
pub(crate) fn ln_normal(x: f64, mean: f64, deviation: f64) -> f64 {
    -0.5 * (((x - mean) / deviation).powi(2) + TAU.ln()) - ln(deviation)
}

/// A symmetric 3x3 matrix. Channels that an image lacks hold the identity.
pub(crate) type Matrix3 = [[f64; 3]; 3];

/// The determinant of a symmetric matrix.
#[inline(always)]
pub(crate) fn determinant(m: &Matrix3) -> f64 {
    let first_row = cofactors(m)[0];
    m[0][0] * first_row[0] + m[0][1] * first_row[1] + m[0][2] * first_row[2]
}

/// The inverse of a symmetric matrix.
pub(crate) fn inverse(m: &Matrix3) -> Matrix3 {
    let determinant = determinant(m);
    cofactors(m).map(|row| row.map(|cofactor| cofactor / determinant))
}

/// `v' m v`.
#[inline(always)]
pub(crate) fn quadratic_form(m: &Matrix3, v: [f64; 3]) -> f64 {
    (0..3).map(|i| v[i] * (m[i][0] * v[0] + m[i][1] * v[1] + m[i][2] * v[2])).sum()
}

#[inline(always)]
fn cofactors(m: &Matrix3) -> Matrix3 {
    std::array::from_fn(|i| {
        std::array::from_fn(|j| {
            let ([a, b], [c, d]) = ([(i + 1) % 3, (i + 2) % 3], [(j + 1) % 3, (j + 2) % 3]);
            m[a][c] * m[b][d] - m[a][d] * m[b][c]
        })
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn special_functions_match_libm() {
        for step in -700..2500 {
            let x = (f64::from(step) * 0.01).exp();
            assert!((ln(x) - x.ln()).abs() < 1e-14, "ln {x}");
            let power = f64::from(step - 900) * 0.4;
            assert!((exp(power) / power.exp() - 1.0).abs() < 1e-13, "exp {power}");
            let expected = libm::lgamma(x);
            assert!(
                (ln_gamma(x) - expected).abs() < 1e-11 * (1.0 + expected.abs()),
                "ln_gamma {x}"
            );
        }
    }
}
