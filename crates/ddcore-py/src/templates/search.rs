//! Searching an image for plain templates, one of parts, or a moving one.

use ddcore::basis::{self, Composite, Moves, Moving, Place, Search};
use pyo3::prelude::*;

use super::{
    Cells, Filtered, Floats, Grey, PoseParts, Template, Threads, cores, greys, maps, pose,
    stroke_array,
};
use crate::warm_up::from_dict;
use crate::workers::Workers;

/// The template's index, the score, the centre, the size, the scale, the pose and the strokes.
type Found<'py> = (usize, f32, (f32, f32), (f32, f32), f32, PoseParts, Floats<'py>);
/// Each whole, and its pieces.
type Composites<'py> = Vec<(Found<'py>, Vec<Found<'py>>)>;

pub struct SearchOptions {
    scales: Vec<f32>,
    poses: Vec<PoseParts>,
    threshold: f32,
    limit: usize,
    overlap: f32,
    overhang: f32,
}

from_dict!(SearchOptions: scales, poses, threshold, limit, overlap, overhang);

impl From<SearchOptions> for Search {
    fn from(options: SearchOptions) -> Self {
        let SearchOptions { scales, poses, threshold, limit, overlap, overhang } = options;
        let poses = poses.into_iter().map(pose).collect();
        Self { scales, poses, threshold, limit, overlap, overhang }
    }
}

fn found(py: Python, found: basis::Detection) -> PyResult<Found> {
    let pose = (found.pose.mirrored, found.pose.aspect, found.pose.rotation);
    let strokes = stroke_array(py, &found.strokes)?;
    Ok((found.template, found.score, found.centre, found.size, found.scale, pose, strokes))
}

fn composites(py: Python, all: Vec<Composite>) -> PyResult<Composites> {
    let convert = |Composite { whole, pieces }| {
        let pieces: PyResult<_> = Vec::into_iter(pieces).map(|piece| found(py, piece)).collect();
        Ok((found(py, whole)?, pieces?))
    };
    all.into_iter().map(convert).collect()
}

/// Each group of templates has its own scales. Templates are numbered through all groups.
#[pyfunction]
pub fn detect_templates<'py>(
    py: Python<'py>,
    groups: Vec<(Vec<Py<Template>>, SearchOptions)>,
    image: &Grey,
    workers: Threads,
) -> PyResult<Vec<Found<'py>>> {
    let all = Workers(workers).run(py, None, |_| {
        let (mut all, mut first) = (Vec::new(), 0);
        for (templates, search) in groups {
            let search = Search::from(search);
            let found = basis::detect(&cores(&templates), &image.0, &search)?.into_iter();
            all.extend(found.map(|own| basis::Detection { template: first + own.template, ..own }));
            all = search.best_apart(all);
            first += templates.len();
        }
        Ok(all)
    })?;
    all.into_iter().map(|detection| found(py, detection)).collect()
}

#[pyfunction]
pub fn detect_parts<'py>(
    py: Python<'py>,
    parts: Vec<Py<Template>>,
    reach: Cells,
    stiffness: f32,
    image: &Grey,
    search: SearchOptions,
    workers: Threads,
) -> PyResult<Composites<'py>> {
    let (parts, moves) = (cores(&parts).into_iter().cloned().collect(), Moves { reach, stiffness });
    let detect = || basis::Parts::new(parts, moves)?.detect(&image.0, &search.into());
    composites(py, Workers(workers).run(py, None, |_| Ok(detect()?))?)
}

#[pyfunction]
pub fn follow_template(
    py: Python,
    template: &Template,
    speed: Cells,
    frames: Vec<Py<Filtered>>,
    start: Place,
    slack: usize,
    workers: Threads,
) -> PyResult<Vec<Place>> {
    let moving = Moving { template: &template.0, speed };
    Workers(workers).run(py, None, |_| Ok(moving.follow(&maps(&frames), start, slack)))
}

#[pyfunction]
pub fn detect_moving<'py>(
    py: Python<'py>,
    template: &Template,
    speed: Cells,
    frames: Vec<Py<Grey>>,
    still: f32,
    search: SearchOptions,
    workers: Threads,
) -> PyResult<Composites<'py>> {
    let detect =
        || Moving { template: &template.0, speed }.detect(&greys(&frames), still, &search.into());
    composites(py, Workers(workers).run(py, None, |_| Ok(detect()?))?)
}
