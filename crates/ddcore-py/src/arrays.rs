//! Between numpy arrays and the core's types, and the functions that only work on arrays.

use ddcore::{Error, Image, ModelKind, Plane, Samples};
use numpy::ndarray::Dimension;
use numpy::{
    Element, PyArray1, PyArray2, PyArray3, PyArrayMethods, PyReadonlyArray, PyReadonlyArray1,
    PyReadonlyArray2, PyReadonlyArray3, PyUntypedArrayMethods,
};
use pyo3::exceptions::PyMemoryError;
use pyo3::prelude::*;

use crate::value_error;
use crate::workers::Workers;

/// A copy of an array's values: another thread may write to the array once the GIL is released.
pub fn copied<T: Element + Copy, D: Dimension>(array: &PyReadonlyArray<T, D>) -> PyResult<Vec<T>> {
    if !array.is_c_contiguous() {
        return Err(value_error("the extension takes C-contiguous arrays only"));
    }
    let values = array.as_slice()?;
    let mut copy = Vec::new();
    copy.try_reserve_exact(values.len())
        .map_err(|_| PyMemoryError::new_err("no room to copy an array"))?;
    for chunk in values.chunks(1 << 20) {
        array.py().check_signals()?;
        copy.extend_from_slice(chunk);
    }
    Ok(copy)
}

/// An image of any storage type that the core reads.
#[derive(FromPyObject)]
pub enum ImageArray<'py> {
    U8(PyReadonlyArray3<'py, u8>),
    U16(PyReadonlyArray3<'py, u16>),
    F32(PyReadonlyArray3<'py, f32>),
}

/// Our own copy of such an image.
pub struct OwnedImage {
    values: Values,
    shape: [usize; 3],
}

enum Values {
    U8(Vec<u8>),
    U16(Vec<u16>),
    F32(Vec<f32>),
}

impl OwnedImage {
    pub fn new(array: &ImageArray) -> PyResult<Self> {
        let (values, shape) = match array {
            ImageArray::U8(array) => (Values::U8(copied(array)?), array.shape()),
            ImageArray::U16(array) => (Values::U16(copied(array)?), array.shape()),
            ImageArray::F32(array) => (Values::F32(copied(array)?), array.shape()),
        };
        Ok(Self { values, shape: [shape[0], shape[1], shape[2]] })
    }

    /// The copy as an array, without copying it again. This image is left empty.
    pub fn take_array<'py>(&mut self, py: Python<'py>) -> PyResult<Bound<'py, PyAny>> {
        Ok(match std::mem::replace(&mut self.values, Values::U8(Vec::new())) {
            Values::U8(values) => PyArray1::from_vec(py, values).reshape(self.shape)?.into_any(),
            Values::U16(values) => PyArray1::from_vec(py, values).reshape(self.shape)?.into_any(),
            Values::F32(values) => PyArray1::from_vec(py, values).reshape(self.shape)?.into_any(),
        })
    }

    pub fn view(&self) -> Result<Image<'_>, Error> {
        let samples = match &self.values {
            Values::U8(values) => Samples::U8(values),
            Values::U16(values) => Samples::U16(values),
            Values::F32(values) => Samples::F32(values),
        };
        Ok(Image::new(samples, self.shape[1], self.shape[0], self.shape[2])?)
    }
}

/// Labels as Python's int32, without a copy.
pub fn label_array(py: Python, labels: Plane<u32>) -> PyResult<Bound<PyArray2<i32>>> {
    PyArray1::from_vec(py, bytemuck::cast_vec(labels.data)).reshape([labels.height, labels.width])
}

/// Rows of a length that is not 0, without a copy.
pub fn rows_array<T: Element>(
    py: Python,
    values: Vec<T>,
    length: usize,
) -> PyResult<Bound<PyArray2<T>>> {
    let count = values.len() / length;
    PyArray1::from_vec(py, values).reshape([count, length])
}

fn label_plane(labels: &PyReadonlyArray2<i32>) -> PyResult<Plane<u32>> {
    let (values, shape) = (copied(labels)?, labels.shape());
    if values.is_empty() || values.iter().any(|&label| label < 0 || label as usize > values.len()) {
        return Err(value_error("labels must count regions from 1, with 0 where masked"));
    }
    Ok(Plane::new(shape[1], shape[0], bytemuck::cast_vec(values)))
}

/// These functions follow a call whose `workers` they do not know, so they start no threads.
pub const ALONE: Workers = Workers(std::num::NonZero::new(1));

#[pyfunction]
pub fn enlarge<'py>(
    py: Python<'py>,
    atom_labels: PyReadonlyArray2<i32>,
    labels: PyReadonlyArray2<i32>,
) -> PyResult<Bound<'py, PyArray2<i32>>> {
    let (small, large) = (label_plane(&atom_labels)?, label_plane(&labels)?);
    label_array(py, ALONE.run(py, None, |_| Ok(ddcore::enlarge(&small, &large)))?)
}

#[pyfunction]
pub fn region_means<'py>(
    py: Python<'py>,
    image: ImageArray,
    labels: PyReadonlyArray2<i32>,
) -> PyResult<Bound<'py, PyArray2<f64>>> {
    let (image, labels) = (OwnedImage::new(&image)?, label_plane(&labels)?.data);
    let count = labels.iter().copied().max().unwrap_or(0) as usize;
    let means = ALONE.run(py, None, |_| ddcore::region_means(&image.view()?, &labels, count))?;
    PyArray1::from_vec(py, means).reshape([count, image.shape[2]])
}

#[pyfunction]
pub fn reconstruct<'py>(
    py: Python<'py>,
    image: ImageArray,
    labels: PyReadonlyArray2<i32>,
    models: PyReadonlyArray1<u8>,
) -> PyResult<Bound<'py, PyArray3<f32>>> {
    let (image, labels) = (OwnedImage::new(&image)?, label_plane(&labels)?.data);
    let kind = |index: u8| ModelKind::ALL.get(usize::from(index)).copied();
    let models: Option<Vec<_>> = copied(&models)?.into_iter().map(kind).collect();
    let models = models.ok_or_else(|| value_error("models must be indices into MODELS"))?;
    let values = ALONE.run(py, None, |_| ddcore::reconstruct(&image.view()?, &labels, &models))?;
    PyArray1::from_vec(py, values).reshape(image.shape)
}
