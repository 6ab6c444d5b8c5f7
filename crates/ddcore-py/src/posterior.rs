//! The posterior of one image, as a Python object.

use ddcore::{Effort, Error, Image, Move, Options, Segmentation, Tally};
use numpy::{
    PyArray1, PyArray2, PyArrayMethods, PyReadonlyArray1, PyReadonlyArray2, PyReadonlyArray3,
    PyUntypedArrayMethods,
};
use pyo3::exceptions::PyMemoryError;
use pyo3::prelude::*;
use pyo3::types::{IntoPyDict, PyDict};

use crate::arrays::{ALONE, ImageArray, OwnedImage, copied, label_array};
use crate::ensemble::{Draws, ensemble_dict, pairs};
use crate::options::ModelOptions;
use crate::value_error;
use crate::workers::Workers;

/// An image with all that says how to read it.
pub struct Input {
    image: OwnedImage,
    mask: Option<Vec<bool>>,
    rgb: bool,
    data_range: Option<(f32, f32)>,
}

/// From the tuple (values, mask, rgb, data_range).
impl<'py> FromPyObject<'_, 'py> for Input {
    type Error = PyErr;

    fn extract(tuple: Borrowed<'_, 'py, PyAny>) -> PyResult<Self> {
        let (image, mask, rgb, data_range): (ImageArray, Option<PyReadonlyArray2<bool>>, _, _) =
            tuple.extract()?;
        let mask = mask.as_ref().map(copied).transpose()?;
        Ok(Self { image: OwnedImage::new(&image)?, mask, rgb, data_range })
    }
}

impl Input {
    pub fn view(&self) -> Result<Image<'_>, Error> {
        let mut image = self.image.view()?.with_rgb(self.rgb);
        if let Some(mask) = &self.mask {
            image = image.with_mask(mask)?;
        }
        Ok(self.data_range.map_or(Ok(image), |(low, high)| image.with_data_range(low, high))?)
    }
}

#[pyclass(module = "ddcore._core")]
pub struct Posterior {
    pub inner: ddcore::Posterior,
    pub input: Input,
    pub workers: Workers,
}

#[pymethods]
impl Posterior {
    #[new]
    fn new(
        py: Python,
        input: Input,
        options: ModelOptions,
        edges: Option<PyReadonlyArray2<f32>>,
        features: Option<PyReadonlyArray3<f32>>,
        atoms: Option<PyReadonlyArray2<u32>>,
        exact: bool,
    ) -> PyResult<Self> {
        let depth = features.as_ref().map_or(0, |features| features.shape()[2]);
        let features = features.as_ref().map(copied).transpose()?;
        let edges = edges.as_ref().map(copied).transpose()?;
        let atoms = atoms.as_ref().map(copied).transpose()?;
        let workers = options.workers();
        let inner = workers.run(py, None, |_| {
            let options = Options {
                conjugate: exact,
                edges: edges.as_deref(),
                features: features.as_deref().map(|values| (values, depth)),
                atoms: atoms.as_deref(),
                ..options.parse()?
            };
            ddcore::Posterior::new(&input.view()?, &options)
        })?;
        Ok(Self { inner, input, workers })
    }

    #[getter]
    fn n_atoms(&self) -> usize {
        self.inner.atom_count()
    }

    fn atoms<'py>(&self, py: Python<'py>) -> PyResult<Bound<'py, PyArray2<i32>>> {
        label_array(py, self.workers.run(py, None, |_| Ok(self.inner.atoms(&self.input.view()?)))?)
    }

    /// Hands over the private copy of the pixels. Whatever needs them fails from then on.
    fn take_pixels<'py>(&mut self, py: Python<'py>) -> PyResult<Bound<'py, PyAny>> {
        self.input.image.take_array(py)
    }

    fn log_prob(&self, py: Python, labels: PyReadonlyArray1<u32>) -> PyResult<f64> {
        let labels = copied(&labels)?;
        ALONE.run(py, None, |_| self.inner.log_prob(&labels))
    }

    fn sample<'py>(
        &self,
        py: Python<'py>,
        n: usize,
        thin: usize,
        init: Option<PyReadonlyArray1<u32>>,
        seed: u64,
    ) -> PyResult<Bound<'py, PyArray2<i32>>> {
        let init = init.as_ref().map(copied).transpose()?;
        let width = self.n_atoms() + 1;
        let mut draws = Vec::new();
        draws.try_reserve_exact(n.saturating_mul(width)).map_err(|_| {
            PyMemoryError::new_err(format!("n is {n}; so many draws of {width} labels do not fit"))
        })?;
        self.workers.run(py, None, |monitor| {
            self.inner.sample((n, thin), init.as_deref(), seed, monitor, |partition| {
                draws.push(0);
                draws.extend(partition.labels().iter().map(|&label| label as i32 + 1));
            })
        })?;
        PyArray1::from_vec(py, draws).reshape([n, width])
    }

    fn segment<'py>(
        &self,
        py: Python<'py>,
        effort: &str,
        seed: u64,
        progress: Option<Py<PyAny>>,
    ) -> PyResult<Bound<'py, PyDict>> {
        let found = self.workers.run(py, progress.as_ref(), |monitor| {
            self.inner.segment(
                &self.input.view()?,
                &effort.parse::<Effort>()?.plan(),
                seed,
                monitor,
            )
        })?;
        segmentation_dict(py, found)
    }

    #[allow(clippy::too_many_arguments, reason = "they are Python's keywords")]
    fn explore<'py>(
        &self,
        py: Python<'py>,
        effort: &str,
        k: usize,
        chains: Option<usize>,
        draws: Option<usize>,
        seed: u64,
        progress: Option<Py<PyAny>>,
    ) -> PyResult<Bound<'py, PyDict>> {
        let effort: Effort = effort.parse().map_err(value_error)?;
        let mut plan = effort.exploration();
        plan.chains = chains.unwrap_or(plan.chains);
        plan.run.draws = draws.unwrap_or(plan.run.draws);
        let ensemble = self.workers.run(py, progress.as_ref(), |monitor| {
            self.inner.explore(
                &self.input.view()?,
                k,
                (&plan, &effort.plan().finish),
                seed,
                monitor,
            )
        })?;
        ensemble_dict(py, ensemble, &plan)
    }

    fn boundary_probability<'py>(
        &self,
        py: Python<'py>,
        draws: &Draws,
    ) -> PyResult<Bound<'py, PyArray2<f32>>> {
        let map = self
            .workers
            .run(py, None, |_| self.inner.boundary_probability(&self.input.view()?, &draws.0))?;
        PyArray1::from_vec(py, map.data).reshape([map.height, map.width])
    }

    fn separation<'py>(
        &self,
        py: Python<'py>,
        draws: &Draws,
        p: PyReadonlyArray2<i64>,
        q: PyReadonlyArray2<i64>,
    ) -> PyResult<Bound<'py, PyArray1<f64>>> {
        let pairs = pairs(&p, &q)?;
        let chances = self
            .workers
            .run(py, None, |_| self.inner.separation(&self.input.view()?, &draws.0, &pairs))?;
        Ok(PyArray1::from_vec(py, chances))
    }

    fn cut<'py>(
        &self,
        py: Python<'py>,
        draws: &Draws,
        n_regions: usize,
    ) -> PyResult<Bound<'py, PyDict>> {
        segmentation_dict(
            py,
            self.workers
                .run(py, None, |_| self.inner.cut(&self.input.view()?, &draws.0, n_regions))?,
        )
    }
}

pub fn segmentation_dict(py: Python, found: Segmentation) -> PyResult<Bound<PyDict>> {
    let (regions, borders) = (found.regions.iter(), found.borders.iter());
    let count = found.regions.len();
    let bbox = regions.clone().flat_map(|region| region.bbox.map(i64::from));
    let centroid = regions.clone().flat_map(|region| region.centroid);
    let dict = PyDict::new(py);
    dict.set_item(
        "models",
        PyArray1::from_iter(py, regions.clone().map(|region| region.model as u8)),
    )?;
    dict.set_item("area", PyArray1::from_iter(py, regions.map(|region| region.area as i64)))?;
    dict.set_item("bbox", PyArray1::from_iter(py, bbox).reshape([count, 4])?)?;
    dict.set_item("centroid", PyArray1::from_iter(py, centroid).reshape([count, 2])?)?;
    dict.set_item(
        "label_a",
        PyArray1::from_iter(py, borders.clone().map(|border| border.labels[0] as i32)),
    )?;
    dict.set_item(
        "label_b",
        PyArray1::from_iter(py, borders.clone().map(|border| border.labels[1] as i32)),
    )?;
    dict.set_item(
        "length",
        PyArray1::from_iter(py, borders.clone().map(|border| border.length as i64)),
    )?;
    dict.set_item("strength", PyArray1::from_iter(py, borders.map(|border| border.strength)))?;
    dict.set_item("labels", label_array(py, found.labels)?)?;
    dict.set_item("atom_labels", label_array(py, found.atom_labels)?)?;
    dict.set_item("log_prob", found.log_prob)?;
    dict.set_item("beta", found.beta)?;
    dict.set_item("moves", moves_dict(py, found.tally, Move::Exchange)?)?;
    Ok(dict)
}

/// The moves of a tally, without the one that its call never makes.
pub fn moves_dict(py: Python, tally: Tally, unused: Move) -> PyResult<Bound<PyDict>> {
    let kinds = Move::ALL.into_iter().filter(|&kind| kind != unused);
    kinds.map(|kind| (kind.name(), (tally.proposed(kind), tally.accepted(kind)))).into_py_dict(py)
}
