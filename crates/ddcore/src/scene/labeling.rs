//! What is told of the states that a search found.

use super::Scene;
use super::energy::State;
use super::moves::Search;
use crate::Vectors;

/// One class for each atom.
#[derive(Clone, Debug)]
pub struct Labeling {
    /// Indices into the model's classes.
    pub classes: Vec<u32>,
    /// In nats a pixel.
    pub energy: f64,
    /// For each atom, the probability of each class, as it and its region suggest.
    pub probabilities: Vectors,
    /// What a re-ranker may want to know: the numbers named by [`TRAITS`], then each class's share.
    pub traits: Vec<f64>,
}

/// The names of the traits of a labeling that do not depend on the classes.
pub const TRAITS: [&str; 6] =
    ["energy_gap", "is_map", "expected_accuracy", "log_regions", "length", "edge_strength"];

impl Scene {
    /// `states` start with the best, and `on_atoms` is what each class costs on each atom.
    pub(super) fn labelings(
        &self,
        search: &Search,
        on_atoms: &Vectors,
        states: &[State],
    ) -> Vec<Labeling> {
        let probabilities = |state: &State| self.probabilities(search, on_atoms, state);
        let believed = probabilities(&states[0]);
        let labeling = |state: &State| {
            let classes =
                Vec::from_iter(self.pieces.labels().iter().map(|&piece| state.class_of(piece)));
            let traits = self.traits(&classes, &believed, state, &states[0]);
            Labeling { classes, energy: state.energy, probabilities: probabilities(state), traits }
        };
        states.iter().map(labeling).collect()
    }

    fn probabilities(&self, search: &Search, on_atoms: &Vectors, state: &State) -> Vectors {
        let on_regions = search.model.costs(&search.pieces, &state.regions.members());
        let (share, mut data) = (search.model.weights.atoms, Vec::new());
        for (&piece, atom) in self.pieces.labels().iter().zip(0..) {
            let (area, start) = (self.level.area(atom), data.len());
            let costs =
                on_atoms.of(atom as _).iter().zip(on_regions.of(state.regions.label(piece) as _));
            let mixed = |(own, region): (&f32, &f32)| {
                share * (-own / area).exp() + (1.0 - share) * (-region).exp()
            };
            data.extend(costs.map(mixed));
            let total: f32 = data[start..].iter().sum();
            data[start..].iter_mut().for_each(|probability| *probability /= total);
        }
        Vectors { depth: on_atoms.depth, data }
    }

    fn traits(&self, classes: &[u32], believed: &Vectors, state: &State, best: &State) -> Vec<f64> {
        let (mut shares, mut expected) = (vec![0.0; believed.depth], 0.0);
        for (&class, atom) in classes.iter().zip(0..) {
            let area = f64::from(self.level.area(atom));
            shares[class as usize] += area;
            expected += area * f64::from(believed.of(atom as _)[class as usize]);
        }
        let (mut length, mut strength) = (1e-6, 0.0);
        for (border, &[a, b]) in self.level.borders.iter().zip(self.level.graph.ends()) {
            if classes[a as usize] != classes[b as usize] {
                (length, strength) = (length + border.length, strength + border.strength);
            }
        }
        let general: [f64; TRAITS.len()] = [
            state.energy - best.energy,
            f64::from(std::ptr::eq(state, best)),
            expected,
            (state.regions.count() as f64).ln(),
            length.into(),
            (strength / length).into(),
        ];
        [&general[..], &shares].concat()
    }
}
