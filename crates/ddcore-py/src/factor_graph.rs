//! Factor graphs. Inference works on a snapshot, so another thread may go on adding to one.

use std::num::NonZero;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use ddcore::factor::{self, FactorError, Inference, Method, Report};
use numpy::{PyArray1, PyReadonlyArray1, PyReadonlyArray2, PyUntypedArrayMethods};
use pyo3::prelude::*;
use pyo3::types::PyBytes;

use crate::arrays::{ALONE, copied};
use crate::value_error;
use crate::warm_up::from_dict;
use crate::workers::Workers;

type Array<'py, T> = Bound<'py, PyArray1<T>>;
/// The method that ran, whether it converged, and its sweeps.
type Ran = (&'static str, bool, usize);

pub struct Settings {
    method: String,
    memory: u64,
    iterations: usize,
    tolerance: f64,
    damping: Option<f64>,
    workers: Option<NonZero<usize>>,
}

from_dict!(Settings: method, memory, iterations, tolerance, damping, workers);

const METHODS: [(&str, Method); 3] =
    [("auto", Method::Auto), ("exact", Method::Exact), ("loopy", Method::Loopy)];

fn ran(report: Report) -> Ran {
    let name =
        METHODS.iter().find(|(_, method)| *method == report.method).expect("all are named").0;
    (name, report.converged, report.iterations)
}

#[pyclass(frozen, module = "ddcore._core")]
pub struct FactorGraph(Mutex<Arc<factor::FactorGraph>>);

impl From<factor::FactorGraph> for FactorGraph {
    fn from(graph: factor::FactorGraph) -> Self {
        Self(Mutex::new(Arc::new(graph)))
    }
}

impl FactorGraph {
    /// Nothing that could release the GIL runs under this lock.
    fn lock(&self) -> MutexGuard<'_, Arc<factor::FactorGraph>> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }

    /// The graph as it is now.
    pub fn snapshot(&self) -> Arc<factor::FactorGraph> {
        self.lock().clone()
    }

    fn infer<T: Send>(
        &self,
        py: Python,
        settings: Settings,
        job: impl FnOnce(&factor::FactorGraph, Inference) -> Result<T, FactorError> + Send,
    ) -> PyResult<T> {
        let Settings { method, memory, iterations, tolerance, damping, workers } = settings;
        let Some(&(_, method)) = METHODS.iter().find(|(name, _)| *name == method) else {
            return Err(value_error(format!(
                "method must be \"auto\", \"exact\" or \"loopy\", not {method:?}"
            )));
        };
        let inference =
            Inference { method, memory, iterations, tolerance, damping, factors: false };
        let graph = self.snapshot();
        Workers(workers).run(py, None, |_| Ok(job(&graph, inference)?))
    }
}

#[pymethods]
impl FactorGraph {
    #[new]
    fn new(cardinalities: PyReadonlyArray1<u32>) -> PyResult<Self> {
        factor::FactorGraph::new(copied(&cardinalities)?).map(Self::from).map_err(value_error)
    }

    /// The tables, and each factor's scope and table, for a pickle.
    fn factors<'py>(&self, py: Python<'py>) -> PyResult<Bound<'py, PyBytes>> {
        let graph = self.snapshot();
        let tables: Vec<_> = graph.tables().map(|table| graph.table(table)).collect();
        let factor = |factor| (graph.scope(factor), graph.table_of(factor).index());
        let factors: Vec<_> = (0..graph.factor_count()).map(factor).collect();
        Ok(PyBytes::new(py, &rmp_serde::to_vec(&(tables, factors)).map_err(value_error)?))
    }

    /// Adds what `factors` gave.
    fn restore(&self, packed: &[u8]) -> PyResult<()> {
        type Unpacked = (Vec<(Vec<f64>, bool)>, Vec<(Vec<u32>, usize)>);
        let (tables, factors): Unpacked = rmp_serde::from_slice(packed).map_err(value_error)?;
        let mut guard = self.lock();
        let graph = Arc::make_mut(&mut guard);
        let add = |(values, log): &(Vec<f64>, bool)| {
            if *log { graph.add_log_table(values) } else { graph.add_table(values) }
        };
        let ids: Vec<_> = tables.iter().map(add).collect::<Result<_, _>>().map_err(value_error)?;
        for (scope, table) in factors {
            let table = ids.get(table).ok_or_else(|| value_error("a factor's table is missing"))?;
            graph.add_factor(&scope, *table).map_err(value_error)?;
        }
        Ok(())
    }

    #[staticmethod]
    fn from_uai(py: Python, text: &[u8]) -> PyResult<Self> {
        ALONE.run(py, None, |_| Ok(factor::FactorGraph::from_uai(text)?.into()))
    }

    fn with_uai_evidence(&self, py: Python, text: &[u8]) -> PyResult<Self> {
        let graph = factor::FactorGraph::clone(&self.snapshot());
        ALONE.run(py, None, |_| Ok(graph.with_uai_evidence(text)?.into()))
    }

    /// The model's file and the evidence's.
    fn to_uai(&self, py: Python) -> PyResult<(String, String)> {
        let graph = self.snapshot();
        ALONE.run(py, None, |_| Ok((graph.to_uai()?, graph.to_uai_evidence())))
    }

    fn copy(&self) -> Self {
        Self(Mutex::new(self.snapshot()))
    }

    fn add_factors(
        &self,
        scopes: PyReadonlyArray2<u32>,
        tables: PyReadonlyArray2<f64>,
        log: bool,
    ) -> PyResult<()> {
        let (count, size) = (scopes.shape()[0], tables.shape()[1]);
        let (scopes, tables) = (copied(&scopes)?, copied(&tables)?);
        Arc::make_mut(&mut self.lock())
            .add_factors(count, &scopes, size, &tables, log)
            .map_err(value_error)
    }

    /// A negative state frees its variable.
    fn observe(
        &self,
        variables: PyReadonlyArray1<u32>,
        states: PyReadonlyArray1<i32>,
    ) -> PyResult<()> {
        let mut pairs = copied(&variables)?.into_iter().zip(copied(&states)?);
        let mut guard = self.lock();
        let graph = Arc::make_mut(&mut guard);
        pairs
            .try_for_each(|(variable, state)| graph.observe(variable, state.try_into().ok()))
            .map_err(value_error)
    }

    fn cardinalities<'py>(&self, py: Python<'py>) -> Array<'py, i32> {
        PyArray1::from_slice(py, bytemuck::cast_slice(self.snapshot().cardinalities()))
    }

    fn evidence<'py>(&self, py: Python<'py>) -> Array<'py, i32> {
        PyArray1::from_iter(
            py,
            self.snapshot().evidence().iter().map(|state| state.map_or(-1, |state| state as i32)),
        )
    }

    fn factor_count(&self) -> usize {
        self.lock().factor_count()
    }

    fn scope(&self, factor: usize) -> Vec<u32> {
        self.snapshot().scope(factor).to_vec()
    }

    /// A factor's table as it was given, and whether that was as logs.
    fn table<'py>(&self, py: Python<'py>, factor: usize) -> (Array<'py, f64>, bool) {
        let graph = self.snapshot();
        let (values, log) = graph.table(graph.table_of(factor));
        (PyArray1::from_slice(py, values), log)
    }

    fn log_score(&self, states: PyReadonlyArray1<u32>) -> PyResult<f64> {
        Ok(self.snapshot().log_score(&copied(&states)?))
    }

    fn marginals<'py>(
        &self,
        py: Python<'py>,
        settings: Settings,
        factors: bool,
    ) -> PyResult<(Array<'py, f64>, Array<'py, f64>, f64, Ran)> {
        let found = self.infer(py, settings, |graph, inference| {
            graph.marginals(&Inference { factors, ..inference })
        })?;
        let array = |values| PyArray1::from_slice(py, values);
        Ok((
            array(found.variables()),
            array(found.factors()),
            found.log_partition,
            ran(found.report),
        ))
    }

    fn map<'py>(
        &self,
        py: Python<'py>,
        settings: Settings,
    ) -> PyResult<(Array<'py, i32>, f64, Ran)> {
        let found = self.infer(py, settings, |graph, inference| graph.map(&inference))?;
        Ok((
            PyArray1::from_vec(py, bytemuck::cast_vec(found.states)),
            found.log_score,
            ran(found.report),
        ))
    }

    fn log_partition(&self, py: Python, settings: Settings) -> PyResult<(f64, Ran)> {
        let (value, report) =
            self.infer(py, settings, |graph, inference| graph.log_partition(&inference))?;
        Ok((value, ran(report)))
    }
}
