//! Finding where two rows of labels differ, a block at a time, which spares a branch per cell.

use multiversion::multiversion;

const BLOCK: usize = 64;

/// Calls `visit` with each index at which two slices differ.
#[inline]
pub fn for_each_difference<T: Copy + PartialEq>(a: &[T], b: &[T], mut visit: impl FnMut(usize)) {
    for (block, (a, b)) in a.chunks(BLOCK).zip(b.chunks(BLOCK)).enumerate() {
        let mut bits = difference_bits(a, b);
        while bits != 0 {
            visit(BLOCK * block + bits.trailing_zeros() as usize);
            bits &= bits - 1;
        }
    }
}

/// A bit for each index at which two blocks differ.
#[multiversion(targets("x86_64+avx512f+avx512bw+avx512vl", "x86_64+avx2"))]
fn difference_bits<T: Copy + PartialEq>(a: &[T], b: &[T]) -> u64 {
    let mut flags = [0u8; BLOCK];
    match (a.first_chunk::<BLOCK>(), b.first_chunk::<BLOCK>()) {
        (Some(a), Some(b)) => (0..BLOCK).for_each(|x| flags[x] = u8::from(a[x] != b[x])),
        _ => flags.iter_mut().zip(a).zip(b).for_each(|((flag, a), b)| *flag = u8::from(a != b)),
    }
    // The product gathers the low bits of eight bytes in its top byte.
    let gather = |bytes| u64::from_le_bytes(bytes).wrapping_mul(0x0102_0408_1020_4080) >> 56;
    flags.as_chunks().0.iter().rfold(0, |bits, &bytes| bits << 8 | gather(bytes))
}
