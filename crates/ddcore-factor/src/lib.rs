//! Inference on factor graphs. Nothing here knows what an image is.

pub mod chain;
mod error;
mod extremes;
mod factor_graph;
mod flow;
mod inference;
mod potts;
mod ragged;
pub mod selection;
mod uai;

pub use error::FactorError;
pub use factor_graph::{FactorGraph, TableId};
pub use inference::{Inference, Labeling, Marginals, Method, Report};
pub use potts::{Diversity, Potts};
