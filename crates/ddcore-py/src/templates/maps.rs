//! Images as templates see them: their lightness, and its filtered maps.

use ddcore::basis::{self, ORIENTATIONS, Place};
use numpy::{PyArray1, PyArray3, PyArray4, PyArrayMethods};
use pyo3::prelude::*;
use rayon::prelude::*;

use super::{Floats, Size, Threads, sides};
use crate::arrays::{ALONE, rows_array};
use crate::posterior::Input;
use crate::value_error;
use crate::workers::Workers;

#[pyclass(frozen, module = "ddcore._core")]
pub struct Grey(pub basis::Grey);

#[pyclass(frozen, module = "ddcore._core")]
pub struct Filtered(pub basis::Filtered);

pub fn greys(images: &[Py<Grey>]) -> Vec<&basis::Grey> {
    images.iter().map(|image| &image.get().0).collect()
}

pub fn maps(images: &[Py<Filtered>]) -> Vec<&basis::Filtered> {
    images.iter().map(|image| &image.get().0).collect()
}

#[pymethods]
impl Grey {
    #[getter]
    fn size(&self) -> (usize, usize) {
        self.0.size()
    }

    fn array<'py>(&self, py: Python<'py>) -> PyResult<Floats<'py>> {
        rows_array(py, self.0.plane().data.clone(), self.0.size().1)
    }

    #[getter]
    fn is_blank(&self) -> bool {
        self.0.is_blank()
    }

    fn resized(&self, py: Python, size: Size) -> PyResult<Self> {
        ALONE.run(py, None, |_| Ok(Self(self.0.resized(sides(size)))))
    }
}

impl Filtered {
    fn export<'py>(
        &self,
        py: Python<'py>,
        map: fn(&basis::Filtered) -> Vec<f32>,
    ) -> PyResult<Bound<'py, PyArray3<f32>>> {
        let (rows, columns) = self.0.shape();
        PyArray1::from_vec(py, map(&self.0)).reshape([ORIENTATIONS, rows, columns])
    }
}

#[pymethods]
impl Filtered {
    #[getter]
    fn size(&self) -> (usize, usize) {
        self.0.size()
    }

    #[getter]
    fn shape(&self) -> (usize, usize) {
        self.0.shape()
    }

    #[getter]
    fn shift(&self) -> usize {
        self.0.shift()
    }

    #[getter]
    fn strongest(&self) -> f32 {
        self.0.strongest()
    }

    fn window(&self, py: Python, place: Place, shape: Size) -> PyResult<Self> {
        ALONE.run(py, None, |_| Ok(Self(self.0.window(place, sides(shape)))))
    }

    fn mirrored(&self, py: Python) -> PyResult<Self> {
        ALONE.run(py, None, |_| Ok(Self(self.0.mirrored())))
    }

    fn with_shift(&self, py: Python, shift: usize) -> PyResult<Self> {
        ALONE.run(py, None, |_| Ok(Self(self.0.with_shift(shift))))
    }

    fn sum1<'py>(&self, py: Python<'py>) -> PyResult<Bound<'py, PyArray3<f32>>> {
        self.export(py, basis::Filtered::sum1)
    }

    fn max1<'py>(&self, py: Python<'py>) -> PyResult<Bound<'py, PyArray3<f32>>> {
        self.export(py, basis::Filtered::max1)
    }
}

/// Each image comes with what an error about it starts with.
#[pyfunction]
pub fn read_greys(
    py: Python,
    images: Vec<(String, Input)>,
    workers: Threads,
) -> PyResult<Vec<Grey>> {
    let read = |image: &Input| Ok::<_, ddcore::Error>(Grey(basis::Grey::new(&image.view()?)?));
    let named =
        |(name, image): &(String, Input)| read(image).map_err(|error| format!("{name}{error}"));
    let all: Vec<_> =
        Workers(workers).run(py, None, |_| Ok(images.par_iter().map(named).collect()))?;
    all.into_iter().map(|grey| grey.map_err(value_error)).collect()
}

#[pyfunction]
pub fn filter_images(
    py: Python,
    images: Vec<Py<Grey>>,
    size: Option<Size>,
    shift: usize,
    workers: Threads,
) -> PyResult<Vec<Filtered>> {
    let filter = |image: &Py<Grey>| {
        let image = &image.get().0;
        Filtered(image.filter_at(size.map_or(image.size(), sides), shift))
    };
    Workers(workers).run(py, None, |_| Ok(images.par_iter().map(filter).collect()))
}

#[pyfunction]
pub fn filter_clip(
    py: Python,
    frames: Vec<Py<Grey>>,
    size: Size,
    shift: usize,
    still: f32,
    workers: Threads,
) -> PyResult<Vec<Filtered>> {
    let filter = || basis::filter_clip(&greys(&frames), sides(size), shift, still);
    Workers(workers).run(py, None, |_| Ok(filter().into_iter().map(Filtered).collect()))
}

/// MAX1 of each image at each orientation, row and column.
#[pyfunction]
pub fn responses_at(
    py: Python,
    images: Vec<Py<Filtered>>,
    places: Vec<(usize, isize, isize)>,
) -> PyResult<Floats> {
    let at = |image: &&basis::Filtered| {
        ddcore_host::checkpoint();
        Vec::from_iter(
            places.iter().map(|&(turn, row, column)| image.response(turn, (row, column))),
        )
    };
    let responses = ALONE.run(py, None, |_| Ok(maps(&images).iter().flat_map(at).collect()))?;
    PyArray1::from_vec(py, responses).reshape([images.len(), places.len()])
}

#[pyfunction]
pub fn gabor_pairs(py: Python) -> PyResult<Bound<PyArray4<f32>>> {
    let kernels: Vec<_> = (0..ORIENTATIONS).flat_map(|k| *basis::bank().pair(k)).collect();
    let side = kernels[0].len();
    PyArray1::from_slice(py, kernels.as_flattened().as_flattened()).reshape([
        ORIENTATIONS,
        2,
        side,
        side,
    ])
}
