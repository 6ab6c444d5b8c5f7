//! The one way to fail.

use crate::potts::MOST_WEIGHT;
use crate::selection::MOST_COST;

/// Why a model cannot be built, read or solved.
#[derive(Debug, Clone, PartialEq, thiserror::Error)]
#[allow(missing_docs, reason = "the messages document the variants")]
pub enum FactorError {
    #[error("{name} has {found} values; it needs {needed}")]
    Length { name: &'static str, found: usize, needed: usize },
    #[error("unary needs at least one label")]
    NoLabels,

    // Factor graphs, and their files.
    #[error("variable {0} has no states; a cardinality must be at least 1")]
    NoStates(usize),
    #[error("the graph would have over 2**28 {0}, which is the most supported")]
    TooLarge(&'static str),
    #[error("there is no variable {variable}: the graph has {count}, numbered from 0")]
    NoSuchVariable { variable: u32, count: usize },
    #[error("variable {variable} has no state {state}: it has {count}, numbered from 0")]
    NoSuchState { variable: u32, state: u32, count: u32 },
    #[error("variable {0} appears twice in one factor; list each once")]
    Repeated(u32),
    #[error("a table has {found} entries, but its variables have {needed} joint states")]
    TableSize { found: usize, needed: usize },
    #[error("a table holds {0:?}; potentials must be finite and not negative")]
    Potential(f64),
    #[error("a table holds {0:?}; log-potentials must be -inf, or within 1e290 of 0")]
    LogPotential(f64),
    #[error(
        "the evidence is impossible: the factors give probability 0 to every labeling that agrees \
         with it; check the observed states and the zeros in the tables"
    )]
    Impossible,
    #[error(
        "exact inference needs over {needed} bytes, more than the system or memory={allowed} \
         allows; raise memory, or use the method \"auto\" or \"loopy\""
    )]
    Memory { needed: u64, allowed: u64 },
    #[error(
        "factor {factor} has a log-potential of {log:?}, and a UAI file holds plain numbers; \
         shift its logs to within 700 of 0"
    )]
    Unwritable { factor: usize, log: f64 },
    #[error("line {line}: {cause}")]
    Malformed { line: usize, cause: String },

    // Potts models.
    #[error("weights[{edge}] is {weight}; weights must be finite and not negative")]
    Weight { edge: usize, weight: f64 },
    #[error("the weights add up to more than {MOST_WEIGHT:e}; scale the energy down")]
    TotalWeight,
    #[error("a unary cost of node {node} is {cost}; use finite costs, or +inf to forbid a label")]
    Cost { node: usize, cost: f64 },
    #[error("every unary cost of node {node} is infinite; allow it at least one label")]
    Infeasible { node: usize },
    #[error("{method} needs two labels, and this model has {labels}; use div_m_best")]
    NotBinary { method: &'static str, labels: usize },

    // Region selection.
    #[error("region {region} must list superpixels that exist, ascending and once each")]
    Region { region: usize },
    #[error("pair {pair} must name two different regions of the dictionary")]
    Pair { pair: usize },
    #[error(
        "a unary cost of region {region} is {cost:e}; use costs within ±{MOST_COST:e}, \
         or +inf to forbid a label"
    )]
    Unary { region: usize, cost: f64 },
    #[error("a pairwise cost is {cost:e}; use finite costs within ±{MOST_COST:e}")]
    Pairwise { cost: f64 },
    #[error("start must cover each superpixel once, with regions and labels that are allowed")]
    Start,
    #[error("superpixel {superpixel} lies in no region that has an allowed label")]
    Uncovered { superpixel: usize },
    #[error("no choice of these regions covers everything exactly once")]
    NoCover,
    #[error("the search for regions that cover everything exactly once gave up; some may exist")]
    GaveUp,
}

pub(crate) fn check_length(
    name: &'static str,
    found: usize,
    needed: usize,
) -> Result<(), FactorError> {
    if found == needed { Ok(()) } else { Err(FactorError::Length { name, found, needed }) }
}
