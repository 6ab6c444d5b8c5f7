//! Carries working-size labels to the image's full size, halving the cells a level at a time.
//!
//! Each level decides only the cells beside a boundary, from the mean colour of their pixels and a
//! vote of the level before. Large cells average noise away and small ones add precision.

mod appearance;
mod refine;
mod tidy;

use crate::math::update;
use crate::{Image, MASKED, Plane, Working, connected_labels};
use appearance::Appearance;
use refine::Level;

/// Returns 4-connected labels `0..count` in raster order at the image's size, with [`MASKED`] at
/// masked pixels. Every region stays in one piece unless the mask cuts it.
///
/// `working` must have been made from `image`.
///
/// # Panics
/// If `labels` is not of the working size.
pub fn upscale(labels: &Plane<u32>, working: &Working, image: &Image) -> Plane<u32> {
    // Numbered while it is small, the large plane seldom has to be written again.
    let mut labels = labels.clone();
    connected_labels(&mut labels);
    let mut result = upscale_classes(&labels, working, image, MASKED);
    let count = connected_labels(&mut result);
    if image.mask().is_some() {
        // Anything less than a working pixel was cut off a region by the mask.
        let ratio = |full: usize, working: usize| full as f64 / working as f64;
        let pixel = ratio(result.width, labels.width) * ratio(result.height, labels.height);
        tidy::absorb_fragments(&mut result, count, pixel as u32);
    }
    result
}

/// Like [`upscale`], for labels that keep their values and need not be connected. Masked pixels
/// get the value `masked`.
pub fn upscale_classes(
    labels: &Plane<u32>,
    working: &Working,
    image: &Image,
    masked: u32,
) -> Plane<u32> {
    assert_eq!(
        labels.size(),
        (working.width, working.height),
        "labels must be of the working size"
    );
    let full = (image.width(), image.height());
    let ratio = [full.0 as f64 / labels.width as f64, full.1 as f64 / labels.height as f64];
    let mut level = Level { labels: labels.clone(), cell: ratio };
    if image.mask().is_some() {
        tidy::spread_into_mask(&mut level.labels);
    }
    if labels.size() != full {
        let appearance = Appearance::new(labels, working, image);
        // Cells nearly as large as the working pixels would only add their own staircase.
        let largest = ((ratio[0].min(ratio[1]) / 2.0) as usize).max(1);
        for power in (0..=largest.ilog2()).rev() {
            level = level.refined(1 << power, full, &appearance);
        }
    }
    let mut result = level.labels;
    if let Some(mask) = image.mask() {
        update(&mut result.data, mask, |label, valid| if valid { label } else { masked });
    }
    result
}
