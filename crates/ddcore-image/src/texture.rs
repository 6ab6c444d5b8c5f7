//! Quantised filter responses: the observations of the texture model.

use crate::math::vectorised;
use crate::plane::scratch_rows;
use crate::{FilterBank, Plane};

/// Codes per pixel.
pub const TEXTURE_FILTERS: usize = 4;
/// Values per code.
pub const TEXTURE_BINS: usize = 8;

/// Under white noise, the octiles of each scale's energy over that of the next coarser scale.
const OCTILES: [[f32; TEXTURE_BINS - 1]; 2] = [
    [8.286, 13.97, 19.94, 27.12, 36.87, 52.62, 88.9],
    [13.5, 24.36, 36.72, 52.41, 74.94, 112.9, 203.5],
];

/// Per pixel: the orientation at the fine and the middle scale, then the ratios of fine to middle
/// and of middle to coarse energy. None depends on contrast, and under white noise each is uniform.
pub fn texture_codes(bank: &FilterBank) -> Plane<[u8; TEXTURE_FILTERS]> {
    let width = bank.size().0;
    Plane::from_rows(bank.size(), 7 * width, |y, codes, scratch| {
        let [fine, middle, coarse, fine_cosine, fine_sine, cosine, sine] =
            scratch_rows(scratch, width);
        bank.respond(2, y, [coarse, cosine, sine]);
        bank.respond(1, y, [middle, cosine, sine]);
        bank.respond(0, y, [fine, fine_cosine, fine_sine]);
        encode(codes, [fine, middle, coarse], [fine_cosine, fine_sine, cosine, sine]);
    })
}

/// Which eighth of the circle a vector points into.
#[inline(always)]
fn octant(x: f32, y: f32) -> u32 {
    let half = u32::from(y < 0.0);
    let quarter = half ^ u32::from(x < 0.0);
    let eighth = quarter ^ u32::from(x.abs() < y.abs());
    4 * half + 2 * quarter + eighth
}

#[inline(always)]
fn ratio_bin(finer: f32, coarser: f32, octiles: &[f32]) -> u32 {
    octiles.iter().map(|octile| u32::from(finer > octile * coarser)).sum()
}

vectorised! {
    fn encode(codes: &mut [[u8; TEXTURE_FILTERS]], energies: [&[f32]; 3], angles: [&[f32]; 4]) {
        // The middle scale's bins lie half a bin from the fine scale's, which doubles the resolution.
        const TURN: f32 = std::f32::consts::SQRT_2 - 1.0;
        let len = codes.len();
        assert!(energies.iter().chain(&angles).all(|row| row.len() == len));
        let ([fine, middle, coarse], [fine_cosine, fine_sine, cosine, sine]) = (energies, angles);
        for x in 0..len {
            let packed = octant(fine_cosine[x], fine_sine[x])
                | octant(cosine[x] - TURN * sine[x], sine[x] + TURN * cosine[x]) << 8
                | ratio_bin(fine[x], middle[x], &OCTILES[0]) << 16
                | ratio_bin(middle[x], coarse[x], &OCTILES[1]) << 24;
            codes[x] = packed.to_le_bytes();
        }
    }
}
