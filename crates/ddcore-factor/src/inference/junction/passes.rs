//! The passes of messages up and down a junction tree.

use std::borrow::Cow;

use ddcore_host::checkpoint_at;
use rayon::prelude::*;

use super::Tree;
use super::clique::{Axes, Clique, TASK};
use crate::extremes::cheapest;
use crate::factor_graph::entry;
use crate::inference::model::{Model, Scale, TINY};
use crate::inference::semiring::{MaxSum, OutOfRange, Semiring, extremes};
use crate::inference::{EXACT, Marginals};
use crate::ragged::Ragged;

impl Tree {
    /// Unnormalised beliefs if `marginals` are wanted, or `None` if nothing is possible.
    pub fn sum<S: Semiring>(
        &self,
        model: &Model<S>,
        marginals: bool,
        factors: bool,
    ) -> Result<Option<Marginals>, OutOfRange> {
        let mut pass = Pass::new(self, model);
        let Some(log_partition) = pass.up(marginals)? else { return Ok(None) };
        let mut variables = if marginals { model.unaries.clone() } else { Ragged::default() };
        let mut joints = factors.then(|| model.factor_tables(S::ZERO));
        if marginals {
            pass.down(|pass, clique| {
                variables[clique].copy_from_slice(&pass.distribute(clique, joints.as_mut()));
            });
        }
        Ok(Some(Marginals {
            variables,
            factors: joints.unwrap_or_default(),
            log_partition,
            report: EXACT,
        }))
    }

    /// The best labeling, unless none is possible.
    pub fn map(&self, model: &Model<MaxSum>) -> Option<Vec<u32>> {
        let mut pass = Pass::new(self, model);
        pass.up(true).ok()??;
        let (sizes, mut states) = (&model.structure.sizes, vec![0; self.schedule.len()]);
        pass.down(|pass, clique| {
            let cost = |(unary, state): (&f64, u32)| {
                states[clique] = state;
                let factors =
                    self.factors[clique].iter().map(|&f| model.value(f as usize, &states));
                let messages = self.children[clique].iter().map(|&child| {
                    let at = entry(&self.cliques[child as usize][1..], sizes, &states);
                    pass.messages[child as usize].values[at]
                });
                -(unary + factors.chain(messages).sum::<f64>())
            };
            states[clique] = cheapest(model.unaries[clique].iter().zip(0..).map(cost)).0 as u32;
        });
        Some(states)
    }
}

#[derive(Default, Clone)]
struct Message {
    values: Vec<f64>,
    /// The least value that is not zero, and the greatest.
    range: (f64, f64),
}

struct Pass<'a, S> {
    tree: &'a Tree,
    model: &'a Model<'a, S>,
    messages: Vec<Message>,
    /// What each message was divided by.
    divisors: Vec<f64>,
    internal: Vec<bool>,
}

impl<'a, S: Semiring> Pass<'a, S> {
    fn new(tree: &'a Tree, model: &'a Model<'a, S>) -> Self {
        let count = tree.schedule.len();
        Self {
            tree,
            model,
            messages: vec![Message::default(); count],
            divisors: vec![S::ONE; count],
            internal: tree.internal(),
        }
    }

    /// Returns the log of the total weight, unless that is zero.
    fn up(&mut self, returns: bool) -> Result<Option<f64>, OutOfRange> {
        let (tree, mut total) = (self.tree, Scale::ONE);
        for (stage, steps) in tree.stages.iter().enumerate() {
            for (step, clique) in steps.clone().map(|step| (step, tree.schedule[step] as usize)) {
                checkpoint_at(step);
                self.check_range(clique)?;
                if !self.send(clique) {
                    return Ok(None);
                }
                total.multiply(self.divisors[clique], S::HOLDS_LOGS);
                for child in tree.children[clique].iter().map(|&child| child as usize) {
                    if !returns || (self.internal[child] && stage + 1 < tree.stages.len()) {
                        self.messages[child].values = Vec::new();
                    }
                }
            }
        }
        Ok(Some(total.ln()))
    }

    /// Visits each clique before its children, with their messages at hand.
    fn down(&mut self, mut visit: impl FnMut(&mut Self, usize)) {
        let tree = self.tree;
        for steps in tree.stages.iter().rev() {
            let cliques = tree.schedule[steps.clone()].iter().map(|&clique| clique as usize);
            for (step, clique) in cliques.clone().enumerate() {
                checkpoint_at(step);
                if self.messages[clique].values.is_empty() {
                    self.send(clique);
                }
            }
            for (step, clique) in cliques.rev().enumerate() {
                checkpoint_at(step);
                visit(self, clique);
                self.messages[clique].values = Vec::new();
            }
        }
    }

    /// Passes only if no product in the clique can underflow or overflow.
    fn check_range(&self, clique: usize) -> Result<(), OutOfRange> {
        if S::HOLDS_LOGS {
            return Ok(());
        }
        let factors = self.tree.factors[clique].iter().map(|&f| self.model.table(f as usize));
        let tables = factors.chain([&self.model.unaries[clique]]).map(extremes::<S>);
        let messages =
            self.tree.children[clique].iter().map(|&child| self.messages[child as usize].range);
        let spans = tables.chain(messages).map(|(least, most)| least.min(1.0) / most.max(1.0));
        if spans.product::<f64>() >= TINY * 1e10 { Ok(()) } else { Err(OutOfRange) }
    }

    /// The axes of a clique that some of its variables lie on.
    fn axes<'b>(&'b self, clique: usize, variables: &'b [u32]) -> impl Iterator<Item = usize> {
        let own = &self.tree.cliques[clique];
        variables
            .iter()
            .map(|v| own.iter().position(|other| other == v).expect("it is in the clique"))
    }

    fn set(&self, clique: usize, variables: &[u32]) -> Axes {
        self.axes(clique, variables).map(|axis| 1 << axis).sum()
    }

    /// A factor's entries in the order of its clique's axes, unless that is their own.
    fn reordering(&self, clique: usize, factor: usize) -> Option<Vec<u32>> {
        let (scope, sizes) = (&self.model.structure.scopes[factor], &self.model.structure.sizes);
        if self.axes(clique, scope).is_sorted() {
            return None;
        }
        let mut entries = Vec::with_capacity(self.model.table(factor).len());
        entries.push(0);
        for variable in self.tree.cliques[clique].iter().rev() {
            let Some(place) = scope.iter().position(|other| other == variable) else { continue };
            let stride: u32 = scope[place + 1..].iter().map(|&v| sizes[v as usize]).product();
            for at in 0..entries.len() * (sizes[*variable as usize] as usize - 1) {
                entries.push(entries[at] + stride);
            }
        }
        Some(entries)
    }

    /// Does some work on the product of all that a clique holds.
    fn with_product<T>(&self, clique: usize, work: impl FnOnce(Clique<S>) -> T) -> T {
        let (tree, structure) = (self.tree, self.model.structure);
        let factor = |&factor: &u32| {
            let (factor, table) = (factor as usize, self.model.table(factor as usize));
            let reordered =
                |entries: Vec<u32>| entries.iter().map(|&at| table[at as usize]).collect();
            let table = self.reordering(clique, factor).map_or(Cow::Borrowed(table), reordered);
            (table, self.set(clique, &structure.scopes[factor]))
        };
        let factors: Vec<_> = tree.factors[clique].iter().map(factor).collect();
        let messages = tree.children[clique].iter().map(|&child| child as usize).map(|child| {
            (&self.messages[child].values[..], self.set(clique, &tree.cliques[child][1..]))
        });
        let tables = factors.iter().map(|(table, axes)| (&table[..], *axes)).chain(messages);
        let sizes = tree.cliques[clique].iter().map(|&v| structure.sizes[v as usize] as usize);
        work(Clique::new(sizes.collect(), &self.model.unaries[clique], tables))
    }

    /// Makes a clique's message, and returns whether any of it is above zero.
    fn send(&mut self, clique: usize) -> bool {
        let (mut values, mut range) = self.with_product(clique, |product| product.sum_out());
        let most = range.1;
        if most == S::ZERO {
            return false;
        }
        // A long message is spared the pass while its scale is moderate.
        if values.len() < TASK || S::ln(most).abs() > 20.0 {
            let scale = S::div(S::ONE, most);
            let rescale =
                |values: &mut [f64]| values.iter_mut().for_each(|v| *v = S::mul(*v, scale));
            if values.len() < TASK {
                rescale(&mut values)
            } else {
                values.par_chunks_mut(TASK).for_each(rescale)
            }
            (self.divisors[clique], range) = (most, (S::mul(range.0, scale), S::ONE));
        }
        self.messages[clique] = Message { values, range };
        true
    }

    /// Sends a clique's marginal down to its children and factors, and returns its variable's.
    fn distribute(&mut self, clique: usize, joints: Option<&mut Ragged<f64>>) -> Vec<f64> {
        let tree = self.tree;
        let (children, factors) = (&tree.children[clique], &tree.factors[clique]);
        let mut weights = std::mem::take(&mut self.messages[clique].values);
        if tree.cliques[clique].len() == 1 {
            weights[0] = S::div(S::ONE, self.divisors[clique]);
        }
        let structure = self.model.structure;
        let separators = children.iter().map(|&child| &tree.cliques[child as usize][1..]);
        let wanted =
            factors.iter().filter(|_| joints.is_some()).map(|&f| &structure.scopes[f as usize]);
        let room = |scope| {
            (vec![S::ZERO; structure.joint_states(scope) as usize], self.set(clique, scope))
        };
        let mut sums: Vec<_> = separators.chain(wanted).map(room).collect();
        let belief = self.with_product(clique, |product| product.distribute(&weights, &mut sums));
        for (&child, (marginal, _)) in children.iter().zip(&sums) {
            let divisor = self.divisors[child as usize];
            let divide = |(message, marginal): (&mut [f64], &[f64])| {
                for (value, &marginal) in message.iter_mut().zip(marginal) {
                    *value = if *value > S::ZERO {
                        S::div(marginal, S::mul(*value, divisor))
                    } else {
                        S::ZERO
                    };
                }
            };
            match &mut self.messages[child as usize].values[..] {
                message if message.len() < TASK => divide((message, marginal)),
                message => {
                    message.par_chunks_mut(TASK).zip(marginal.par_chunks(TASK)).for_each(divide)
                }
            }
        }
        if let Some(joints) = joints {
            for (&factor, (sums, _)) in factors.iter().zip(&sums[children.len()..]) {
                let joint = &mut joints[factor as usize];
                match self.reordering(clique, factor as usize) {
                    Some(entries) => {
                        entries.iter().zip(sums).for_each(|(&at, &sum)| joint[at as usize] = sum)
                    }
                    None => joint.copy_from_slice(sums),
                }
            }
        }
        belief
    }
}
