//! Discrete variables, the tables that score them, and what has been observed.

use ddcore_host::checkpoint_at;

use crate::FactorError;
use crate::ragged::Ragged;

/// The most states of all variables together, entries of all tables, and places in all scopes.
pub(crate) const MAX_ENTRIES: usize = 1 << 28;
/// Sums of logs up to this size stay finite.
const LARGEST_LOG: f64 = 1e290;

/// A table of one graph, which any number of its factors may share.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub struct TableId(pub(crate) u32);

impl TableId {
    /// Tables are numbered from 0 as they are added.
    pub fn index(self) -> usize {
        self.0 as usize
    }
}

/// A distribution over discrete variables that is proportional to a product of factors.
///
/// A factor is a table over some variables, its scope. The last of them changes fastest.
///
/// ```
/// use ddcore_factor::{FactorGraph, Inference};
///
/// let mut graph = FactorGraph::new(vec![2; 3])?;
/// let agree = graph.add_table(&[3.0, 1.0, 1.0, 3.0])?;
/// graph.add_factor(&[0, 1], agree)?;
/// graph.add_factor(&[1, 2], agree)?;
/// graph.observe(0, Some(1))?;
/// let marginals = graph.marginals(&Inference::default())?;
/// assert!((marginals.variable(2)[1] - 0.625).abs() < 1e-12);
/// # Ok::<(), ddcore_factor::FactorError>(())
/// ```
#[derive(Debug, Clone, PartialEq)]
pub struct FactorGraph {
    cardinalities: Vec<u32>,
    evidence: Vec<Option<u32>>,
    pub(crate) scopes: Ragged<u32>,
    table_ids: Vec<TableId>,
    /// Tables are kept as they were given, so that neither form loses range or digits.
    tables: Ragged<f64>,
    holds_logs: Vec<bool>,
}

impl FactorGraph {
    /// Variables with so many states each, and no factors.
    pub fn new(cardinalities: Vec<u32>) -> Result<Self, FactorError> {
        if let Some(variable) = cardinalities.iter().position(|&count| count == 0) {
            return Err(FactorError::NoStates(variable));
        }
        if cardinalities.iter().map(|&count| u64::from(count)).sum::<u64>() > MAX_ENTRIES as u64 {
            return Err(FactorError::TooLarge("states"));
        }
        Ok(Self {
            evidence: vec![None; cardinalities.len()],
            cardinalities,
            scopes: Ragged::default(),
            table_ids: Vec::new(),
            tables: Ragged::default(),
            holds_logs: Vec::new(),
        })
    }

    /// Adds a table of potentials, which inference takes up faster than logs.
    pub fn add_table(&mut self, potentials: &[f64]) -> Result<TableId, FactorError> {
        self.store(potentials, false)
    }

    /// Adds a table of the natural logs of potentials.
    pub fn add_log_table(&mut self, logs: &[f64]) -> Result<TableId, FactorError> {
        self.store(logs, true)
    }

    pub(crate) fn store(&mut self, values: &[f64], log: bool) -> Result<TableId, FactorError> {
        check_values(values, log)?;
        if self.tables.values.len() + values.len() > MAX_ENTRIES {
            return Err(FactorError::TooLarge("table entries"));
        }
        self.tables.push(values.iter().copied());
        self.holds_logs.push(log);
        Ok(TableId(self.holds_logs.len() as u32 - 1))
    }

    /// Adds a factor and returns its number.
    pub fn add_factor(&mut self, scope: &[u32], table: TableId) -> Result<usize, FactorError> {
        check_size(self.tables[table.index()].len(), self.joint_states(scope)?)?;
        if self.scopes.values.len() + scope.len() > MAX_ENTRIES {
            return Err(FactorError::TooLarge("places in scopes"));
        }
        self.scopes.push(scope.iter().copied());
        self.table_ids.push(table);
        Ok(self.table_ids.len() - 1)
    }

    /// Adds `count` factors whose scopes of equal length lie end to end, or none if one is wrong.
    ///
    /// `tables` holds one table of `size` entries for all, or one for each; with `log`, their logs.
    pub fn add_factors(
        &mut self,
        count: usize,
        scopes: &[u32],
        size: usize,
        tables: &[f64],
        log: bool,
    ) -> Result<(), FactorError> {
        let (factors_before, tables_before) = (self.factor_count(), self.table_count());
        let (arity, shared) = (scopes.len() / count.max(1), tables.len() == size);
        check_size(tables.len(), if shared { size } else { size.saturating_mul(count) })?;
        let outcome = (0..count).try_for_each(|factor| {
            let table = match shared && factor > 0 {
                true => TableId(tables_before as u32),
                false => self.store(&tables[factor * size..][..size], log)?,
            };
            self.add_factor(&scopes[factor * arity..][..arity], table).map(drop)
        });
        if outcome.is_err() {
            self.scopes.truncate(factors_before);
            self.table_ids.truncate(factors_before);
            self.tables.truncate(tables_before);
            self.holds_logs.truncate(tables_before);
        }
        outcome
    }

    /// Fixes a variable at a state, or with `None` frees it again.
    pub fn observe(&mut self, variable: u32, state: Option<u32>) -> Result<(), FactorError> {
        let count = self.cardinality(variable)?;
        if let Some(state) = state.filter(|&state| state >= count) {
            return Err(FactorError::NoSuchState { variable, state, count });
        }
        self.evidence[variable as usize] = state;
        Ok(())
    }

    /// The number of states of each variable.
    pub fn cardinalities(&self) -> &[u32] {
        &self.cardinalities
    }

    /// The observed state of each variable.
    pub fn evidence(&self) -> &[Option<u32>] {
        &self.evidence
    }

    /// Factors are numbered from 0 as they are added.
    pub fn factor_count(&self) -> usize {
        self.table_ids.len()
    }

    /// The number of distinct tables.
    pub(crate) fn table_count(&self) -> usize {
        self.holds_logs.len()
    }

    /// The variables of a factor.
    pub fn scope(&self, factor: usize) -> &[u32] {
        &self.scopes[factor]
    }

    /// The table of a factor.
    pub fn table_of(&self, factor: usize) -> TableId {
        self.table_ids[factor]
    }

    /// A table as it was given, and whether that was as logs.
    pub fn table(&self, table: TableId) -> (&[f64], bool) {
        (&self.tables[table.index()], self.holds_logs[table.index()])
    }

    /// All tables, in the order of their numbers.
    pub fn tables(&self) -> impl Iterator<Item = TableId> + use<> {
        (0..self.table_count() as u32).map(TableId)
    }

    /// The log of the product of all factors at a labeling. Evidence plays no part.
    pub fn log_score(&self, states: &[u32]) -> f64 {
        let term = |factor| {
            checkpoint_at(factor);
            let (values, log) = self.table(self.table_of(factor));
            let value = values[entry(self.scope(factor), &self.cardinalities, states)];
            if log { value } else { value.ln() }
        };
        (0..self.factor_count()).map(term).sum()
    }

    fn cardinality(&self, variable: u32) -> Result<u32, FactorError> {
        let count = self.cardinalities.len();
        let found = self.cardinalities.get(variable as usize);
        found.copied().ok_or(FactorError::NoSuchVariable { variable, count })
    }

    /// The size of a table over a scope, which is checked.
    pub(crate) fn joint_states(&self, scope: &[u32]) -> Result<usize, FactorError> {
        let mut size = 1_usize;
        for &variable in scope {
            size = size.saturating_mul(self.cardinality(variable)? as usize);
        }
        if size > MAX_ENTRIES {
            return Err(FactorError::TooLarge("table entries"));
        }
        // Variables with one state let a scope be of any length.
        let repeated = if scope.len() <= 32 {
            (1..scope.len()).find(|&at| scope[..at].contains(&scope[at])).map(|at| scope[at])
        } else {
            let mut seen = std::collections::HashSet::new();
            scope.iter().copied().find(|&variable| !seen.insert(variable))
        };
        repeated.map_or(Ok(size), |variable| Err(FactorError::Repeated(variable)))
    }
}

/// Where a labeling falls in a table over `scope`.
pub(crate) fn entry(scope: &[u32], cardinalities: &[u32], states: &[u32]) -> usize {
    let step = |at, &v: &u32| at * cardinalities[v as usize] as usize + states[v as usize] as usize;
    scope.iter().fold(0, step)
}

fn check_size(found: usize, needed: usize) -> Result<(), FactorError> {
    if found == needed { Ok(()) } else { Err(FactorError::TableSize { found, needed }) }
}

pub(crate) fn check_values(values: &[f64], log: bool) -> Result<(), FactorError> {
    let fits = |value: f64| match log {
        true => value.abs() <= LARGEST_LOG || value == f64::NEG_INFINITY,
        false => (0.0..f64::INFINITY).contains(&value),
    };
    match values.iter().find(|&&value| !fits(value)) {
        Some(&value) if log => Err(FactorError::LogPotential(value)),
        Some(&value) => Err(FactorError::Potential(value)),
        None => Ok(()),
    }
}
