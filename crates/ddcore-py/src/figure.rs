//! An image as regions, edges and vertices, and a fitted figure-ground model, as Python objects.

use ddcore::Vectors;
use ddcore::figure::Model;
use numpy::{PyArray1, PyArray2, PyReadonlyArray1, PyReadonlyArray2};
use pyo3::prelude::*;
use pyo3::types::PyDict;

use crate::arrays::{copied, label_array, rows_array};
use crate::options::ModelOptions;
use crate::posterior::Input;
use crate::supervised::{Layers, perceptron, plane};
use crate::workers::Workers;

type Rows<'py> = Bound<'py, PyArray2<f32>>;

fn rows(py: Python, vectors: Vectors) -> PyResult<Rows> {
    rows_array(py, vectors.data, vectors.depth)
}

#[pyclass(module = "ddcore._core", frozen)]
pub struct FigureModel(Model);

#[pymethods]
impl FigureModel {
    #[new]
    fn new(perceptrons: [Layers; 4], tables: [PyReadonlyArray1<f64>; 4]) -> PyResult<Self> {
        let [looks, regions, edges, vertices] = perceptrons.each_ref().map(perceptron);
        let [neighbours, edge_table, three, four] = tables.each_ref().map(copied);
        Ok(Self(Model {
            looks: looks?,
            regions: regions?,
            edges: edges?,
            vertices: vertices?,
            neighbours: neighbours?,
            edge_table: edge_table?,
            vertex_tables: [three?, four?],
        }))
    }
}

#[pyclass(module = "ddcore._core", frozen)]
pub struct Figure {
    inner: ddcore::figure::Figure,
    input: Input,
    workers: Workers,
}

#[pymethods]
impl Figure {
    #[new]
    fn new(py: Python, input: Input, options: ModelOptions) -> PyResult<Self> {
        let workers = options.workers();
        let inner = workers
            .run(py, None, |_| ddcore::figure::Figure::new(&input.view()?, &options.parse()?))?;
        Ok(Self { inner, input, workers })
    }

    /// The atom of each pixel, from 1, or 0 if it is masked.
    fn atoms<'py>(&self, py: Python<'py>) -> PyResult<Bound<'py, PyArray2<i32>>> {
        let posterior = self.inner.atoms().posterior();
        label_array(py, self.workers.run(py, None, |_| Ok(posterior.atoms(&self.input.view()?)))?)
    }

    /// The atoms' areas, and the parents and descriptions of the edges and vertices.
    fn structure<'py>(&self, py: Python<'py>) -> PyResult<Bound<'py, PyDict>> {
        let (figure, columns) = (&self.inner, PyDict::new(py));
        let describe = || (figure.describe_edges(), figure.describe_vertices());
        let (edges, vertices) = self.workers.run(py, None, |_| Ok(describe()))?;
        let parents =
            figure.vertices().iter().flat_map(|vertex| vertex.edges.map(u32::cast_signed));
        columns.set_item("areas", PyArray1::from_slice(py, &figure.atoms().areas))?;
        columns.set_item("ends", rows_array(py, figure.atoms().graph().ends().concat(), 2)?)?;
        columns.set_item("parents", rows_array(py, parents.collect(), 4)?)?;
        columns.set_item("edge", rows(py, edges)?)?;
        columns.set_item("vertex", rows(py, vertices)?)?;
        Ok(columns)
    }

    fn truth<'py>(
        &self,
        py: Python<'py>,
        labels: PyReadonlyArray2<i32>,
    ) -> PyResult<[Bound<'py, PyArray1<i32>>; 3]> {
        let labels = plane(&labels)?;
        let truth = self.workers.run(py, None, |_| Ok(self.inner.truth(&labels)))?;
        Ok([truth.regions, truth.edges, truth.vertices]
            .map(|states| PyArray1::from_vec(py, states)))
    }

    /// The classes of some labelled pixels, and their atoms' descriptions or, with `looks`, contexts.
    fn examples<'py>(
        &self,
        py: Python<'py>,
        labels: PyReadonlyArray2<i32>,
        count: usize,
        seed: u64,
        looks: Option<Layers>,
    ) -> PyResult<(Rows<'py>, Bound<'py, PyArray1<u32>>)> {
        let (labels, looks) = (plane(&labels)?, looks.as_ref().map(perceptron).transpose()?);
        let (found, drawn) = self.workers.run(py, None, |_| {
            let drawn = self.inner.draw(&labels, count, seed);
            let atoms = drawn.iter().map(|&[atom, _]| atom as usize);
            let Some(looks) = looks else { return Ok((self.inner.describe_regions(atoms), drawn)) };
            let all = self.inner.describe_context(&looks)?;
            let data = atoms.flat_map(|atom| all.of(atom)).copied().collect();
            Ok((Vectors { depth: all.depth, data }, drawn))
        })?;
        let classes = PyArray1::from_iter(py, drawn.iter().map(|&[_, class]| class));
        Ok((rows_array(py, found.data, found.depth.max(1))?, classes))
    }

    /// The log-probability of each class for each atom, by its measurement alone.
    fn measure<'py>(&self, py: Python<'py>, model: &FigureModel) -> PyResult<Rows<'py>> {
        rows(py, self.workers.run(py, None, |_| model.0.measure_regions(&self.inner))?)
    }

    fn probabilities<'py>(&self, py: Python<'py>, model: &FigureModel) -> PyResult<Rows<'py>> {
        rows(py, self.workers.run(py, None, |_| model.0.probabilities(&self.inner))?)
    }

    /// The class of each pixel, or -1 if it is masked, given that of each atom.
    fn paint<'py>(
        &self,
        py: Python<'py>,
        classes: PyReadonlyArray1<u32>,
    ) -> PyResult<Bound<'py, PyArray2<i32>>> {
        let classes = copied(&classes)?;
        let paint = || Ok(self.inner.paint(&self.input.view()?, &classes));
        label_array(py, self.workers.run(py, None, |_| paint())?)
    }
}
