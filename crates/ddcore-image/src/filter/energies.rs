//! What the Gabor filters give: each cell's energies, and their local means.

use std::ops::Range;

use super::gabor::ORIENTATIONS;
use super::separable::{WIDE, pad};
use crate::Plane;
use crate::math::vectorised;

/// The cells along the side of a block, for which there is one local mean.
pub const BLOCK: usize = 4;
/// The blocks by which a local mean reaches past its own.
const MARGIN: usize = WIDE.len() / 2;

/// An energy in 16 bits, within 0.4%.
#[derive(Debug, Clone, Copy, Default)]
pub struct Energy(u16);

impl Energy {
    #[inline(always)]
    pub(super) fn new(energy: f32) -> Self {
        Self((energy.to_bits() >> 15) as u16)
    }

    /// The sum of the squared responses of a pair.
    #[inline(always)]
    pub fn get(self) -> f32 {
        f32::from_bits(u32::from(self.0) << 15)
    }
}

/// The energies of all cells.
pub struct Energies {
    pub(super) width: usize,
    pub(super) height: usize,
    pub(super) pitch: usize,
    pub(super) values: Vec<Energy>,
}

impl Energies {
    /// One orientation's energies along a row of cells, and then some of no meaning, up to a
    /// multiple of [`LANES`](super::gabor::LANES).
    #[inline]
    pub fn row(&self, orientation: usize, y: usize) -> &[Energy] {
        &self.values[(y * ORIENTATIONS + orientation) * self.pitch..][..self.pitch]
    }

    /// The means around each block, under a window whose deviation is 10 pixels.
    pub fn local_means(&self) -> LocalMeans {
        let blocks = self.width.div_ceil(BLOCK);
        let panel = (blocks + 2 * MARGIN).next_multiple_of(8);
        let size = (ORIENTATIONS * panel, self.height.div_ceil(BLOCK));
        let means = Plane::from_rows(size, self.pitch, |y, means, sums| {
            average_blocks(self, y, means, sums);
        });
        LocalMeans { plane: means.blurred(WIDE, 1), panel, columns: MARGIN..MARGIN + blocks }
    }
}

/// The orientations side by side in one plane, whose rows are long even if the image is small.
pub struct LocalMeans {
    /// A row for each row of blocks.
    pub plane: Plane,
    /// The width of each orientation's part of a row.
    pub panel: usize,
    /// Where in that part the blocks are. The rest is a margin.
    pub columns: Range<usize>,
}

vectorised! {
    /// Fills a row of panels. A block that is cut short repeats its last row or column.
    fn average_blocks(energies: &Energies, y: usize, means: &mut [f32], sums: &mut [f32]) {
        let (len, width) = (sums.len(), energies.width);
        let panels = means.chunks_exact_mut(means.len() / ORIENTATIONS);
        for (orientation, means) in panels.enumerate() {
            let row = |step: usize| {
                &energies.row(orientation, (BLOCK * y + step).min(energies.height - 1))[..len]
            };
            let (a, b, c, d) = (row(0), row(1), row(2), row(3));
            for x in 0..len {
                sums[x] = a[x].get() + b[x].get() + c[x].get() + d[x].get();
            }
            let last = sums[width - 1];
            sums[width..width.next_multiple_of(BLOCK)].fill(last);
            for (mean, [a, b, c, d]) in means[MARGIN..].iter_mut().zip(sums.as_chunks().0) {
                *mean = (a + b + c + d) / (BLOCK * BLOCK) as f32;
            }
            let blocks = width.div_ceil(BLOCK);
            pad(&mut means[..blocks + 2 * MARGIN], MARGIN, blocks);
        }
    }
}
