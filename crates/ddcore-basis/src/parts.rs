//! Templates of parts that shift on their own. SUM3 adds up each part's best SUM2 within reach.

use ddcore_host::checkpoint;
use ddcore_image::Plane;
use ddcore_image::gabor::SIDE;

use crate::moves::turned;
use crate::search::{Level, on_image, window};
use crate::suppress::Extent;
use crate::{BasisError, CELL, Composite, Filtered, Grey, Moves, Place, Pose, Search, Template};

/// Templates in one window, each of which moves as a whole.
#[derive(Debug, Clone, PartialEq)]
pub struct Parts {
    parts: Vec<Template>,
    moves: Moves,
}

/// Where a part moves to when the window stays at the origin, and its score there less the cost.
pub fn align_part(part: &Template, image: &Filtered, moves: Moves) -> (f32, Place) {
    let (rows, columns) = moves.reach;
    let scores = part.sum2(image, moves.reach);
    let (score, place) = moves.best(&scores, (rows as isize, columns as isize), f32::NEG_INFINITY);
    (score, on_image(place, moves.reach))
}

impl Parts {
    /// At least one part. All have the same window and shift.
    pub fn new(parts: Vec<Template>, moves: Moves) -> Result<Self, BasisError> {
        let form = |part: &Template| (part.size(), part.shift());
        let alike = parts.first().is_some_and(|first| parts.iter().all(|p| form(p) == form(first)));
        let sound = alike && moves.stiffness.is_finite() && moves.stiffness >= 0.0;
        if sound { Ok(Self { parts, moves }) } else { Err(BasisError::Template) }
    }

    /// Finds the object, best first. Its box stretches with its parts.
    pub fn detect(&self, image: &Grey, search: &Search) -> Result<Vec<Composite>, BasisError> {
        let filter = |size| image.filter_at(size, self.parts[0].shift());
        search.scan(image, filter, |maps, level, pose| self.find(maps, level, pose))
    }

    fn find(&self, image: &Filtered, level: &Level, pose: Pose) -> Vec<Composite> {
        let parts: Vec<_> = self.parts.iter().map(|part| part.posed(pose)).collect();
        let moves = Moves { reach: turned(self.moves.reach, pose.rotation), ..self.moves };
        let (overhang, reach) = (level.overhang(&parts[0]), moves.reach);
        let wider = (overhang.0 + reach.0, overhang.1 + reach.1);
        let sum2: Vec<_> = parts.iter().map(|part| part.sum2(image, wider)).collect();
        let (width, height) = sum2[0].size();
        if width <= 2 * reach.1 || height <= 2 * reach.0 {
            return Vec::new();
        }
        let rest = (reach.0 as isize, reach.1 as isize);
        let mut sum3 = Plane::filled(width - 2 * reach.1, height - 2 * reach.0, 0.0);
        for scores in &sum2 {
            checkpoint();
            moves.add_best(&mut sum3, scores, rest, f32::NEG_INFINITY);
        }

        let hulls: Vec<_> = parts.iter().map(Hull::of).collect();
        let at_rest = Hull::around(hulls.iter().copied()).extent();
        let own = window(&parts[0], (0, 0));
        let trace = |(score, (row, column)): (f32, Place)| {
            checkpoint();
            let (mut pieces, mut strokes, mut moved) = (Vec::new(), Vec::new(), Vec::new());
            for ((part, scores), hull) in parts.iter().zip(&sum2).zip(&hulls) {
                let (score, place) =
                    moves.best(scores, (row + rest.0, column + rest.1), f32::NEG_INFINITY);
                let place = on_image(place, wider);
                let traced = part.trace(image, place);
                strokes.extend_from_slice(&traced);
                moved.push(hull.at(place));
                pieces.push(level.report(pose, score, hull.at(place).extent(), traced));
            }
            // The window keeps its margins around the elements.
            let now = Hull::around(moved.into_iter()).extent();
            let follow = |of: fn(Extent) -> (f32, f32)| {
                (of(own).0 + of(now).0 - of(at_rest).0, of(own).1 + of(now).1 - of(at_rest).1)
            };
            let extent = Extent { centre: follow(|e| e.centre), size: follow(|e| e.size) };
            Composite { whole: level.report(pose, score, extent, strokes), pieces }
        };
        level.peaks(&sum3, &parts[0]).into_iter().map(trace).collect()
    }
}

/// The first and the last row and column that hold an element.
#[derive(Clone, Copy)]
struct Hull(Place, Place);

impl Hull {
    fn of(part: &Template) -> Self {
        let places = part.elements().iter().map(|e| (e.row as isize, e.column as isize));
        Self::around(places.map(|place| Self(place, place)))
    }

    fn around(hulls: impl Iterator<Item = Self>) -> Self {
        let join = |Self(a, b), Self(c, d)| {
            Self((a.0.min(c.0), a.1.min(c.1)), (b.0.max(d.0), b.1.max(d.1)))
        };
        hulls.reduce(join).expect("there is a part, and it has an element")
    }

    fn at(self, (down, right): Place) -> Self {
        let Self(first, last) = self;
        Self((first.0 + down, first.1 + right), (last.0 + down, last.1 + right))
    }

    /// The pixels that the elements cover.
    fn extent(self) -> Extent {
        let Self(first, last) = self;
        let middle = |first, last| CELL as f32 * (first + last + 1) as f32 / 2.0;
        let side = |first, last| (CELL * (last - first) as usize + SIDE) as f32;
        Extent {
            centre: (middle(first.0, last.0), middle(first.1, last.1)),
            size: (side(first.0, last.0), side(first.1, last.1)),
        }
    }
}
