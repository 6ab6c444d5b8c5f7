//! Matching pursuit. A wavelet is a row of its level, kind, row and column.

use ddcore::Plane;
use ddcore::basis::synthesis::{self, Wavelet};
use numpy::{
    PyArray1, PyArray2, PyArray3, PyArrayMethods, PyReadonlyArray2, PyUntypedArrayMethods,
};
use pyo3::prelude::*;

use super::{Floats, Size, Threads, sides};
use crate::arrays::{ALONE, copied, rows_array};
use crate::workers::Workers;

/// The shared wavelets; by step and image, the moved ones; and their coefficients and energy.
type Pursuit<'py> =
    (Bound<'py, PyArray2<i64>>, Bound<'py, PyArray3<i64>>, Bound<'py, PyArray3<f32>>);

fn numbers(Wavelet { level, kind, row, column }: Wavelet) -> [i64; 4] {
    [level, kind, row, column].map(|number| number as i64)
}

#[pyfunction]
pub fn pursue_wavelets<'py>(
    py: Python<'py>,
    images: Vec<PyReadonlyArray2<f32>>,
    size: Size,
    count: usize,
    shift: usize,
    workers: Threads,
    progress: Option<Py<PyAny>>,
) -> PyResult<(Vec<f64>, Vec<f64>, Pursuit<'py>)> {
    let plane = |image: &PyReadonlyArray2<f32>| {
        Ok(Plane::new(image.shape()[1], image.shape()[0], copied(image)?))
    };
    let planes = images.iter().map(plane).collect::<PyResult<Vec<_>>>()?;
    let (height, width) = sides(size);
    let (means, energies, steps) = Workers(workers).run(py, progress.as_ref(), |monitor| {
        let mut planes: Vec<_> = planes.into_iter().map(|p| p.resized((width, height))).collect();
        let (means, energies) = planes.iter_mut().map(synthesis::centre).unzip();
        Ok((means, energies, synthesis::pursue(planes, count, shift, |share| _ = monitor(share))?))
    })?;
    let terms = || steps.iter().flat_map(|step| &step.terms);
    let shared = steps.iter().flat_map(|step| numbers(step.shared)).collect();
    let moved = terms().flat_map(|term| numbers(term.wavelet)).collect();
    let values = terms().flat_map(|t| [t.coefficients[0], t.coefficients[1], t.energy]).collect();
    let pursuit = (
        rows_array(py, shared, 4)?,
        PyArray1::from_vec(py, moved).reshape([steps.len(), images.len(), 4])?,
        PyArray1::from_vec(py, values).reshape([steps.len(), images.len(), 3])?,
    );
    Ok((means, energies, pursuit))
}

#[pyfunction]
pub fn render_wavelets<'py>(
    py: Python<'py>,
    size: Size,
    wavelets: PyReadonlyArray2<i64>,
    coefficients: PyReadonlyArray2<f32>,
) -> PyResult<Floats<'py>> {
    let (wavelets, coefficients) = (copied(&wavelets)?, copied(&coefficients)?);
    let term = |(numbers, &coefficients): (&[i64; 4], &[f32; 2])| {
        let [level, kind, row, column] = numbers.map(|number| number as usize);
        (Wavelet { level, kind, row, column }, coefficients)
    };
    let terms: Vec<_> =
        wavelets.as_chunks().0.iter().zip(coefficients.as_chunks().0).map(term).collect();
    let image = ALONE.run(py, None, |_| Ok(synthesis::render(sides(size), &terms)?))?;
    rows_array(py, image.data, image.width)
}
