//! Visual words, and the weights of the classifier on them.

use ddcore::basis;
use numpy::{PyReadonlyArray2, PyUntypedArrayMethods};
use pyo3::prelude::*;
use rayon::prelude::*;

use super::{Cells, Filtered, Floats, Grey, Template, Threads, cores, greys, maps};
use crate::arrays::{ALONE, copied, rows_array};
use crate::value_error;
use crate::workers::Workers;

#[pyclass(frozen, module = "ddcore._core")]
pub struct Layer(basis::Layer);

#[pymethods]
impl Layer {
    #[new]
    fn new(words: Vec<Py<Template>>, tiles: Cells, span: usize) -> PyResult<Self> {
        basis::Layer::new(&cores(&words), tiles, span).map(Self).map_err(value_error)
    }

    #[staticmethod]
    fn filter(py: Python, image: &Grey, tiles: Cells, shift: usize) -> PyResult<Filtered> {
        ALONE.run(py, None, |_| Ok(Filtered(basis::Layer::filter(&image.0, tiles, shift))))
    }

    fn scores<'py>(
        &self,
        py: Python<'py>,
        images: Vec<Py<Filtered>>,
        workers: Threads,
    ) -> PyResult<Floats<'py>> {
        rows(py, maps(&images), self.0.width(), workers, |image| self.0.scores(image))
    }
}

/// A row of this width for each image.
fn rows<'py, Image: Send>(
    py: Python<'py>,
    images: Vec<Image>,
    width: usize,
    workers: Threads,
    row: impl Fn(Image) -> Vec<f32> + Sync,
) -> PyResult<Floats<'py>> {
    let all = || images.into_par_iter().map(&row).collect::<Vec<_>>().concat();
    rows_array(py, Workers(workers).run(py, None, |_| Ok(all()))?, width)
}

fn layers_of(layers: &[Py<Layer>]) -> Vec<&basis::Layer> {
    layers.iter().map(|layer| &layer.get().0).collect()
}

#[pyfunction]
pub fn describe_crops(
    py: Python,
    layers: Vec<Py<Layer>>,
    images: Vec<Py<Grey>>,
    workers: Threads,
) -> PyResult<Floats> {
    let layers = layers_of(&layers);
    let width = layers.iter().map(|layer| layer.width()).sum();
    rows(py, greys(&images), width, workers, |image| basis::describe(&layers, image))
}

#[pyfunction]
pub fn count_votes<'py>(
    py: Python<'py>,
    layers: Vec<Py<Layer>>,
    votes: PyReadonlyArray2<f32>,
    images: Vec<Py<Grey>>,
    workers: Threads,
) -> PyResult<Floats<'py>> {
    let (layers, classes, votes) = (layers_of(&layers), votes.shape()[0], copied(&votes)?);
    rows(py, greys(&images), classes, workers, |image| basis::vote(&layers, &votes, image))
}

/// A row of weights for each row of `signed_costs`.
#[pyfunction]
pub fn widest_margins<'py>(
    py: Python<'py>,
    codes: PyReadonlyArray2<u8>,
    units: Vec<f32>,
    signed_costs: Vec<Vec<f32>>,
    ridge: f32,
    workers: Threads,
) -> PyResult<Floats<'py>> {
    let (width, codes) = (codes.shape()[1], copied(&codes)?);
    let solve = |costs: &Vec<f32>| basis::widest_margin(&codes, &units, costs, ridge);
    let all = |_: ddcore::Monitor| Ok(signed_costs.par_iter().flat_map_iter(solve).collect());
    rows_array(py, Workers(workers).run(py, None, all)?, width.max(1))
}
