//! The energy of one region and of one boundary, in nats.

use ddcore_graph::Boundary;
use serde::{Deserialize, Serialize};

use crate::codebook::Codebook;
use crate::math::{ln, ln_sum_exp};
use crate::models::ascent::ascend;
use crate::models::mixture::{Mixture, Window};
use crate::models::{Model, ModelKind, features, gaussian, histogram, shading, texture};
use crate::statistics::Statistics;

/// The exponent of the area term: under 1, so that one large region costs less than two small ones.
const AREA_EXPONENT: f64 = 0.9;

/// The prior of Tu and Zhu, in nats.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct Prior {
    /// The cost of a region.
    pub region: f64,
    /// The cost of a pixel of boundary.
    pub length: f64,
    /// The factor on a region's area to the power 0.9.
    pub area: f64,
    /// The cost of a parameter of a region's model.
    pub complexity: f64,
}

impl Prior {
    /// The prior for another level of detail: larger is coarser.
    pub fn scaled(self, scale: f64) -> Self {
        Self {
            region: scale * self.region,
            length: scale * self.length,
            area: scale * self.area,
            ..self
        }
    }

    /// The same prior for pixels that are `side` times as wide as those it is stated for.
    pub fn for_pixels_of(self, side: f64) -> Self {
        Self {
            length: self.length * side,
            area: self.area * side.powf(2.0 * AREA_EXPONENT),
            ..self
        }
    }
}

/// How much the observations count.
#[derive(Clone, Debug)]
pub struct Likelihood {
    /// The number of colour channels, 1 to 3.
    pub channels: usize,
    /// The weight of a pixel's colour: 1 if pixels are independent.
    pub beta: f64,
    /// The variance added to each colour channel, for what quantisation hides.
    pub floor: f64,
    /// The cells of histograms and mixtures.
    pub codebook: Codebook,
    /// The weight of a pixel's filter responses.
    pub texture_beta: f64,
    /// The length of the feature vectors.
    pub feature_depth: usize,
    /// The weight of a pixel's features.
    pub feature_beta: f64,
    /// The variance added to each feature.
    pub feature_floor: f64,
    /// The calibration offset of each model in nats a pixel, in the order of [`ModelKind::ALL`].
    pub offsets: [f64; ModelKind::ALL.len()],
    /// The nats that a pixel of boundary earns where the edge cue is 1.
    pub evidence: f64,
}

impl Likelihood {
    /// Whether a region has enough weight to pay for a surface. Shortcuts of the search skip that
    /// model, the dearest to evaluate, where it has not.
    pub(crate) fn affords_shading(&self, statistics: &Statistics) -> bool {
        const LEAST_WEIGHT: f64 = 10.0;
        self.beta * statistics.area() > LEAST_WEIGHT
    }

    /// The weighted offset of a model, for one pixel.
    pub(crate) fn offset(&self, kind: ModelKind) -> f64 {
        let beta = if kind == ModelKind::Texture { self.texture_beta } else { self.beta };
        beta * self.offsets[kind as usize]
    }

    /// The log-density of a region's pixels and explicit parameters, the others integrated out.
    pub fn log_density(&self, statistics: &Statistics, model: &Model) -> f64 {
        match model {
            Model::Gaussian => gaussian::log_marginal(self, statistics),
            Model::Histogram => histogram::log_marginal(self, statistics),
            Model::Texture => texture::log_marginal(self, statistics),
            Model::Shading => shading::log_marginal(self, statistics),
            Model::Mixture(mixture) => mixture.log_joint(self, statistics),
        }
    }
}

/// The negative log posterior, term by term.
#[derive(Clone, Debug)]
pub struct Energy {
    /// The prior, for the pixels at hand.
    pub prior: Prior,
    /// The weights of the observations.
    pub likelihood: Likelihood,
    /// The models that compete, all equally likely beforehand. Distinct, and at least one.
    pub models: Vec<ModelKind>,
}

impl Energy {
    /// The energy of cutting along a boundary.
    #[inline]
    pub fn of_boundary(&self, boundary: Boundary) -> f64 {
        self.prior.length * boundary.length - self.likelihood.evidence * boundary.strength
    }

    /// The energy of a region under a model.
    pub fn of_region(&self, statistics: &Statistics, model: &Model) -> f64 {
        self.shared(statistics) + self.of_model(statistics, model)
    }

    /// The energy of a region, summed over the models that have no explicit parameters.
    pub fn of_region_marginal(&self, statistics: &Statistics) -> f64 {
        let log_densities = self.conjugate_models().map(|model| -self.of_model(statistics, &model));
        self.shared(statistics) - ln_sum_exp(log_densities)
    }

    /// The best of some models for a region, with its energy.
    pub fn best_model(&self, statistics: &Statistics, kinds: &[ModelKind]) -> (Model, f64) {
        let likelihood = &self.likelihood;
        self.best_of(statistics, kinds, || {
            Window::new(likelihood, statistics, 1.0).centre(likelihood)
        })
    }

    /// The best of all models for a region, with its energy. A mixture's parameters ascend from
    /// those of `present`, if that is one.
    pub fn adapted_model(&self, statistics: &Statistics, present: &Model) -> (Model, f64) {
        let likelihood = &self.likelihood;
        self.best_of(statistics, &self.models, || {
            let start = match present {
                Model::Mixture(mixture) => Mixture::clone(mixture),
                _ => Window::new(likelihood, statistics, 1.0).centre(likelihood),
            };
            ascend(likelihood, statistics, start)
        })
    }

    fn best_of(
        &self,
        statistics: &Statistics,
        kinds: &[ModelKind],
        mixture: impl Fn() -> Mixture,
    ) -> (Model, f64) {
        let scored = kinds.iter().map(|kind| {
            let model = kind.conjugate().unwrap_or_else(|| Model::Mixture(mixture().into()));
            let energy = self.of_model(statistics, &model);
            (model, energy)
        });
        let (model, energy) = scored.min_by(|a, b| a.1.total_cmp(&b.1)).expect("a model to choose");
        (model, self.shared(statistics) + energy)
    }

    /// The competing models whose parameters are integrated out.
    pub(crate) fn conjugate_models(&self) -> impl Iterator<Item = Model> + Clone {
        self.models.iter().filter_map(|kind| kind.conjugate())
    }

    /// The terms of a region's energy that do not depend on its model.
    pub(crate) fn shared(&self, statistics: &Statistics) -> f64 {
        let area = self.prior.area * (AREA_EXPONENT * ln(statistics.area())).exp();
        let model_choice = ln(self.models.len() as f64);
        self.prior.region + area + model_choice
            - features::log_marginal(&self.likelihood, statistics)
    }

    /// The terms that do.
    pub(crate) fn of_model(&self, statistics: &Statistics, model: &Model) -> f64 {
        let (kind, likelihood) = (model.kind(), &self.likelihood);
        self.prior.complexity * kind.parameter_count(likelihood.channels) as f64
            + statistics.area() * likelihood.offset(kind)
            - likelihood.log_density(statistics, model)
    }
}
