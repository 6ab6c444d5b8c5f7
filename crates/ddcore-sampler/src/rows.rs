//! Arithmetic on short rows of numbers, in explicit vectors.
//!
//! Left to itself, the compiler vectorises small matrices across their rows, with gathers, which
//! is several times slower.

use pulp::Simd;

/// Adds `factor` times one row to another. Their length is a multiple of 8.
#[inline(always)]
pub(crate) fn add_scaled<S: Simd>(simd: S, sums: &mut [f64], factor: f64, row: &[f64]) {
    let factor = simd.splat_f64s(factor);
    for (sum, &value) in S::as_mut_simd_f64s(sums).0.iter_mut().zip(S::as_simd_f64s(row).0) {
        *sum = simd.mul_add_e_f64s(factor, value, *sum);
    }
}

/// Adds the products of two rows' entries to a third row.
#[inline(always)]
pub(crate) fn add_products<S: Simd>(simd: S, sums: &mut [f64], a: &[f64], b: &[f64]) {
    let pairs = S::as_simd_f64s(a).0.iter().zip(S::as_simd_f64s(b).0);
    for (sum, (&a, &b)) in S::as_mut_simd_f64s(sums).0.iter_mut().zip(pairs) {
        *sum = simd.mul_add_e_f64s(a, b, *sum);
    }
}

/// Evaluates an expression with `$simd` bound to the widest instruction set of this processor.
macro_rules! with_widest {
    (|$simd:ident, $($name:ident: $type:ty),*| -> $output:ty $body:block) => {{
        struct Job<'a> { $($name: $type),* }
        impl<'a> pulp::WithSimd for Job<'a> {
            type Output = $output;
            #[inline(always)]
            fn with_simd<S: pulp::Simd>(self, $simd: S) -> $output {
                let Self { $($name),* } = self;
                $body
            }
        }
        pulp::Arch::new().dispatch(Job { $($name),* })
    }};
}
pub(crate) use with_widest;
