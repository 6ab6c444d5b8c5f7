//! The Python bindings: conversion, threads, signals and errors. No algorithm lives here.

mod arrays;
mod atoms;
mod bench;
mod chain;
mod ensemble;
mod factor_graph;
mod figure;
mod interactive;
mod options;
mod pools;
mod posterior;
mod potts;
mod risk;
mod scene;
mod selection;
mod supervised;
mod templates;
mod tiled;
mod warm_up;
mod workers;

use pyo3::exceptions::PyValueError;
use pyo3::prelude::*;

#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

fn value_error(error: impl ToString) -> PyErr {
    PyValueError::new_err(error.to_string())
}

/// The private extension behind the `ddcore` package.
#[pymodule(gil_used = true)]
mod _core {
    use ddcore::ModelKind;
    use pyo3::prelude::*;

    #[pymodule_export]
    use crate::arrays::{enlarge, reconstruct, region_means};
    #[pymodule_export]
    use crate::bench::Workbench;
    #[pymodule_export]
    use crate::chain::{ChainExamples, ChainStructure, sample_chain};
    #[pymodule_export]
    use crate::ensemble::Draws;
    #[pymodule_export]
    use crate::factor_graph::FactorGraph;
    #[pymodule_export]
    use crate::figure::{Figure, FigureModel};
    #[pymodule_export]
    use crate::interactive::Canvas;
    #[pymodule_export]
    use crate::posterior::Posterior;
    #[pymodule_export]
    use crate::potts::Potts;
    #[pymodule_export]
    use crate::risk::expected_losses;
    #[pymodule_export]
    use crate::scene::{Scene, SceneModel};
    #[pymodule_export]
    use crate::selection::select_regions;
    #[pymodule_export]
    use crate::templates::{
        Filtered, Grey, Layer, Template, align_parts, count_votes, describe_crops, detect_moving,
        detect_parts, detect_templates, draw_strokes, filter_clip, filter_images, follow_template,
        gabor_pairs, match_templates, pursue_wavelets, read_greys, render_wavelets, responses_at,
        score_templates, shared_sketch, widest_margins,
    };
    #[pymodule_export]
    use crate::tiled::{join_tiles, plan_tiles, segment_tile, survey_tiles};
    #[pymodule_export]
    use crate::workers::{available_cores, simulate_fault};

    #[pymodule_init]
    fn constants(module: &Bound<'_, PyModule>) -> PyResult<()> {
        crate::warm_up::warm_up(module)?;
        module.add("__version__", env!("CARGO_PKG_VERSION"))?;
        module.add("MAX_BANDS", ddcore::MAX_BANDS)?;
        module.add("MAX_PIXELS", ddcore::MAX_PIXELS)?;
        module.add("FIGURE_CONTEXT", (ddcore::figure::PLACELESS, ddcore::figure::CONTEXT_DEPTH))?;
        module.add("MAX_FIGURE_CLASSES", ddcore::figure::MAX_CLASSES)?;
        module.add("SCENE_TRAITS", ddcore::scene::TRAITS.to_vec())?;
        module.add("TRAITS", ddcore::interactive::TRAITS.to_vec())?;
        module.add("MODELS", ModelKind::ALL.map(ModelKind::name).to_vec())
    }
}
