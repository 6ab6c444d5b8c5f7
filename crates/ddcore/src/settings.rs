//! The fitted constants, which the recipes under `training/` write, and the work of each effort.

use ddcore_host::Lazy;
use ddcore_sampler::{MoveMix, Prior, Run, Schedule};
use serde::{Deserialize, Serialize};

use crate::explore::{BOUNDARY_TERMS, PAIR_TERMS};
use crate::{Effort, ModelKind};

/// The weights of a posterior, for pixels of the reference size.
#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub struct Weights {
    /// The prior at scale 1.
    #[serde(flatten)]
    pub prior: Prior,
    /// The nats that a pixel of boundary earns where the edge cue is 1.
    pub evidence: f64,
    /// The power to which the mean edge cue between two atoms is raised.
    pub edge_power: f64,
    /// The correlation area up to which pixels count as independent.
    pub independent_area: f64,
    /// Beyond it, `beta` falls as this power of the correlation area.
    pub beta_power: f64,
    /// The weight of a pixel's filter responses, as a share of `beta`.
    pub texture_share: f64,
    /// The weight of a pixel's features.
    pub feature_beta: f64,
    /// A variance of each feature that no region needs to explain.
    pub feature_floor: f64,
}

/// The weights of the logistic functions that turn shares of draws into probabilities.
#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub struct Calibration {
    /// For a boundary between atoms.
    pub boundary: [f64; BOUNDARY_TERMS],
    /// For a pair of pixels.
    pub pair: [f64; PAIR_TERMS],
}

/// Everything that was fitted.
#[derive(Clone, Copy, Debug, Deserialize)]
pub struct Fitted {
    /// The weights that go with the classic cues.
    pub classic: Weights,
    /// The weights that go with the learned cues.
    pub learned: Weights,
    /// The calibration that goes with the classic cues.
    pub classic_calibration: Calibration,
    /// The calibration that goes with the learned cues.
    pub learned_calibration: Calibration,
    /// The models' offsets for grey images.
    pub grey_offsets: [f64; ModelKind::ALL.len()],
    /// The models' offsets for colour images.
    pub colour_offsets: [f64; ModelKind::ALL.len()],
}

/// The shipped constants.
pub static FITTED: Lazy<Fitted> =
    Lazy::new(|| serde_json::from_str(include_str!("fitted.json")).expect("valid constants"));

/// How boundaries are refined pixel by pixel.
#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub struct Finish {
    /// The cost of parting two pixels where there is no edge.
    pub tension: f32,
    /// An edge of 1 divides that cost by one more than this, as far as pixels do not speak for themselves.
    pub slack: f32,
    /// A pixel's colour has the weight `beta` to this power: along a line, correlation costs less.
    pub beta_power: f64,
    /// The weight of a pixel's filter responses.
    pub texture_beta: f64,
    /// The temperature at which annealing starts.
    pub temperature: f64,
    /// The sweeps where `beta` is 0 and where it is 1. The more that single pixels count, the
    /// further boundaries have to wander through their noise.
    pub sweeps: [f64; 2],
}

/// The distribution that an ensemble is drawn from, and how long to sample it.
#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub struct Exploration {
    /// The scale at which greedy merging forms the pieces that regions are made of.
    pub piece_scale: f64,
    /// The scales of the finest and the coarsest rung. Those between are evenly spaced in ratio.
    pub scale_range: [f64; 2],

    /// The number of rungs.
    pub rungs: usize,
    /// The energy is divided by this: the model is no exact account of how people see.
    pub temperature: f64,
    /// A further cost of a region, after that division, which keeps heat from making confetti.
    pub region_cost: f64,
    /// The number of chains, each with a replica on every rung.
    pub chains: usize,
    /// Whether chains start from one region, from all pieces and from greedy's answer in turn,
    /// or all from the last.
    pub dispersed: bool,
    /// How long each runs.
    #[serde(flatten)]
    pub run: Run,
}

/// All the work of one call.
#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub struct Plan {
    /// The search on the atoms.
    pub search: Schedule,
    /// The refinement of its answer.
    pub finish: Finish,
}

impl Effort {
    /// The ensemble that this effort stands for. Every effort draws from the same distribution.
    pub fn exploration(self) -> Exploration {
        let (chains, dispersed, run) = match self {
            Self::Fast => (2, false, Run { warm_up: 2, draws: 4, thin: 1 }),
            Self::Default => (2, false, Run { warm_up: 4, draws: 20, thin: 1 }),
            Self::Thorough => (4, true, Run { warm_up: 200, draws: 100, thin: 6 }),
        };
        Exploration {
            piece_scale: 0.4,
            scale_range: [0.6, 2.6],
            rungs: 8,
            temperature: 16.0,
            region_cost: 2.0,
            chains,
            dispersed,
            run,
        }
    }

    /// The work that this effort stands for.
    pub fn plan(self) -> Plan {
        let mix = |diffusion, swendsen_wang, split_merge, switch, adaptation| MoveMix {
            diffusion,
            swendsen_wang,
            split_merge,
            switch,
            adaptation,
        };
        let search = Schedule {
            chains: 2,
            rounds: 1,
            rounds_for_pixels: 2.5,
            cycles: 1,
            atoms_per_node: [12.0, 48.0],
            levels: 2,
            coarse_sweeps: 4,
            fine_sweeps: 3,
            // On the atoms, cluster moves are dear, and coarse graphs have done their work.
            mixes: [mix(2.0, 0.6, 0.6, 0.2, 0.2), mix(1.5, 0.0, 0.0, 0.0, 0.0)],
            temperatures: [0.4, 0.3],
            hope: 0.7,
        };
        let finish = Finish {
            tension: 1.1,
            slack: 5.0,
            beta_power: 0.3,
            texture_beta: 0.1,
            temperature: 1.6,
            sweeps: [3.0, 60.0],
        };
        match self {
            Self::Fast => Plan {
                search: Schedule { rounds: 0, rounds_for_pixels: 0.0, ..search },
                finish: Finish { sweeps: [2.0, 20.0], ..finish },
            },
            Self::Default => Plan { search, finish },
            Self::Thorough => Plan {
                search: Schedule {
                    chains: 4,
                    rounds: 16,
                    rounds_for_pixels: 0.0,
                    cycles: 3,
                    atoms_per_node: [8.0, 80.0],
                    levels: 2,
                    coarse_sweeps: 6,
                    fine_sweeps: 3,
                    mixes: [mix(1.0, 1.0, 1.0, 1.0, 1.0), mix(2.0, 0.1, 0.1, 1.0, 1.0)],
                    temperatures: [1.2, 0.7],
                    hope: 12.0,
                },
                finish: Finish { sweeps: [20.0, 300.0], ..finish },
            },
        }
    }
}
