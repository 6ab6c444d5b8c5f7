//! sRGB to CIE L\*u\*v\* under D65.

use crate::math::{exp2, log2, vectorised};

const WHITE_U: f32 = 0.197_839_8;
const WHITE_V: f32 = 0.468_336_3;

#[inline(always)]
fn linear(coded: f32) -> f32 {
    let curved = exp2(2.4 * log2((coded + 0.055) * (1.0 / 1.055)));
    if coded > 0.04045 { curved } else { coded * (1.0 / 12.92) }
}

/// L\*u\*v\* of gamma-coded values in 0..1.
#[inline(always)]
pub(crate) fn luv(red: f32, green: f32, blue: f32) -> [f32; 3] {
    let (red, green, blue) = (linear(red), linear(green), linear(blue));
    let x = 0.412_456_4 * red + 0.357_576_1 * green + 0.180_437_5 * blue;
    let y = 0.212_672_9 * red + 0.715_152_2 * green + 0.072_175 * blue;
    let z = 0.019_333_9 * red + 0.119_192 * green + 0.950_304_1 * blue;
    let curved = 116.0 * exp2(log2(y) * (1.0 / 3.0)) - 16.0;
    let lightness = if y > 0.008_856 { curved } else { 903.3 * y };
    let inverse = 1.0 / (x + 15.0 * y + 3.0 * z + 1e-12);
    let chroma = 13.0 * lightness;
    [lightness, chroma * (4.0 * x * inverse - WHITE_U), chroma * (9.0 * y * inverse - WHITE_V)]
}

vectorised! {
    /// Splits interleaved RGB into three rows.
    pub(crate) fn split_rgb(values: &[f32], red: &mut [f32], green: &mut [f32], blue: &mut [f32]) {
        for (((pixel, red), green), blue) in values.as_chunks().0.iter().zip(red).zip(green).zip(blue) {
            [*red, *green, *blue] = *pixel;
        }
    }

    /// Converts rows of red, green and blue.
    pub(crate) fn luv_rows(rgb: [&[f32]; 3], lightness: &mut [f32], u: &mut [f32], v: &mut [f32]) {
        let len = lightness.len();
        let (red, green, blue) = (&rgb[0][..len], &rgb[1][..len], &rgb[2][..len]);
        let (u, v) = (&mut u[..len], &mut v[..len]);
        for x in 0..len {
            [lightness[x], u[x], v[x]] = luv(red[x], green[x], blue[x]);
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn matches_published_colours() {
        for ([red, green, blue], expected) in [
            ([0.0, 0.0, 0.0], [0.0, 0.0, 0.0]),
            ([1.0, 1.0, 1.0], [100.0, 0.0, 0.0]),
            ([0.5, 0.5, 0.5], [53.39, 0.0, 0.0]),
            ([1.0, 0.0, 0.0], [53.24, 175.01, 37.76]),
            ([0.0, 0.0, 1.0], [32.30, -9.40, -130.34]),
        ] {
            let found = luv(red, green, blue);
            assert!(found.iter().zip(expected).all(|(a, b)| (a - b).abs() < 0.03), "{found:?}");
        }
    }
}
