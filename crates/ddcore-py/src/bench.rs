//! A posterior's inner controls, for the recipes under `training/` and the benchmarks. No user API.

use ddcore::graph::Partition;
use ddcore::sampler::models::ModelKind;
use ddcore::sampler::{Generator, Guidance, Particles, greedy, search};
use ddcore::settings::Plan;
use ddcore::{Effort, Options};
use ddcore_host::with_laps;
use numpy::{PyArray1, PyReadonlyArray2};
use pyo3::prelude::*;
use pyo3::types::PyDict;

use crate::ensemble::{Draws, ensemble_dict, pairs};
use crate::posterior::{Posterior, segmentation_dict};
use crate::value_error;

/// An edge between atoms: its two atoms, its length and the calibration's terms.
type EdgeRow = ([u32; 2], f64, Vec<f64>);

/// Weights and plans cross as JSON.
#[pyclass(module = "ddcore._core", frozen)]
pub struct Workbench(Py<Posterior>);

#[pymethods]
impl Workbench {
    #[new]
    fn new(posterior: Py<Posterior>) -> Self {
        Self(posterior)
    }

    #[staticmethod]
    fn plan(effort: &str) -> PyResult<String> {
        serde_json::to_string(&effort.parse::<Effort>().map_err(value_error)?.plan())
            .map_err(value_error)
    }

    fn set_weights(&self, py: Python, weights: &str) -> PyResult<()> {
        self.0
            .try_borrow_mut(py)?
            .inner
            .set_weights(serde_json::from_str(weights).map_err(value_error)?);
        Ok(())
    }

    fn segment<'py>(&self, py: Python<'py>, plan: &str, seed: u64) -> PyResult<Bound<'py, PyDict>> {
        let (Posterior { inner, input, workers }, plan) = (&*self.0.try_borrow(py)?, parse(plan)?);
        segmentation_dict(
            py,
            workers.run(py, None, |monitor| inner.segment(&input.view()?, &plan, seed, monitor))?,
        )
    }

    /// The milliseconds that each stage of `segment` takes on the image, with default options.
    fn stages(&self, py: Python, effort: &str) -> PyResult<Vec<(&'static str, f64)>> {
        let Posterior { input, workers, .. } = &*self.0.try_borrow(py)?;
        let effort = effort.parse().map_err(value_error)?;
        workers.run(py, None, |_| {
            let image = input.view()?;
            let (found, laps) =
                with_laps(|| ddcore::segment(&image, &Options::default(), effort, 0));
            found?;
            Ok(laps.into_iter().map(|(stage, time)| (stage, 1e3 * time.as_secs_f64())).collect())
        })
    }

    /// Searches from "greedy", "whole" or "atoms" until the plan ends or the energy is under `goal`.
    /// `guidance` says whether to use partition particles and cue particles; it makes them afresh.
    #[pyo3(signature = (plan, seed, start = "greedy", guidance = None, goal = None))]
    fn search<'py>(
        &self,
        py: Python<'py>,
        plan: &str,
        seed: u64,
        start: &str,
        guidance: Option<(bool, bool)>,
        goal: Option<f64>,
    ) -> PyResult<(Bound<'py, PyArray1<u32>>, f64)> {
        let (Posterior { inner, workers, .. }, plan) = (&*self.0.try_borrow(py)?, parse(plan)?);
        let posterior = inner.on_atoms();
        let best = workers.run(py, None, |monitor| {
            let fresh = guidance.map(|(partitions, cues)| {
                Particles::new(
                    &posterior.graph,
                    &posterior.atoms,
                    &posterior.boundaries,
                    Guidance { partitions, cues },
                )
            });
            let start = match start {
                "whole" => posterior.explain(Partition::whole(&posterior.graph)),
                "atoms" => posterior.explain(Partition::singletons(&posterior.graph)),
                _ => greedy(posterior),
            };
            let particles = fresh.as_ref().unwrap_or_else(|| inner.particles());
            Ok(search(
                posterior,
                particles,
                start,
                &plan.search,
                &mut Generator::new(seed),
                |done, best| monitor(done) && goal.is_none_or(|goal| best.energy > goal),
            )
            .0)
        })?;
        Ok((PyArray1::from_slice(py, best.partition.labels()), best.energy))
    }

    #[staticmethod]
    fn exploration(effort: &str) -> PyResult<String> {
        serde_json::to_string(&effort.parse::<Effort>().map_err(value_error)?.exploration())
            .map_err(value_error)
    }

    fn explore<'py>(
        &self,
        py: Python<'py>,
        exploration: &str,
        seed: u64,
    ) -> PyResult<Bound<'py, PyDict>> {
        let Posterior { inner, input, workers } = &*self.0.try_borrow(py)?;
        let (plan, finish) = (
            serde_json::from_str(exploration).map_err(value_error)?,
            Effort::Default.plan().finish,
        );
        ensemble_dict(
            py,
            workers.run(py, None, |monitor| {
                inner.explore(&input.view()?, 5, (&plan, &finish), seed, monitor)
            })?,
            &plan,
        )
    }

    /// Greedy merging of the atoms at each of the ladder's scales, as if those were draws.
    fn greedy_draws(&self, py: Python, exploration: &str) -> PyResult<Draws> {
        let Posterior { inner, workers, .. } = &*self.0.try_borrow(py)?;
        let plan = serde_json::from_str(exploration).map_err(value_error)?;
        workers.run(py, None, |_| Ok(Draws(inner.greedy_draws(&plan))))
    }

    fn boundary_terms(&self, py: Python, draws: &Draws) -> PyResult<Vec<EdgeRow>> {
        let inner = &self.0.try_borrow(py)?.inner;
        let edges = inner.on_atoms().graph.ends().iter().zip(&inner.on_atoms().boundaries);
        let terms = inner.boundary_terms(&draws.0).map_err(value_error)?;
        Ok(edges
            .zip(terms)
            .map(|((&ends, boundary), terms)| (ends, boundary.length, terms.to_vec()))
            .collect())
    }

    fn pair_terms(
        &self,
        py: Python,
        draws: &Draws,
        p: PyReadonlyArray2<i64>,
        q: PyReadonlyArray2<i64>,
    ) -> PyResult<Vec<Option<Vec<f64>>>> {
        let (Posterior { inner, input, workers }, pairs) =
            (&*self.0.try_borrow(py)?, pairs(&p, &q)?);
        let terms =
            workers.run(py, None, |_| inner.pair_terms(&input.view()?, &draws.0, &pairs))?;
        Ok(terms.into_iter().map(|terms| terms.map(Vec::from)).collect())
    }

    /// For the whole image as one region: each model's energy without its offset, and the factor
    /// that its offset has there.
    fn model_energies(&self, py: Python) -> PyResult<Vec<(f64, f64)>> {
        let this = self.0.try_borrow(py)?;
        let posterior = this.inner.on_atoms();
        let regions = posterior.regions(&Partition::whole(&posterior.graph));
        let region = regions.first().ok_or_else(|| value_error("the image is fully masked"))?;
        let with_offsets = |offset: f64, kind| {
            let mut energy = (*posterior.energy).clone();
            energy.likelihood.offsets.fill(offset);
            energy.best_model(region, &[kind]).1
        };
        Ok(ModelKind::ALL
            .map(|kind| {
                (with_offsets(0.0, kind), with_offsets(1.0, kind) - with_offsets(0.0, kind))
            })
            .to_vec())
    }
}

fn parse(plan: &str) -> PyResult<Plan> {
    serde_json::from_str(plan).map_err(value_error)
}
