//! A canvas for strokes, as a Python object.

use std::sync::Arc;

use ddcore::interactive::{Prompt, TRAITS, Weights};
use numpy::ndarray::Dimension;
use numpy::{
    Element, PyArray1, PyArray2, PyArray3, PyArrayMethods, PyReadonlyArray, PyReadonlyArray2,
    PyUntypedArrayMethods,
};
use pyo3::prelude::*;
use pyo3::types::PyDict;

use crate::atoms::atoms_dict;
use crate::options::ModelOptions;
use crate::posterior::Input;
use crate::value_error;
use crate::workers::Workers;

#[derive(FromPyObject)]
enum Markers<'py> {
    U8(PyReadonlyArray2<'py, u8>),
    I32(PyReadonlyArray2<'py, i32>),
    I64(PyReadonlyArray2<'py, i64>),
}

/// Strokes are sparse, so finding them under the GIL is quicker than copying the array would be.
fn prompt(markers: Option<Markers>, bounds: Option<[u32; 4]>) -> PyResult<Prompt> {
    fn read<T, D: Dimension>(markers: PyReadonlyArray<T, D>) -> PyResult<Prompt>
    where
        T: Element + Copy + PartialEq + Default + Into<i64>,
    {
        Prompt::from_markers(markers.as_slice()?, markers.shape()[1]).map_err(value_error)
    }
    let marks = match markers {
        None => Prompt::default(),
        Some(Markers::U8(markers)) => read(markers)?,
        Some(Markers::I32(markers)) => read(markers)?,
        Some(Markers::I64(markers)) => read(markers)?,
    };
    Ok(Prompt { bounds, ..marks })
}

/// The alternatives, their energies and their traits.
type Answers<'py> = (Bound<'py, PyArray3<i32>>, Vec<f64>, Bound<'py, PyArray2<f64>>);

#[pyclass(module = "ddcore._core")]
pub struct Canvas {
    inner: ddcore::interactive::Canvas,
    input: Input,
    workers: Workers,
}

#[pymethods]
impl Canvas {
    #[new]
    fn new(py: Python, input: Input, options: ModelOptions) -> PyResult<Self> {
        let workers = options.workers();
        let inner = workers.run(py, None, |_| {
            ddcore::interactive::Canvas::new(&input.view()?, &options.parse()?)
        })?;
        Ok(Self { inner, input, workers })
    }

    fn solve<'py>(
        &self,
        py: Python<'py>,
        markers: Option<Markers>,
        bounds: Option<[u32; 4]>,
        k: usize,
    ) -> PyResult<Answers<'py>> {
        let prompt = prompt(markers, bounds)?;
        let (labels, shape, energies, traits) = self.workers.run(py, None, |_| {
            let answers = self.inner.solve(&self.input.view()?, &prompt, k)?;
            let shape = [answers.len(), answers[0].labels.height, answers[0].labels.width];
            let energies = Vec::from_iter(answers.iter().map(|answer| answer.energy));
            let traits = Vec::from_iter(answers.iter().flat_map(|answer| answer.traits));
            let mut planes = answers.into_iter().map(|answer| answer.labels.data);
            let mut labels = planes.next().unwrap_or_default();
            labels.reserve_exact(planes.len() * labels.len());
            for plane in planes {
                ddcore_host::checkpoint();
                labels.extend(plane);
            }
            Ok((labels, shape, energies, traits))
        })?;
        let labels = PyArray1::from_vec(py, bytemuck::cast_vec(labels)).reshape(shape)?;
        Ok((labels, energies, PyArray1::from_vec(py, traits).reshape([shape[0], TRAITS.len()])?))
    }

    // The rest serves the recipe that fits the weights.

    fn atoms<'py>(&self, py: Python<'py>) -> PyResult<Bound<'py, PyDict>> {
        atoms_dict(py, self.inner.atoms())
    }

    fn set_weights(&mut self, py: Python, json: &str) -> PyResult<()> {
        let weights: Weights = serde_json::from_str(json).map_err(value_error)?;
        self.workers.run(py, None, |_| {
            self.inner.set_weights(Arc::new(weights));
            Ok(())
        })
    }

    /// Labels x atoms x inputs.
    fn inputs<'py>(
        &self,
        py: Python<'py>,
        markers: Option<Markers>,
        bounds: Option<[u32; 4]>,
    ) -> PyResult<Bound<'py, PyArray3<f32>>> {
        let (prompt, atoms) = (prompt(markers, bounds)?, self.inner.atoms().count());
        let rows =
            self.workers.run(py, None, |_| self.inner.inputs(&self.input.view()?, &prompt))?;
        PyArray1::from_vec(py, rows.concat()).reshape([rows.len(), atoms, rows[0].len() / atoms])
    }
}
