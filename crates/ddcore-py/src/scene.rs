//! A scene, and a fitted labeller, as Python objects.

use ddcore::scene::{BORDER_DEPTH, Method, Model, Weights};
use numpy::{PyArray1, PyArray2, PyReadonlyArray1, PyReadonlyArray2};
use pyo3::prelude::*;
use pyo3::types::PyDict;

use crate::arrays::{copied, label_array, rows_array};
use crate::options::ModelOptions;
use crate::posterior::Input;
use crate::supervised::{Layers, perceptron, plane};
use crate::value_error;
use crate::workers::Workers;

#[pyclass(module = "ddcore._core", frozen)]
pub struct SceneModel(Model);

#[pymethods]
impl SceneModel {
    #[new]
    fn new(
        regions: Layers,
        borders: Layers,
        stacked: PyReadonlyArray2<f32>,
        abreast: PyReadonlyArray2<f32>,
        weights: [f32; 4],
    ) -> PyResult<Self> {
        let [atoms, region, border, neighbours] = weights;
        Ok(Self(Model {
            regions: perceptron(&regions)?,
            borders: perceptron(&borders)?,
            stacked: copied(&stacked)?,
            abreast: copied(&abreast)?,
            weights: Weights { atoms, region, border, neighbours },
        }))
    }
}

#[pyclass(module = "ddcore._core", frozen)]
pub struct Scene {
    inner: ddcore::scene::Scene,
    input: Input,
    workers: Workers,
}

#[pymethods]
impl Scene {
    #[new]
    fn new(py: Python, input: Input, options: ModelOptions) -> PyResult<Self> {
        let workers = options.workers();
        let inner = workers
            .run(py, None, |_| ddcore::scene::Scene::new(&input.view()?, &options.parse()?))?;
        Ok(Self { inner, input, workers })
    }

    /// The atom of each pixel, from 1, or 0 if it is masked.
    fn atoms<'py>(&self, py: Python<'py>) -> PyResult<Bound<'py, PyArray2<i32>>> {
        let posterior = self.inner.atoms().posterior();
        label_array(py, self.workers.run(py, None, |_| Ok(posterior.atoms(&self.input.view()?)))?)
    }

    fn examples<'py>(
        &self,
        py: Python<'py>,
        truth: PyReadonlyArray2<i32>,
        count: usize,
        seed: u64,
    ) -> PyResult<Bound<'py, PyDict>> {
        let truth = plane(&truth)?;
        let found = self.workers.run(py, None, |_| Ok(self.inner.examples(&truth, count, seed)))?;
        let columns = PyDict::new(py);
        columns.set_item("regions", rows_array(py, found.regions, self.inner.depth())?)?;
        columns.set_item("classes", PyArray1::from_vec(py, found.classes))?;
        columns.set_item("borders", rows_array(py, found.borders, BORDER_DEPTH)?)?;
        columns.set_item("sides", rows_array(py, found.sides.into_flattened(), 2)?)?;
        columns.set_item("lengths", rows_array(py, found.lengths.into_flattened(), 2)?)?;
        Ok(columns)
    }

    /// For each labeling: its classes and probabilities by atom, its energy and its traits.
    fn label<'py>(
        &self,
        py: Python<'py>,
        model: &SceneModel,
        method: &str,
        k: usize,
    ) -> PyResult<Vec<Bound<'py, PyDict>>> {
        let method = match method {
            "selection" => Method::Selection,
            "greedy" => Method::Greedy,
            "segmentation" => Method::Segmentation,
            "intersection" => Method::Intersection,
            _ => return Err(value_error(format!("there is no method {method:?}"))),
        };
        let found = self.workers.run(py, None, |_| self.inner.label(&model.0, method, k))?;
        let describe = |found: ddcore::scene::Labeling| {
            let (columns, probabilities) = (PyDict::new(py), found.probabilities);
            columns.set_item("classes", PyArray1::from_vec(py, found.classes))?;
            columns.set_item(
                "probabilities",
                rows_array(py, probabilities.data, probabilities.depth)?,
            )?;
            columns.set_item("energy", found.energy)?;
            columns.set_item("traits", found.traits)?;
            Ok(columns)
        };
        found.into_iter().map(describe).collect()
    }

    /// The class of each pixel, or `masked`, given that of each atom.
    fn paint<'py>(
        &self,
        py: Python<'py>,
        classes: PyReadonlyArray1<i32>,
        masked: i32,
    ) -> PyResult<Bound<'py, PyArray2<i32>>> {
        let classes = bytemuck::cast_vec(copied(&classes)?);
        let paint = || Ok(self.inner.paint(&self.input.view()?, &classes, masked as u32));
        label_array(py, self.workers.run(py, None, |_| paint())?)
    }

    // The rest serves the benchmarks.

    fn label_atoms<'py>(
        &self,
        py: Python<'py>,
        model: &SceneModel,
    ) -> PyResult<Bound<'py, PyArray1<u32>>> {
        Ok(PyArray1::from_vec(
            py,
            self.workers.run(py, None, |_| self.inner.label_atoms(&model.0))?,
        ))
    }

    fn dictionaries<'py>(
        &self,
        py: Python<'py>,
        model: &SceneModel,
    ) -> PyResult<Vec<Bound<'py, PyDict>>> {
        let found = self.workers.run(py, None, |_| self.inner.dictionaries(&model.0))?;
        let describe = |found: ddcore::factor::selection::Dictionary| {
            let columns = PyDict::new(py);
            columns.set_item("superpixels", found.superpixels)?;
            columns.set_item("regions", found.regions)?;
            columns.set_item("unary", rows_array(py, found.unary, found.labels)?)?;
            columns.set_item("pairs", rows_array(py, found.pairs.into_flattened(), 2)?)?;
            columns.set_item("tables", rows_array(py, found.pairwise, found.labels.pow(2))?)?;
            Ok(columns)
        };
        found.into_iter().map(describe).collect()
    }
}
