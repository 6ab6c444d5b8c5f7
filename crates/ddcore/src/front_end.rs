//! All that is worked out pixel by pixel, and the energy that goes with it.

use ddcore_graph::{Boundary, Graph, LabelGrid, NONE};
use ddcore_image::{Cues, FilterBank, Working, atoms, connected_labels, texture_codes};
use ddcore_sampler::{Energy, FeatureGrid, Likelihood, Palette, Pixels};

use crate::cues::{self, Origin};
use crate::detail::Detail;
use crate::error::check_length;
use crate::settings::{FITTED, Weights};
use crate::{Error, Image, ModelKind, Options, Plane, PriorChanges};

/// The most atoms that a posterior may have. Each takes about 4 KB while the search runs.
pub const MAX_ATOMS: usize = 1 << 21;
/// Neighbouring filter responses overlap, so even on white noise they count for no more than this.
const MOST_TEXTURE_BETA: f64 = 0.14;
/// The share of their weight that computed features lose where `beta` is 1.
const FEATURES_REPEAT: f64 = 0.7;
/// A deviation of colour, on top of quantisation, that no model needs to explain: under what eyes see.
const COLOUR_TOLERANCE: f64 = 0.7;

/// An image's planes and atoms, and the options that later steps need.
pub(crate) struct FrontEnd {
    pub working: Working,
    pub cues: Cues,
    pub atoms: Plane<u32>,
    texture: Plane<[u8; 4]>,
    palette: Palette,
    pub origin: Origin,
    pub pixel_side: f64,
    pub margin: usize,
    pub scale: f64,
    prior: PriorChanges,
    pub models: Vec<ModelKind>,
}

impl FrontEnd {
    pub fn new(image: &Image, options: &Options) -> Result<(Self, usize), Error> {
        options.check()?;
        let mut detail = Detail::new(image, options);
        match options.atoms {
            Some(atoms) => check_length("atoms", atoms.len(), image.width() * image.height())?,
            None => check_atom_count(detail.atom_count)?,
        }
        let mut working = Working::new(image, detail.size.0, detail.size.1)?;
        working.erase_frame(detail.margin());
        let mut bank = FilterBank::new(&working);
        let (mut cues, origin) = cues::choose(image, &working, &bank, options)?;
        // The cues are best at the reduced size, but a caller's atoms cannot be reduced.
        if options.atoms.is_some() && detail.size != (image.width(), image.height()) {
            detail = detail.at_full_size(image);
            working = Working::new(image, detail.size.0, detail.size.1)?;
            bank = FilterBank::new(&working);
            cues = cues::enlarged(&cues, detail.size);
        }

        let valid = working.valid.as_ref();
        let ((atoms, atom_count), (texture, palette)) = rayon::join(
            || match options.atoms {
                Some(labels) => own_atoms(labels, image),
                None => atoms(&cues.edges, valid, detail.spacing as f32),
            },
            || {
                let counts = |pixel: usize| valid.is_none_or(|valid| valid.data[pixel]);
                (
                    texture_codes(&bank),
                    Palette::new(&colour_planes(&working), variance_floor(&working), counts),
                )
            },
        );
        check_atom_count(atom_count)?;
        let models = options.models_for(working.kind);
        let (pixel_side, scale, prior) = (detail.pixel_side, detail.scale, options.prior);
        Ok((
            Self {
                working,
                cues,
                atoms,
                texture,
                palette,
                origin,
                pixel_side,
                margin: detail.margin(),
                scale,
                prior,
                models,
            },
            atom_count,
        ))
    }

    pub fn pixels(&self) -> Pixels<'_> {
        let features = &self.cues.features;
        Pixels {
            width: self.working.width,
            height: self.working.height,
            colour: colour_planes(&self.working),
            palette: &self.palette,
            texture: &self.texture.data,
            features: FeatureGrid {
                data: &features.data,
                depth: features.depth,
                width: features.width,
                stride: features.stride,
            },
        }
    }

    pub fn adjacency(&self, grid: LabelGrid) -> (Graph, Vec<Boundary>) {
        let edges = &self.cues.edges.data;
        grid.adjacency(|a, b| edges[a].max(edges[b]))
    }

    pub fn energy(&self, weights: &Weights, beta: f64, scale: f64) -> Energy {
        // A cheaper prior alone gives few more regions, because each still pays for its parameters.
        // So below scale 1 the data count for more, and the prior falls only as the root.
        let trust = scale.min(1.0).recip();
        // Where pixels are independent, features that were computed from them add little.
        let repeated = if self.origin.own_features { 0.0 } else { FEATURES_REPEAT * beta };
        let beta = (trust * beta).min(1.0);
        let (side, channels) = (self.pixel_side, self.working.colour.len());
        let prior = self.prior.apply(weights.prior).scaled(scale * trust.sqrt());
        let likelihood = Likelihood {
            channels,
            beta,
            floor: variance_floor(&self.working),
            codebook: self.palette.codebook.clone(),
            texture_beta: (weights.texture_share * beta).min(MOST_TEXTURE_BETA),
            feature_depth: self.cues.features.depth,
            feature_beta: trust * (1.0 - repeated) * weights.feature_beta * side * side,
            feature_floor: weights.feature_floor,
            offsets: if channels == 1 { FITTED.grey_offsets } else { FITTED.colour_offsets },
            evidence: trust * weights.evidence * side,
        };
        Energy { prior: prior.for_pixels_of(side), likelihood, models: self.models.clone() }
    }
}

fn colour_planes(working: &Working) -> Vec<&[f32]> {
    working.colour.iter().map(|plane| &plane.data[..]).collect()
}

fn variance_floor(working: &Working) -> f64 {
    f64::from(working.step).powi(2) / 12.0 + COLOUR_TOLERANCE.powi(2)
}

fn check_atom_count(count: usize) -> Result<(), Error> {
    if count > MAX_ATOMS { Err(Error::TooManyAtoms(count)) } else { Ok(()) }
}

/// The connected pieces of a caller's labels.
fn own_atoms(labels: &[u32], image: &Image) -> (Plane<u32>, usize) {
    // The largest value means masked here, so where the caller uses it, it takes a free one.
    let spare = labels.contains(&NONE).then(|| {
        let mut used = vec![false; labels.len()];
        labels
            .iter()
            .filter(|&&label| (label as usize) < labels.len())
            .for_each(|&label| used[label as usize] = true);
        used.iter().position(|used| !used).unwrap_or(0) as u32
    });
    let counts = |pixel| image.mask().is_none_or(|mask| mask[pixel]);
    let own = |(pixel, &label)| match (counts(pixel), label) {
        (false, _) => NONE,
        (true, NONE) => spare.unwrap_or(0),
        _ => label,
    };
    let mut atoms =
        Plane::new(image.width(), image.height(), labels.iter().enumerate().map(own).collect());
    let count = connected_labels(&mut atoms);
    (atoms, count)
}
