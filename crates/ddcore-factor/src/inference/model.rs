//! A graph made ready for one arithmetic: cut down to the allowed states, with its unary factors
//! folded into the variables and every table scaled so that its greatest entry is about one.

use std::collections::HashMap;
use std::marker::PhantomData;

use ddcore_host::checkpoint_at;

use super::domains::Domains;
use super::semiring::{LogSum, OutOfRange, Semiring, SumProduct, extremes};
use crate::factor_graph::entry;
use crate::ragged::Ragged;

/// A plain number that is still far enough from underflow to keep all its digits.
pub const TINY: f64 = 1e-300;

/// The factors that still join several variables.
#[derive(Default)]
pub struct Structure {
    pub sizes: Vec<u32>,
    pub scopes: Ragged<u32>,
    /// Which factor of the graph each one is.
    pub origins: Vec<u32>,
}

impl Structure {
    pub fn new(domains: &Domains) -> Self {
        let mut structure = Self { sizes: domains.sizes.clone(), ..Self::default() };
        for (factor, scope) in domains.graph.scopes.iter().enumerate() {
            let free = scope.iter().copied().filter(|&v| domains.sizes[v as usize] > 1);
            if free.clone().nth(1).is_some() {
                structure.scopes.push(free);
                structure.origins.push(factor as u32);
            }
        }
        structure
    }

    /// The factors at each variable.
    pub fn incidence(&self) -> Ragged<u32> {
        let places = self.scopes.iter().zip(0..).flat_map(|(scope, factor)| {
            scope.iter().map(move |&variable| (variable as usize, factor))
        });
        Ragged::grouped(self.sizes.len(), places)
    }

    /// The number of joint states of some variables.
    pub fn joint_states(&self, variables: &[u32]) -> f64 {
        variables.iter().map(|&variable| f64::from(self.sizes[variable as usize])).product()
    }
}

pub struct Model<'a, S> {
    pub structure: &'a Structure,
    pub unaries: Ragged<f64>,
    tables: Ragged<f64>,
    table_of: Vec<u32>,
    /// What each table was divided by, and whether that is a log.
    divisors: Vec<(f64, bool)>,
    /// What the unaries were divided by.
    scale: Scale,
    arithmetic: PhantomData<fn() -> S>,
}

/// A product of many numbers, which takes a logarithm only when it nears the end of its range.
#[derive(Clone, Copy)]
pub struct Scale {
    plain: f64,
    log: f64,
}

impl Scale {
    pub const ONE: Self = Self { plain: 1.0, log: 0.0 };

    pub fn multiply(&mut self, value: f64, is_log: bool) {
        if is_log {
            self.log += value;
        } else if (1e-150..1e150).contains(&(self.plain * value)) {
            self.plain *= value;
        } else {
            *self = Self { plain: 1.0, log: self.ln() + value.ln() };
        }
    }

    pub fn ln(self) -> f64 {
        self.log + self.plain.ln()
    }
}

impl<'a, S: Semiring> Model<'a, S> {
    fn neutral(structure: &'a Structure) -> Self {
        Self {
            structure,
            unaries: Ragged::filled(structure.sizes.iter().map(|&size| size as usize), S::ONE),
            tables: Ragged::default(),
            table_of: Vec::with_capacity(structure.scopes.len()),
            divisors: Vec::new(),
            scale: Scale::ONE,
            arithmetic: PhantomData,
        }
    }

    pub fn new(domains: &Domains, structure: &'a Structure) -> Result<Self, OutOfRange> {
        let (graph, mut model) = (domains.graph, Self::neutral(structure));
        // Factors that shared a table still do, if they keep the same entries of it.
        let (mut whole, mut sliced) = (vec![u32::MAX; graph.table_count()], HashMap::new());
        let (mut entries, mut kept) = (Vec::new(), Vec::new());
        let any_shared = graph.table_count() < graph.factor_count();
        for (factor, scope) in graph.scopes.iter().enumerate() {
            checkpoint_at(factor);
            let (id, is_whole) = (graph.table_of(factor), domains.are_whole(scope));
            let (values, log) = graph.table(id);
            let mut load = |into: &mut Vec<f64>| {
                let start = into.len();
                if is_whole {
                    into.extend_from_slice(values);
                } else {
                    domains.entries(scope, &mut entries);
                    into.extend(entries.iter().map(|&entry| values[entry as usize]));
                }
                convert::<S>(&mut into[start..], log)
            };
            if structure.origins.get(model.table_of.len()) == Some(&(factor as u32)) {
                let mut own = u32::MAX;
                let table = if is_whole {
                    &mut whole[id.index()]
                } else if !any_shared {
                    &mut own
                } else {
                    let masks: Vec<_> =
                        scope.iter().map(|&v| &domains.allowed[v as usize]).collect();
                    sliced.entry((id, masks)).or_insert(u32::MAX)
                };
                if *table == u32::MAX {
                    *table = model.tables.len() as u32;
                    model.divisors.push((load(&mut model.tables.values)?, log));
                    model.tables.push([]);
                }
                model.table_of.push(*table);
            } else {
                kept.clear();
                model.scale.multiply(load(&mut kept)?, log);
                if let Some(&variable) = scope.iter().find(|&&v| domains.sizes[v as usize] > 1) {
                    model.fold(variable as usize, &kept)?;
                }
            }
        }
        Ok(model)
    }

    /// A model with a table for each factor, from the logs of the unaries and then of the tables.
    pub fn of_logs(structure: &'a Structure, logs: impl Iterator<Item = f64>) -> Self {
        let sizes = structure.scopes.iter().map(|scope| structure.joint_states(scope) as usize);
        let mut model = Self::neutral(structure);
        model.tables = Ragged::filled(sizes, S::ONE);
        model.table_of.extend(0..structure.scopes.len() as u32);
        let values = model.unaries.values.iter_mut().chain(&mut model.tables.values);
        values.zip(logs).for_each(|(value, log)| *value = log);
        model
    }

    /// Where the terms of a labeling lie among those logs.
    pub fn places(&self, states: &[u32]) -> impl Iterator<Item = usize> {
        let Structure { sizes, scopes, .. } = self.structure;
        let unaries = self.unaries.starts.iter().zip(states).map(|(start, &s)| start + s as usize);
        let tables = self.tables.starts.iter().zip(scopes.iter());
        let first = self.unaries.values.len();
        unaries.chain(tables.map(move |(start, scope)| first + start + entry(scope, sizes, states)))
    }

    fn fold(&mut self, variable: usize, table: &[f64]) -> Result<(), OutOfRange> {
        let unary = &mut self.unaries[variable];
        unary.iter_mut().zip(table).for_each(|(value, &by)| *value = S::mul(*value, by));
        // No allowed state has a unary of zero, so one that is small has underflowed or soon may.
        if !S::HOLDS_LOGS && unary.iter().any(|&value| value < TINY) {
            return Err(OutOfRange);
        }
        let most = extremes::<S>(unary).1;
        if most != S::ONE {
            unary.iter_mut().for_each(|value| *value = S::div(*value, most));
            self.scale.multiply(most, S::HOLDS_LOGS);
        }
        Ok(())
    }

    #[inline(always)]
    pub fn table(&self, factor: usize) -> &[f64] {
        &self.tables[self.table_of[factor] as usize]
    }

    /// A factor's value at a labeling.
    pub fn value(&self, factor: usize, states: &[u32]) -> f64 {
        self.table(factor)[entry(&self.structure.scopes[factor], &self.structure.sizes, states)]
    }

    /// The product of all unaries and factors at a labeling.
    pub fn score(&self, states: &[u32]) -> f64 {
        let unaries = self.unaries.iter().zip(states).map(|(unary, &state)| unary[state as usize]);
        let factors = (0..self.table_of.len()).map(|factor| self.value(factor, states));
        unaries.chain(factors).fold(S::ONE, S::mul)
    }

    /// Room for a distribution over each factor's scope.
    pub fn factor_tables(&self, value: f64) -> Ragged<f64> {
        Ragged::filled((0..self.table_of.len()).map(|factor| self.table(factor).len()), value)
    }

    /// The log of all that the graph's weights were divided by.
    pub fn log_scale(&self) -> f64 {
        let mut scale = self.scale;
        for &table in &self.table_of {
            let (divisor, is_log) = self.divisors[table as usize];
            scale.multiply(divisor, is_log);
        }
        scale.ln()
    }
}

/// Divides potentials, or their logs, by the greatest, which it returns, and brings them into `S`.
fn convert<S: Semiring>(values: &mut [f64], log: bool) -> Result<f64, OutOfRange> {
    let (least, most) =
        if log { extremes::<LogSum>(values) } else { extremes::<SumProduct>(values) };
    let each = values.iter_mut();
    match (S::HOLDS_LOGS, log) {
        (true, true) => each.for_each(|value| *value -= most),
        (true, false) => {
            let shift = most.ln();
            each.for_each(|value| *value = value.ln() - shift);
        }
        (false, true) if least - most >= TINY.ln() => {
            each.for_each(|value| *value = (*value - most).exp())
        }
        (false, false) if least / most >= TINY && (TINY..TINY.recip()).contains(&most) => {
            let scale = most.recip();
            each.for_each(|value| *value *= scale)
        }
        _ => return Err(OutOfRange),
    }
    Ok(most)
}
