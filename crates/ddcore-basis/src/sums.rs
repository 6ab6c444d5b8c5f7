//! Sums that vectorise, in an order that is the same on every processor.

/// The sum of `term` over `values` and the start of `others`, in `LANES` sums side by side.
#[inline(always)]
pub(crate) fn sum_of<const LANES: usize, A: Copy, B: Copy>(
    values: &[A],
    others: &[B],
    term: impl Fn(A, B) -> f32,
) -> f32 {
    let (whole, rest) = values.as_chunks::<LANES>();
    let (others, other_rest) = others[..values.len()].as_chunks::<LANES>();
    let mut sums = [0.0; LANES];
    for (a, b) in whole.iter().zip(others) {
        for lane in 0..LANES {
            sums[lane] += term(a[lane], b[lane]);
        }
    }
    let rest = rest.iter().zip(other_rest).map(|(&a, &b)| term(a, b));
    sums.iter().sum::<f32>() + rest.sum::<f32>()
}

/// The inner product of a short row with the start of another.
#[inline(always)]
pub(crate) fn dot(values: &[f32], others: &[f32]) -> f32 {
    sum_of::<8, _, _>(values, others, |a, b| a * b)
}

ddcore_image::math::vectorised! {
    /// The same for long rows.
    pub(crate) fn long_dot<A: Copy + Into<f32>, B: Copy + Into<f32>>(values: &[A], others: &[B]) -> f32 {
        sum_of::<64, _, _>(values, others, |a, b| a.into() * b.into())
    }
}
