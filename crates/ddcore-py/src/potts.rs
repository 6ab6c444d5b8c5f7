//! Potts models. They never change, so threads may share one.

use ddcore::factor::{self, Diversity, FactorError};
use numpy::{
    PyArray1, PyArray2, PyArrayMethods, PyReadonlyArray1, PyReadonlyArray2, PyUntypedArrayMethods,
};
use pyo3::prelude::*;

use crate::arrays::{ALONE, copied};

type Labelings<'py> = PyResult<Bound<'py, PyArray2<i32>>>;

#[pyclass(frozen, module = "ddcore._core")]
pub struct Potts(factor::Potts);

fn run<T: Send>(py: Python, job: impl FnOnce() -> Result<T, FactorError> + Send) -> PyResult<T> {
    ALONE.run(py, None, |_| Ok(job()?))
}

impl Potts {
    fn labelings<'py>(
        &self,
        py: Python<'py>,
        job: impl FnOnce(&factor::Potts) -> Result<Vec<Vec<u32>>, FactorError> + Send,
    ) -> Labelings<'py> {
        let (count, labels) = run(py, || job(&self.0).map(|rows| (rows.len(), rows.concat())))?;
        PyArray1::from_vec(py, bytemuck::cast_vec(labels))
            .reshape([count, self.0.graph().node_count()])
    }
}

#[pymethods]
impl Potts {
    #[new]
    fn new(
        py: Python,
        unary: PyReadonlyArray2<f64>,
        edges: PyReadonlyArray2<u32>,
        weights: PyReadonlyArray1<f64>,
    ) -> PyResult<Self> {
        let (nodes, labels) = (unary.shape()[0], unary.shape()[1]);
        let (costs, ends, weights) = (copied(&unary)?, copied(&edges)?, copied(&weights)?);
        let pairs = ends.as_chunks().0;
        run(py, || factor::Potts::from_pairs(nodes, pairs, &weights, labels, costs)).map(Self)
    }

    fn with_unary(&self, py: Python, unary: PyReadonlyArray2<f64>) -> PyResult<Self> {
        let costs = copied(&unary)?;
        run(py, || self.0.with_costs(&costs)).map(Self)
    }

    fn unary<'py>(&self, py: Python<'py>) -> PyResult<Bound<'py, PyArray2<f64>>> {
        PyArray1::from_slice(py, self.0.costs())
            .reshape([self.0.graph().node_count(), self.0.label_count()])
    }

    fn edges<'py>(&self, py: Python<'py>) -> PyResult<Bound<'py, PyArray2<u32>>> {
        let ends = self.0.graph().ends();
        PyArray1::from_slice(py, ends.as_flattened()).reshape([ends.len(), 2])
    }

    fn weights<'py>(&self, py: Python<'py>) -> Bound<'py, PyArray1<f64>> {
        PyArray1::from_slice(py, self.0.weights())
    }

    fn energies(&self, py: Python, labelings: PyReadonlyArray2<u32>) -> PyResult<Vec<f64>> {
        let (count, nodes, labels) =
            (labelings.shape()[0], labelings.shape()[1], copied(&labelings)?);
        let energy = |row: usize| {
            ddcore_host::checkpoint();
            self.0.energy(&labels[row * nodes..][..nodes])
        };
        run(py, || Ok((0..count).map(energy).collect()))
    }

    fn margins<'py>(&self, py: Python<'py>) -> PyResult<Bound<'py, PyArray1<f64>>> {
        Ok(PyArray1::from_vec(py, run(py, || self.0.margins())?))
    }

    fn map<'py>(&self, py: Python<'py>) -> Labelings<'py> {
        self.labelings(py, |model| Ok(vec![model.map()]))
    }

    fn m_best<'py>(&self, py: Python<'py>, m: usize) -> Labelings<'py> {
        self.labelings(py, |model| model.m_best(m))
    }

    fn flip_least_certain<'py>(&self, py: Python<'py>, counts: Vec<usize>) -> Labelings<'py> {
        self.labelings(py, |model| model.flip_least_certain(&counts))
    }

    fn div_m_best<'py>(
        &self,
        py: Python<'py>,
        m: usize,
        amount: f64,
        is_distance: bool,
        node_weights: Option<PyReadonlyArray1<f64>>,
    ) -> Labelings<'py> {
        let node_weights = node_weights.as_ref().map(copied).transpose()?;
        let diversity =
            if is_distance { Diversity::Distance(amount) } else { Diversity::Penalty(amount) };
        self.labelings(py, |model| Ok(model.div_m_best(m, diversity, node_weights.as_deref())))
    }

    fn joint_m_best<'py>(
        &self,
        py: Python<'py>,
        m: usize,
        penalty: f64,
        node_weights: Option<PyReadonlyArray1<f64>>,
    ) -> Labelings<'py> {
        let node_weights = node_weights.as_ref().map(copied).transpose()?;
        self.labelings(py, |model| model.joint_m_best(m, penalty, node_weights.as_deref()))
    }
}
