//! A template: learning one, and its scores on filtered images.

use ddcore::basis::{self, Element, Moves, Place, Pose, Scoring, Stroke};
use numpy::{PyArray1, PyArray2, PyArray3, PyArrayMethods, PyReadonlyArray2};
use pyo3::prelude::*;

use super::{Cells, Filtered, Floats, Size, Threads, maps, sides};
use crate::arrays::{ALONE, copied, rows_array};
use crate::value_error;
use crate::workers::Workers;

/// Whether mirrored, the aspect and the rotation.
pub type PoseParts = (bool, f32, f32);
/// The size, the shift, whether it scores by correlation, each element's row, column and
/// orientation, and its weight and log Z.
type Parts<Places, Weights> = ((usize, usize), usize, bool, Places, Weights);
type TemplateParts<'py> = Parts<Bound<'py, PyArray2<i64>>, Floats<'py>>;
/// By image and template: the best score, and its row and column.
type Matches<'py> = (Floats<'py>, Bound<'py, PyArray3<isize>>);

#[pyclass(frozen, module = "ddcore._core")]
pub struct Template(pub basis::Template);

pub fn cores(templates: &[Py<Template>]) -> Vec<&basis::Template> {
    templates.iter().map(|template| &template.get().0).collect()
}

fn scoring(correlation: bool) -> Scoring {
    if correlation { Scoring::Correlation } else { Scoring::Likelihood }
}

pub fn pose((mirrored, aspect, rotation): PoseParts) -> Pose {
    Pose { mirrored, aspect, rotation }
}

fn parts<'py>(py: Python<'py>, template: &basis::Template) -> PyResult<TemplateParts<'py>> {
    let elements = template.elements().iter();
    let places = elements.clone().flat_map(|e| [e.row, e.column, e.orientation].map(|n| n as i64));
    let places = rows_array(py, places.collect(), 3)?;
    let weights = rows_array(py, elements.flat_map(|e| [e.weight, e.log_z]).collect(), 2)?;
    let correlation = template.scoring() == Scoring::Correlation;
    Ok((template.size(), template.shift(), correlation, places, weights))
}

pub fn stroke_array<'py>(py: Python<'py>, strokes: &[Stroke]) -> PyResult<Floats<'py>> {
    let values = strokes.iter().flat_map(|s| [s.row, s.column, s.orientation, s.response]);
    rows_array(py, values.collect(), 4)
}

#[pymethods]
impl Template {
    #[new]
    fn new(parts: Parts<PyReadonlyArray2<i64>, PyReadonlyArray2<f32>>) -> PyResult<Self> {
        let (size, shift, correlation, places, weights) = parts;
        let (places, weights) = (copied(&places)?, copied(&weights)?);
        let element = |(place, &[weight, log_z]): (&[i64; 3], &[f32; 2])| {
            let [row, column, orientation] = place.map(|index| index as usize);
            Element { row, column, orientation, weight, log_z }
        };
        let elements = places.as_chunks().0.iter().zip(weights.as_chunks().0).map(element);
        let template = basis::Template::new(size, shift, scoring(correlation), elements.collect());
        template.map(Self).map_err(value_error)
    }

    fn posed<'py>(&self, py: Python<'py>, pose: PoseParts) -> PyResult<TemplateParts<'py>> {
        parts(py, &self.0.posed(self::pose(pose)))
    }

    fn expected_score(&self, mean: f32, count: f32) -> f32 {
        self.0.expected_score(mean, count)
    }

    fn score(&self, image: &Filtered, place: Place) -> PyResult<f32> {
        self.0.check(&image.0).map_err(value_error)?;
        Ok(self.0.score(&image.0, place))
    }

    fn trace<'py>(&self, py: Python<'py>, image: &Filtered, place: Place) -> PyResult<Floats<'py>> {
        self.0.check(&image.0).map_err(value_error)?;
        stroke_array(py, &self.0.trace(&image.0, place))
    }

    fn sum2<'py>(
        &self,
        py: Python<'py>,
        image: &Filtered,
        overhang: Cells,
        workers: Threads,
    ) -> PyResult<Floats<'py>> {
        self.0.check(&image.0).map_err(value_error)?;
        let scores = Workers(workers).run(py, None, |_| Ok(self.0.sum2(&image.0, overhang)))?;
        PyArray1::from_vec(py, scores.data).reshape([scores.height, scores.width])
    }
}

#[pyfunction]
pub fn shared_sketch(
    py: Python,
    examples: Vec<Py<Filtered>>,
    weights: Vec<f32>,
    count: usize,
    correlation: bool,
) -> PyResult<TemplateParts> {
    let learn = || basis::shared_sketch(&maps(&examples), &weights, count, scoring(correlation));
    parts(py, &ALONE.run(py, None, |_| Ok(learn()?))?)
}

#[pyfunction]
pub fn score_templates(
    py: Python,
    templates: Vec<Py<Template>>,
    windows: Vec<Py<Filtered>>,
    workers: Threads,
) -> PyResult<Floats> {
    let scores = Workers(workers).run(py, None, |_| {
        let score = |template: &basis::Template, window: &_| template.score(window, (0, 0));
        Ok(basis::for_each_pair(&cores(&templates), &maps(&windows), score)?)
    })?;
    PyArray1::from_vec(py, scores).reshape([windows.len(), templates.len()])
}

fn matches<'py>(
    py: Python<'py>,
    templates: &[Py<Template>],
    images: &[Py<Filtered>],
    workers: Threads,
    best: impl Fn(&basis::Template, &basis::Filtered) -> (f32, Place) + Sync,
) -> PyResult<Matches<'py>> {
    let all = || basis::for_each_pair(&cores(templates), &maps(images), &best);
    let found = Workers(workers).run(py, None, |_| Ok(all()?))?;
    let scores = found.iter().map(|&(score, _)| score).collect();
    let places = found.iter().flat_map(|&(_, (row, column))| [row, column]).collect();
    Ok((
        PyArray1::from_vec(py, scores).reshape([images.len(), templates.len()])?,
        PyArray1::from_vec(py, places).reshape([images.len(), templates.len(), 2])?,
    ))
}

#[pyfunction]
pub fn match_templates(
    py: Python,
    templates: Vec<Py<Template>>,
    images: Vec<Py<Filtered>>,
    overhang: Cells,
    workers: Threads,
) -> PyResult<Matches> {
    matches(py, &templates, &images, workers, |template, image| {
        template.max2(image, overhang).unwrap_or((f32::NEG_INFINITY, (0, 0)))
    })
}

#[pyfunction]
pub fn align_parts(
    py: Python,
    parts: Vec<Py<Template>>,
    examples: Vec<Py<Filtered>>,
    reach: Cells,
    stiffness: f32,
    workers: Threads,
) -> PyResult<Matches> {
    let moves = Moves { reach, stiffness };
    matches(py, &parts, &examples, workers, |part, image| basis::align_part(part, image, moves))
}

#[pyfunction]
pub fn draw_strokes<'py>(
    py: Python<'py>,
    size: Size,
    strokes: PyReadonlyArray2<f32>,
    scale: f32,
    full: f32,
) -> PyResult<Bound<'py, PyArray2<u8>>> {
    let stroke = |&[row, column, orientation, response]: &[f32; 4]| Stroke {
        row,
        column,
        orientation,
        response,
    };
    let strokes = Vec::from_iter(copied(&strokes)?.as_chunks().0.iter().map(stroke));
    let draw = || basis::draw_strokes(sides(size), &strokes, scale, full);
    rows_array(py, ALONE.run(py, None, |_| Ok(draw()))?.data, size.1.get())
}
