//! The first layers, a band of rows at a time: their maps are the largest, and so never leave the cache.

use ddcore_host::checkpoint;
use pulp::Arch;
use rayon::prelude::*;

use crate::Grid;
use crate::buffers::Buffers;
use crate::dense::{Dense, JOB_ROWS, Window};
use crate::grid::Band;

/// Red, green, blue and a zero, since integers are multiplied in pairs.
pub const IMAGE_DEPTH: usize = 4;

/// The layers from the image down to stride 4.
pub struct Stem {
    pub mean: Vec<f32>,
    pub std: Vec<f32>,
    pub down2: Dense,
    pub down4: [Dense; 2],
    /// What the decoder will want of the map at stride 2, which is half as deep.
    pub skip: Dense,
    pub arch: Arch,
}

impl Stem {
    /// The skip connection at stride 2, and the map at stride 4.
    pub fn apply(
        &self,
        rgb: [&[f32]; 3],
        width: usize,
        height: usize,
        buffers: &mut Buffers,
    ) -> [Grid; 2] {
        let mut grid = |stride: usize, layer: &Dense| {
            buffers.grid(stride, width.div_ceil(stride), height.div_ceil(stride), layer.depth())
        };
        let (mut skip, mut down4) = (grid(2, &self.skip), grid(4, &self.down4[1]));
        let skips = skip.data.par_chunks_mut(2 * JOB_ROWS * skip.width * skip.depth);
        let outputs = down4.data.par_chunks_mut(JOB_ROWS * down4.width * down4.depth);
        skips.zip(outputs).enumerate().for_each_init(
            <([Band; 3], Window)>::default,
            |([image, down2, hidden], window), (index, (skipped, output))| {
                checkpoint();
                let quarters = index * JOB_ROWS..((index + 1) * JOB_ROWS).min(down4.height);
                let halves = self.down4[0].rows_under(&quarters, skip.height);
                image.reset(width, IMAGE_DEPTH, self.down2.rows_under(&halves, height));
                self.standardise(rgb, image);
                self.down2.write_band(image, halves, down2, window);
                let first = (2 * quarters.start - down2.top) * skip.width;
                self.skip.write_cells(&down2.grid, first, skipped, window);
                self.down4[0].write_band(down2, quarters, hidden, window);
                self.down4[1].write_cells(&hidden.grid, 0, output, window);
            },
        );
        [skip, down4]
    }

    fn standardise(&self, rgb: [&[f32]; 3], image: &mut Band) {
        let [red, green, blue] = rgb.map(|plane| &plane[image.top * image.grid.width..]);
        let scales = [0, 1, 2].map(|channel| (self.mean[channel], self.std[channel].recip()));
        let standard = |value: f32, (mean, scale): (f32, f32)| {
            (if value > 0.0 { value.min(1.0) } else { 0.0 } - mean) * scale
        };
        self.arch.dispatch(
            #[inline(always)]
            || {
                let pixels = image.grid.data.as_chunks_mut::<IMAGE_DEPTH>().0.iter_mut();
                for (((pixel, &red), &green), &blue) in pixels.zip(red).zip(green).zip(blue) {
                    *pixel = [
                        standard(red, scales[0]),
                        standard(green, scales[1]),
                        standard(blue, scales[2]),
                        0.0,
                    ];
                }
            },
        );
    }
}
