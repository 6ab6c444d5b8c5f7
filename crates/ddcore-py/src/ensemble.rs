//! An ensemble's results, as Python objects.

use ddcore::settings::Exploration;
use ddcore::{Ensemble, Move};
use numpy::{PyArray1, PyArrayMethods, PyReadonlyArray2, PyUntypedArrayMethods};
use pyo3::prelude::*;
use pyo3::types::PyDict;

use crate::arrays::copied;
use crate::posterior::{moves_dict, segmentation_dict};
use crate::value_error;

/// The draws behind an ensemble. They pickle as JSON.
#[pyclass(module = "ddcore._core", frozen)]
pub struct Draws(pub ddcore::Draws);

#[pymethods]
impl Draws {
    #[new]
    fn new(json: &str) -> PyResult<Self> {
        serde_json::from_str(json).map(Self).map_err(value_error)
    }

    fn __getnewargs__(&self) -> PyResult<(String,)> {
        Ok((serde_json::to_string(&self.0).map_err(value_error)?,))
    }
}

pub fn ensemble_dict<'py>(
    py: Python<'py>,
    ensemble: Ensemble,
    plan: &Exploration,
) -> PyResult<Bound<'py, PyDict>> {
    let (alternatives, weights): (Vec<_>, Vec<_>) = ensemble.alternatives.into_iter().unzip();
    let alternatives = alternatives.into_iter().map(|found| segmentation_dict(py, found));
    let traces = PyDict::new(py);
    for (name, trace) in ensemble.traces {
        traces.set_item(
            name,
            PyArray1::from_vec(py, trace).reshape([plan.chains, plan.rungs, plan.run.draws])?,
        )?;
    }
    let dict = PyDict::new(py);
    dict.set_item("alternatives", alternatives.collect::<PyResult<Vec<_>>>()?)?;
    dict.set_item("weights", PyArray1::from_vec(py, weights))?;
    dict.set_item("consensus", segmentation_dict(py, ensemble.consensus)?)?;
    dict.set_item("draws", Draws(ensemble.draws))?;
    dict.set_item("scales", PyArray1::from_vec(py, ensemble.scales))?;
    dict.set_item("traces", traces)?;
    dict.set_item("moves", moves_dict(py, ensemble.tally, Move::PixelDiffusion)?)?;
    Ok(dict)
}

/// Two (n, 2) arrays as pairs of pixels.
pub fn pairs(p: &PyReadonlyArray2<i64>, q: &PyReadonlyArray2<i64>) -> PyResult<Vec<[[i64; 2]; 2]>> {
    if p.shape() != q.shape() || p.shape()[1] != 2 {
        return Err(value_error("p and q must both have the shape (n, 2)"));
    }
    let (p, q) = (copied(p)?, copied(q)?);
    Ok(p.as_chunks().0.iter().zip(q.as_chunks().0).map(|(&p, &q)| [p, q]).collect())
}
