//! Finding plain templates, any number of which share one filtering at each scale.

use std::borrow::Cow;

use ddcore_host::checkpoint_at;
use rayon::prelude::*;

use crate::search::{Level, on_image, window};
use crate::{BasisError, Detection, Grey, MAX_SHIFT, Place, Pose, Search, Template};

/// Scales are searched side by side while together they have fewer pixels than this.
const SIDE_BY_SIDE: usize = 1 << 22;

/// A template in one pose.
struct Variant {
    index: usize,
    pose: Pose,
    template: Template,
}

/// A local maximum of a variant's SUM2, and where it is.
type Peak<'a> = (&'a Variant, f32, Place);

/// Finds the templates in an image, which is filtered once at each scale. The best come first.
///
/// Overlaps are suppressed within each scale and then across scales, whichever the template.
pub fn detect(
    templates: &[&Template],
    image: &Grey,
    search: &Search,
) -> Result<Vec<Detection>, BasisError> {
    let levels = search.levels(image)?;
    let variants = templates.iter().enumerate().flat_map(|(index, template)| {
        search.poses.iter().map(move |&pose| Variant {
            index,
            pose,
            template: template.posed(pose),
        })
    });
    let variants: Vec<_> = variants.collect();
    let pixels: usize = levels.iter().map(|level| level.size.0 * level.size.1).sum();
    let levels = levels.par_iter().with_min_len(if pixels < SIDE_BY_SIDE { 1 } else { usize::MAX });
    let found = levels.flat_map_iter(|level| at_level(&variants, image, search, level));
    Ok(search.best_apart(found.collect()))
}

fn at_level(variants: &[Variant], image: &Grey, search: &Search, level: &Level) -> Vec<Detection> {
    let Some(first) = variants.first() else { return Vec::new() };
    let filtered = image.filter_at(level.size, first.template.shift());
    let maps: [_; MAX_SHIFT + 1] = std::array::from_fn(|shift| {
        let other =
            shift != filtered.shift() && variants.iter().any(|v| v.template.shift() == shift);
        if other { Cow::Owned(filtered.with_shift(shift)) } else { Cow::Borrowed(&filtered) }
    });
    let peaks = variants.iter().flat_map(|variant| {
        let template = &variant.template;
        let overhang = level.overhang(template);
        let peaks = level.peaks(&template.sum2(&maps[template.shift()], overhang), template);
        peaks.into_iter().map(move |(score, place)| (variant, score, on_image(place, overhang)))
    });
    let judge = |&(variant, score, place): &Peak| (score, window(&variant.template, place));
    let report = |(step, (variant, score, place)): (usize, Peak)| {
        checkpoint_at(step);
        let Variant { index, pose, ref template } = *variant;
        let strokes = template.trace(&maps[template.shift()], place);
        Detection { template: index, ..level.report(pose, score, window(template, place), strokes) }
    };
    search.suppress(peaks.collect(), judge).into_iter().enumerate().map(report).collect()
}
