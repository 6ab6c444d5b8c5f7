//! Carries working-size labels to the image's full size.

use crate::{Image, MASKED, Plane, Working, connected_labels};

/// Gives each valid pixel the label of the working pixel that it lies in.
pub fn upscale(labels: &Plane<u32>, _working: &Working, image: &Image) -> Plane<u32> {
    let (width, height) = (image.width(), image.height());
    let mut result = Plane::from_fn(width, height, |x, y| {
        let cell =
            ((2 * x + 1) * labels.width / (2 * width), (2 * y + 1) * labels.height / (2 * height));
        if image.counts(y * width + x) { labels[cell] } else { MASKED }
    });
    connected_labels(&mut result);
    result
}
