//! Runs the ladder and single-site Gibbs on the same posteriors, for about the same time on one
//! thread, and prints a line of JSON for each photograph. `benches/mixing.py` reads it.
//!
//! `cargo run --release --example mixing -- photo.jpg ...`

use std::time::Instant;

use ddcore::graph::{Measured, Partition};
use ddcore::sampler::models::Model;
use ddcore::sampler::{self, Choices, Generator, Run, Solution, Statistics};
use ddcore::settings::Exploration;
use ddcore::{Effort, Image, Options, Posterior, Rungs, Samples};
use serde_json::{Value, json};

/// Shorter than a thorough run, and not thinned, which would cap the effective sample size.
const RUN: Run = Run { warm_up: 50, draws: 150, thin: 1 };

type Failure = Box<dyn std::error::Error>;

fn main() -> Result<(), Failure> {
    let paths: Vec<_> = std::env::args().skip(1).collect();
    if paths.is_empty() {
        return Err("usage: mixing PHOTO...".into());
    }
    rayon::ThreadPoolBuilder::new().num_threads(1).use_current_thread().build_global()?;
    paths.iter().try_for_each(|path| compare(path).map(|runs| println!("{runs}")))
}

fn compare(path: &str) -> Result<Value, Failure> {
    let photo = image::open(path)?.into_rgb8();
    let image =
        Image::new(Samples::U8(&photo), photo.width() as usize, photo.height() as usize, 3)?;
    let (mut plan, generator) = (Effort::Thorough.exploration(), &mut Generator::new(0));
    plan.run = RUN;
    let rungs = Posterior::new(&image, &Options::default())?.rungs(&plan, generator, &|_| true)?;

    let (sampled, seconds) = timed(|| rungs.sample(&plan, generator, &|_| true));
    let draws: Vec<_> = sampled?.0.into_iter().map(|draw| draw.partition).collect();

    // A short pilot tells how many sweeps of Gibbs take as long as one of the ladder.
    const PILOT: usize = 100;
    let pilot = Run { warm_up: PILOT, draws: 0, thin: 1 };
    let (_, pilot_seconds) = timed(|| gibbs_draws(&rungs, &plan, pilot, generator));
    let sweep_seconds = seconds / (RUN.warm_up + RUN.draws) as f64;
    let thin = (sweep_seconds * PILOT as f64 / pilot_seconds).round().max(1.0) as usize;
    let run = Run { warm_up: thin * RUN.warm_up, thin, ..RUN };
    let (gibbs, gibbs_seconds) = timed(|| gibbs_draws(&rungs, &plan, run, generator));

    let shares = rungs.shares();
    let traces = |draws: &[Partition], seconds: f64| {
        let regions: Vec<_> = draws.iter().map(Partition::count).collect();
        let entropy: Vec<_> = draws.iter().map(|d| Measured::new(d, &shares).entropy()).collect();
        json!({ "seconds": seconds, "regions": regions, "entropy": entropy })
    };
    Ok(json!({
        "shape": [plan.chains, plan.rungs, RUN.draws],
        "ladder": traces(&draws, seconds),
        "gibbs": traces(&gibbs, gibbs_seconds),
    }))
}

fn timed<T>(work: impl FnOnce() -> T) -> (T, f64) {
    let start = Instant::now();
    (work(), start.elapsed().as_secs_f64())
}

/// As [`Rungs::sample`] with dispersed starts: the draws by chain, rung and time.
fn gibbs_draws(
    rungs: &Rungs,
    plan: &Exploration,
    run: Run,
    generator: &mut Generator,
) -> Vec<Partition> {
    let mut draws = Vec::new();
    for chain in 0..plan.chains {
        for (posterior, mode) in rungs.posteriors.iter().zip(&rungs.modes) {
            let start = match chain % 3 {
                0 => posterior.explain(Partition::whole(&posterior.graph)),
                1 => posterior.explain(Partition::singletons(&posterior.graph)),
                _ => mode.clone(),
            };
            let mut gibbs = Gibbs::new(posterior, plan.temperature, &start);
            (0..run.warm_up).for_each(|_| gibbs.sweep(generator));
            for _ in 0..run.draws {
                (0..run.thin).for_each(|_| gibbs.sweep(generator));
                draws.push(Partition::from_labels(&posterior.graph, &gibbs.labels));
            }
        }
    }
    draws
}

/// A region, or a vacant slot if it has no pieces.
#[derive(Clone, Default)]
struct Region {
    statistics: Statistics,
    model: Model,
    energy: f64,
    pieces: usize,
}

/// Draws each piece's region, and then each region's model, given all the rest.
struct Gibbs<'a> {
    posterior: &'a sampler::Posterior,
    temperature: f64,
    models: Vec<Model>,
    labels: Vec<u32>,
    regions: Vec<Region>,
    /// For each piece, the energy of a region of it alone, with the model summed out.
    alone: Vec<f64>,
    /// The regions next to the piece at hand, with the energy of the boundary that joining removes.
    contacts: Vec<(u32, f64)>,
    weights: Vec<f64>,
}

impl<'a> Gibbs<'a> {
    fn new(posterior: &'a sampler::Posterior, temperature: f64, start: &Solution) -> Self {
        let (energy, labels) = (&posterior.energy, start.partition.labels().to_vec());
        let models: Vec<_> = energy.models.iter().filter_map(|kind| kind.conjugate()).collect();
        let mut regions = vec![Region::default(); labels.len()];
        for (piece, &label) in posterior.atoms.iter().zip(&labels) {
            regions[label as usize].statistics += piece;
            regions[label as usize].pieces += 1;
        }
        for (region, model) in regions.iter_mut().zip(&start.models) {
            region.energy = energy.of_region(&region.statistics, model);
            region.model = model.clone();
        }
        let summed_out = |piece| {
            let mut energies = Vec::from_iter(models.iter().map(|m| energy.of_region(piece, m)));
            let least = accumulate(&mut energies, temperature);
            least - temperature * energies[models.len() - 1].ln()
        };
        let alone = posterior.atoms.iter().map(summed_out).collect();
        let (contacts, weights) = Default::default();
        Self { posterior, temperature, models, labels, regions, alone, contacts, weights }
    }

    fn sweep(&mut self, generator: &mut Generator) {
        (0..self.labels.len()).for_each(|piece| self.draw_region(piece, generator));
        for label in 0..self.regions.len() {
            if self.regions[label].pieces > 0 {
                self.draw_model(label, generator);
            }
        }
    }

    fn draw_model(&mut self, label: usize, generator: &mut Generator) {
        let region = &mut self.regions[label];
        let energy = |model| self.posterior.energy.of_region(&region.statistics, model);
        let energies = Vec::from_iter(self.models.iter().map(energy));
        self.weights.clone_from(&energies);
        accumulate(&mut self.weights, self.temperature);
        let chosen = generator.weighted(&self.weights);
        (region.model, region.energy) = (self.models[chosen].clone(), energies[chosen]);
    }

    /// The piece joins a region next to it, which may be its own, or stands alone.
    fn draw_region(&mut self, piece: usize, generator: &mut Generator) {
        let source = self.labels[piece];
        self.find_contacts(piece);
        let is_alone = self.regions[source as usize].pieces == 1;
        let energy_after = |label| self.toggled(label, piece).energy;
        let mut weights = Vec::with_capacity(self.contacts.len() + 1);
        weights.extend(self.contacts.iter().map(|&(label, boundary)| {
            let change = energy_after(label) - self.regions[label as usize].energy;
            (if label == source { -change } else { change }) - boundary
        }));
        weights.push(self.alone[piece]);
        accumulate(&mut weights, self.temperature);
        let target = self.contacts.get(generator.weighted(&weights)).map(|contact| contact.0);

        // A piece that holds its region together has no choice. That is dear to check, so it is last.
        if target.map_or(is_alone, |label| label == source) || !self.can_leave(piece) {
            return;
        }
        self.regions[source as usize] = self.toggled(source, piece);
        let vacant = || self.regions.iter().position(|region| region.pieces == 0).expect("a slot");
        let label = target.map_or_else(vacant, |label| label as usize);
        if target.is_some() {
            self.regions[label] = self.toggled(label as u32, piece);
        } else {
            let statistics = self.posterior.atoms[piece].clone();
            self.regions[label] = Region { statistics, pieces: 1, ..Region::default() };
            self.draw_model(label, generator);
        }
        self.labels[piece] = label as u32;
    }

    fn find_contacts(&mut self, piece: usize) {
        let sampler::Posterior { graph, boundaries, energy, .. } = self.posterior;
        self.contacts.clear();
        for link in graph.links(piece as u32) {
            let label = self.labels[link.node as usize];
            let boundary = energy.of_boundary(boundaries[link.edge as usize]);
            match self.contacts.iter_mut().find(|contact| contact.0 == label) {
                Some(contact) => contact.1 += boundary,
                None => self.contacts.push((label, boundary)),
            }
        }
    }

    /// A region without the piece if it has it, and otherwise with it.
    fn toggled(&self, label: u32, piece: usize) -> Region {
        let mut region = self.regions[label as usize].clone();
        if self.labels[piece] == label {
            region.statistics -= &self.posterior.atoms[piece];
            region.pieces -= 1;
        } else {
            region.statistics += &self.posterior.atoms[piece];
            region.pieces += 1;
        }
        if region.pieces > 0 {
            region.energy = self.posterior.energy.of_region(&region.statistics, &region.model);
        }
        region
    }

    /// Whether the rest of a piece's region is connected.
    fn can_leave(&self, piece: usize) -> bool {
        let label = self.labels[piece];
        let fellows = |node: usize| {
            let nodes = self.posterior.graph.links(node as u32).iter().map(|l| l.node as usize);
            nodes.filter(move |&other| other != piece && self.labels[other] == label)
        };
        let (mut stack, mut reached) = (Vec::from_iter(fellows(piece).take(1)), 0);
        let mut seen = vec![false; self.labels.len()];
        while let Some(node) = stack.pop() {
            if !std::mem::replace(&mut seen[node], true) {
                reached += 1;
                stack.extend(fellows(node));
            }
        }
        reached + 1 == self.regions[label as usize].pieces
    }
}

/// Turns energies into running sums of weights, relative to the least energy, which it returns.
fn accumulate(energies: &mut [f64], temperature: f64) -> f64 {
    let (least, mut sum) = (energies.iter().copied().fold(f64::INFINITY, f64::min), 0.0);
    for energy in energies {
        sum += ((least - *energy) / temperature).exp();
        *energy = sum;
    }
    least
}
