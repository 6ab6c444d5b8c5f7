//! A template that moves through the frames of a clip.
//!
//! A track has a velocity, from which each step may stray by a cell. For one velocity, dynamic
//! programming from both ends gives the best track through every place in the middle frame, in time
//! that is linear in the frames.

use ddcore_host::checkpoint;
use ddcore_image::Plane;
use rayon::prelude::*;

use crate::moves::turned;
use crate::search::{Level, on_image, window};
use crate::{
    BasisError, Composite, Filtered, Grey, Moves, Place, Pose, Search, Template, filter_clip,
};

const STRAY: Moves = Moves { reach: (1, 1), stiffness: 0.0 };

/// A template, and how fast it may move.
#[derive(Debug, Clone, Copy)]
pub struct Moving<'a> {
    /// Learned from the maps of [`filter_clip`].
    pub template: &'a Template,
    /// The most rows and columns from one frame to the next.
    pub speed: (usize, usize),
}

impl Moving<'_> {
    /// Finds the object in frames of one size, best first. A track scores its mean SUM2.
    /// `still` is as for [`filter_clip`].
    ///
    /// # Panics
    /// As [`filter_clip`] does.
    pub fn detect(
        &self,
        frames: &[&Grey],
        still: f32,
        search: &Search,
    ) -> Result<Vec<Composite>, BasisError> {
        let filter = |size| filter_clip(frames, size, self.template.shift(), still);
        search.scan(frames[0], filter, |maps, level, pose| {
            self.find(&Vec::from_iter(maps), level, pose)
        })
    }

    /// The place in each frame of the best track that is within `slack` cells of `start` in the
    /// middle one. Half of the window may lie past a border.
    ///
    /// # Panics
    /// If there are no frames, or the window does not fit them.
    pub fn follow(&self, frames: &[&Filtered], start: Place, slack: usize) -> Vec<Place> {
        let (rows, columns) = self.template.shape();
        let overhang = (rows / 2, columns / 2);
        let tracks = Tracks::new(self.template, frames, overhang);
        let (means, velocities) = tracks.best(self.speed);
        let start = (start.0 + overhang.0 as isize, start.1 + overhang.1 as isize);
        let near = Moves { reach: (slack, slack), stiffness: 0.0 };
        let (_, (row, column)) = near.best(&means, start, f32::NEG_INFINITY);
        let velocity = velocities[(column as usize, row as usize)];
        let track = tracks.at(velocity).trace((row, column));
        track.into_iter().map(|place| on_image(place, overhang)).collect()
    }

    fn find(&self, frames: &[&Filtered], level: &Level, pose: Pose) -> Vec<Composite> {
        let template = self.template.posed(pose);
        let overhang = level.overhang(&template);
        let tracks = Tracks::new(&template, frames, overhang);
        let (means, velocities) = tracks.best(turned(self.speed, pose.rotation));
        let velocity = |&(_, (y, x)): &(f32, Place)| velocities[(x as usize, y as usize)];
        let mut peaks = level.peaks(&means, &template);
        peaks.sort_by_key(velocity);

        let in_frame = |(frame, place): (&&Filtered, Place)| {
            let place = on_image(place, overhang);
            let (score, strokes) = (template.score(frame, place), template.trace(frame, place));
            level.report(pose, score, window(&template, place), strokes)
        };
        let trace_all = |alike: &[(f32, Place)]| {
            let steady = tracks.at(velocity(&alike[0]));
            let trace = |&(score, place): &(f32, Place)| {
                checkpoint();
                let pieces: Vec<_> = frames.iter().zip(steady.trace(place)).map(in_frame).collect();
                let mut whole = pieces[frames.len() / 2].clone();
                whole.score = score;
                Composite { whole, pieces }
            };
            alike.iter().map(trace).collect::<Vec<_>>()
        };
        peaks.par_chunk_by(|a, b| velocity(a) == velocity(b)).flat_map_iter(trace_all).collect()
    }
}

/// The SUM2 of each frame.
struct Tracks {
    sum2: Vec<Plane>,
    /// The score of a frame that the object has left: that of a window in which nothing moves.
    absent: f32,
}

/// The tracks of one velocity.
struct Steady<'a> {
    tracks: &'a Tracks,
    /// Backwards and forwards in time: the step, and for each frame from the farthest, the best sum
    /// over it and those beyond it.
    sides: [(Place, Vec<Plane>); 2],
}

impl Tracks {
    fn new(template: &Template, frames: &[&Filtered], overhang: (usize, usize)) -> Self {
        let sum2 = frames.par_iter().map(|frame| template.sum2(frame, overhang)).collect();
        Self { sum2, absent: template.uniform_score(0.0) }
    }

    /// Adds the best continuation one step on, if there is a frame there.
    fn extend(&self, totals: &mut Plane, step: Place, beyond: &[Plane]) {
        checkpoint();
        if let Some(next) = beyond.last() {
            STRAY.add_best(totals, next, step, self.absent * beyond.len() as f32);
        }
    }

    fn at(&self, (down, right): Place) -> Steady<'_> {
        let side = |step: Place, frames: &mut dyn Iterator<Item = &Plane>| {
            let mut sums = Vec::new();
            for frame in frames {
                let mut totals = frame.clone();
                self.extend(&mut totals, step, &sums);
                sums.push(totals);
            }
            (step, sums)
        };
        let (before, rest) = self.sum2.split_at(self.sum2.len() / 2);
        let backwards = side((-down, -right), &mut before.iter());
        Steady {
            tracks: self,
            sides: [backwards, side((down, right), &mut rest[1..].iter().rev())],
        }
    }

    /// For each place in the middle frame, the best track's mean score and its velocity.
    fn best(&self, speed: (usize, usize)) -> (Plane, Plane<Place>) {
        // With straying, every other velocity covers any steady motion, whole cells or not.
        let along = |most: usize| (-(most as isize / 2)..=most as isize / 2).map(|half| 2 * half);
        let mut velocities: Vec<_> = along(speed.0)
            .flat_map(|down| along(speed.1).map(move |right| (down, right)))
            .collect();
        velocities.sort_by_key(|(down, right)| down * down + right * right);
        let middle = &self.sum2[self.sum2.len() / 2];
        let each = velocities.par_iter().enumerate().map(|(index, &velocity)| {
            let mut totals = middle.clone();
            for (step, sums) in &self.at(velocity).sides {
                self.extend(&mut totals, *step, sums);
            }
            (totals, vec![index as u32; middle.data.len()])
        });
        let better = |(mut best, mut chosen): (Plane, Vec<u32>),
                      (totals, others): (Plane, Vec<u32>)| {
            let rivals = totals.data.iter().zip(&others);
            for ((best, chosen), (&total, &other)) in
                best.data.iter_mut().zip(&mut chosen).zip(rivals)
            {
                (*best, *chosen) = if total > *best { (total, other) } else { (*best, *chosen) };
            }
            (best, chosen)
        };
        let (totals, chosen) = each.reduce_with(better).expect("rest is among the velocities");
        let chosen = chosen.iter().map(|&index| velocities[index as usize]).collect();
        let means = totals.map(|total| total / self.sum2.len() as f32);
        (means, Plane::new(totals.width, totals.height, chosen))
    }
}

impl Steady<'_> {
    /// The place in each frame of the best track through one in the middle frame.
    fn trace(&self, middle: Place) -> Vec<Place> {
        let [mut before, after] = self.sides.each_ref().map(|(step, sums)| {
            let mut place = middle;
            let onward = |(index, sums): (usize, &Plane)| {
                let outside = self.tracks.absent * (index + 1) as f32;
                place = STRAY.best(sums, (place.0 + step.0, place.1 + step.1), outside).1;
                place
            };
            sums.iter().enumerate().rev().map(onward).collect::<Vec<_>>()
        });
        before.reverse();
        [before, vec![middle], after].concat()
    }
}
