//! Region selection from masks.

use ddcore::factor::FactorError;
use ddcore::factor::selection::Effort;
use ddcore::overlay::{Overlay, OverlayError, Pairwise, Terms};
use numpy::{PyArray1, PyReadonlyArray1, PyReadonlyArray2, PyUntypedArrayMethods};
use pyo3::prelude::*;

use crate::arrays::{ALONE, copied};
use crate::value_error;

/// The regions and their labels, each pixel's place among them or -1, the energy and the bound.
type Found<'py> = (Vec<(u32, u32)>, Bound<'py, PyArray1<i32>>, f64, f64);

/// `masks` yields each mask's bytes in turn. Without `pairs`, `tables` is the cost of a boundary.
#[pyfunction]
pub fn select_regions<'py>(
    masks: &Bound<'py, PyAny>,
    counted: PyReadonlyArray2<bool>,
    unary: PyReadonlyArray2<f64>,
    pairs: Option<PyReadonlyArray2<u32>>,
    tables: PyReadonlyArray1<f64>,
    filler: Option<f64>,
    effort: (f64, usize),
) -> PyResult<Found<'py>> {
    let (py, [height, width]) = (masks.py(), [0, 1].map(|axis| counted.shape()[axis]));
    let explain = |error| value_error(explanation(error, height, width));
    let mut overlay = Overlay::new(counted.as_array().iter().copied());
    for mask in masks.try_iter()? {
        let inside = copied(&mask?.extract::<PyReadonlyArray1<u8>>()?)?;
        ALONE.run(py, None, |_| Ok(overlay.add(&inside)))?.map_err(explain)?;
    }
    let pairwise = match pairs {
        Some(pairs) => Pairwise::Listed(copied(&pairs)?.as_chunks().0.to_vec(), copied(&tables)?),
        None => Pairwise::Boundary { width, table: copied(&tables)? },
    };
    let terms = Terms { labels: unary.shape()[1], unary: copied(&unary)?, pairwise, filler };
    let effort = Effort { gap: effort.0, iterations: effort.1, ..Effort::default() };
    let (found, places) =
        ALONE.run(py, None, |_| Ok(overlay.select(terms, &effort)))?.map_err(explain)?;
    let places = PyArray1::from_vec(py, bytemuck::cast_vec(places));
    Ok((found.chosen, places, found.energy, found.lower_bound))
}

fn explanation(error: OverlayError, height: usize, width: usize) -> String {
    let remedy = "add regions, or pass filler=, the cost of leaving a pixel uncovered";
    match error {
        OverlayError::Uncovered { pixel } => {
            let place = match height {
                1 => format!("column {pixel}"),
                _ => format!("row {}, column {}", pixel / width, pixel % width),
            };
            format!(
                "none of the regions that have an allowed label covers {place}; exclude it with mask=, {remedy}"
            )
        }
        OverlayError::Selection(FactorError::NoCover | FactorError::GaveUp) => {
            format!("{error}; {remedy}")
        }
        _ => error.to_string(),
    }
}
