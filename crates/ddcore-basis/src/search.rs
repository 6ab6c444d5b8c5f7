//! The search over place, scale and pose that every kind of template shares.

use ddcore_host::{checkpoint, checkpoint_at};
use ddcore_image::Plane;
use rayon::prelude::*;

use crate::suppress::{Extent, suppress};
use crate::{BasisError, CELL, Grey, Place, Pose, Stroke, Template};

/// The most pixels that a scale below 1 may enlarge an image to.
const MOST_ENLARGED: usize = 1 << 27;

/// What to look for, and what to report.
#[derive(Debug, Clone, PartialEq)]
pub struct Search {
    /// The object's size over the template's.
    pub scales: Vec<f32>,
    /// The poses that are tried at each scale.
    pub poses: Vec<Pose>,
    /// Only higher scores are reported.
    pub threshold: f32,
    /// The most detections.
    pub limit: usize,
    /// The share of the smaller of two detections that the other may cover.
    pub overlap: f32,
    /// The share of the window's height or width that may lie past a border.
    pub overhang: f32,
}

impl Default for Search {
    fn default() -> Self {
        let poses = vec![Pose::default()];
        Self { scales: vec![1.0], poses, threshold: 0.0, limit: 100, overlap: 0.3, overhang: 0.25 }
    }
}

/// A template found in an image. Lengths are in that image's pixels.
#[derive(Debug, Clone, PartialEq)]
pub struct Detection {
    /// Its index among the templates.
    pub template: usize,
    /// Its SUM2.
    pub score: f32,
    /// The row and column of the window's centre. The first pixel's centre is at 0.
    pub centre: (f32, f32),
    /// The height and width of the upright box around the window, which may reach past the borders.
    pub size: (f32, f32),
    /// The object's size over the template's.
    pub scale: f32,
    /// How it is mirrored, stretched and turned.
    pub pose: Pose,
    /// Where each element moved to.
    pub strokes: Vec<Stroke>,
}

/// An object that is placed piece by piece: in parts, or in frames.
#[derive(Debug, Clone, PartialEq)]
pub struct Composite {
    /// All parts together, or the object in the middle frame with the score of its whole track.
    pub whole: Detection,
    /// Each part or frame, with its own score.
    pub pieces: Vec<Detection>,
}

impl AsRef<Detection> for Detection {
    fn as_ref(&self) -> &Detection {
        self
    }
}

impl AsRef<Detection> for Composite {
    fn as_ref(&self) -> &Detection {
        &self.whole
    }
}

impl Search {
    /// Up to `limit` of the detections, best first, none overlapping a better one by over `overlap`.
    pub fn best_apart<T: AsRef<Detection>>(&self, found: Vec<T>) -> Vec<T> {
        self.suppress(found, |each| {
            let &Detection { score, centre, size, .. } = each.as_ref();
            (score, Extent { centre, size })
        })
    }

    pub(crate) fn suppress<T>(&self, items: Vec<T>, judge: impl Fn(&T) -> (f32, Extent)) -> Vec<T> {
        suppress(items, judge, self.overlap, self.limit)
    }

    /// What `find` sees at any scale and pose, with overlaps suppressed. `filter` makes the maps at a size.
    pub(crate) fn scan<Maps: Sync>(
        &self,
        image: &Grey,
        filter: impl Fn((usize, usize)) -> Maps,
        find: impl Fn(&Maps, &Level, Pose) -> Vec<Composite> + Sync,
    ) -> Result<Vec<Composite>, BasisError> {
        let mut found = Vec::new();
        for level in self.levels(image)? {
            let maps = filter(level.size);
            // A few poses at a time, so that memory does not grow with their number.
            for poses in self.poses.chunks(8) {
                checkpoint();
                found.par_extend(poses.par_iter().flat_map_iter(|&pose| find(&maps, &level, pose)));
                found = self.best_apart(found);
            }
        }
        Ok(found)
    }

    /// The image at each scale, if the search is sound.
    pub(crate) fn levels(&self, image: &Grey) -> Result<Vec<Level<'_>>, BasisError> {
        let within = |argument, value: f32, least: f32, most: f32| {
            let error = BasisError::Range { argument, value, least, most };
            if (least..=most).contains(&value) { Ok(()) } else { Err(error) }
        };
        within("threshold", self.threshold, f32::NEG_INFINITY, f32::INFINITY)?;
        within("overlap", self.overlap, 0.0, 1.0)?;
        within("overhang", self.overhang, 0.0, 0.5)?;
        for pose in &self.poses {
            within("aspects", pose.aspect, 0.25, 4.0)?;
            within("rotations", pose.rotation, -360.0, 360.0)?;
        }
        let level = |&scale: &f32| {
            within("scales", scale, 0.1, 1000.0)?;
            let side = |pixels: usize| ((pixels as f64 / f64::from(scale)).round() as usize).max(1);
            let (height, width) = image.size();
            let size = (side(height), side(width));
            if scale < 1.0 && size.0 * size.1 > MOST_ENLARGED {
                return Err(BasisError::TooLarge { scale, limit: MOST_ENLARGED });
            }
            let zoom = (height as f32 / size.0 as f32, width as f32 / size.1 as f32);
            Ok(Level { search: self, scale, size, zoom })
        };
        self.scales.iter().map(level).collect()
    }
}

/// One scale of a search.
pub(crate) struct Level<'a> {
    /// The image's height and width at it.
    pub size: (usize, usize),
    search: &'a Search,
    scale: f32,
    zoom: (f32, f32),
}

impl Level<'_> {
    /// The rows and columns by which a window may lie past the borders.
    pub fn overhang(&self, template: &Template) -> (usize, usize) {
        let over = |cells: usize| (self.search.overhang * cells as f32) as usize;
        (over(template.shape().0), over(template.shape().1))
    }

    /// The local maxima of a plane of scores whose windows do not overlap, by place on that plane.
    pub fn peaks(&self, scores: &Plane, template: &Template) -> Vec<(f32, Place)> {
        let mut peaks = Vec::new();
        for (y, row) in scores.rows().enumerate() {
            checkpoint_at(y);
            for (x, &score) in row.iter().enumerate() {
                if score > self.search.threshold && is_peak(scores, x, y) {
                    peaks.push((score, (y as isize, x as isize)));
                }
            }
        }
        self.search.suppress(peaks, |&(score, place)| (score, window(template, place)))
    }

    /// A box and strokes on the maps, in the image's own pixels.
    pub fn report(
        &self,
        pose: Pose,
        score: f32,
        extent: Extent,
        mut strokes: Vec<Stroke>,
    ) -> Detection {
        let Self { scale, zoom, .. } = *self;
        let to_image = |(row, column): (f32, f32)| (row * zoom.0 - 0.5, column * zoom.1 - 0.5);
        let middle = |cell: f32| (cell + 0.5) * CELL as f32;
        for stroke in &mut strokes {
            (stroke.row, stroke.column) = to_image((middle(stroke.row), middle(stroke.column)));
        }
        let size = (extent.size.0 * scale, extent.size.1 * scale);
        let centre = to_image(extent.centre);
        Detection { template: 0, score, centre, size, scale, pose, strokes }
    }
}

/// A template's window at a place, in pixels from the corner of the first.
pub(crate) fn window(template: &Template, place: Place) -> Extent {
    let (height, width) = (template.size().0 as f32, template.size().1 as f32);
    let middle = |cell: isize, side: f32| (CELL as isize * cell) as f32 + side / 2.0;
    Extent { centre: (middle(place.0, height), middle(place.1, width)), size: (height, width) }
}

/// A place on a plane of scores that starts at minus `overhang`, as a place on the image.
pub(crate) fn on_image(place: Place, overhang: (usize, usize)) -> Place {
    (place.0 - overhang.0 as isize, place.1 - overhang.1 as isize)
}

/// Whether no neighbour is higher. Of equal neighbours, only the first counts.
#[inline]
fn is_peak(scores: &Plane, x: usize, y: usize) -> bool {
    let (row, own) = (scores.row(y), scores[(x, y)]);
    let around = |y| scores.row(y)[x.saturating_sub(1)..scores.width.min(x + 2)].iter();
    row.get(x + 1).is_none_or(|&next| next <= own)
        && (x == 0 || row[x - 1] < own)
        && (y == 0 || around(y - 1).all(|&above| above < own))
        && (y + 1 == scores.height || around(y + 1).all(|&below| below <= own))
}
