//! All that is worked out pixel by pixel.

use ddcore_graph::{Boundary, Graph, LabelGrid, NONE};
use ddcore_host::lap;
use ddcore_image::{
    Cues, Features, FilterBank, Kind, Scaling, Working, atoms, connected_labels, texture_codes,
};
use ddcore_sampler::models::shading::Frame;
use ddcore_sampler::{Codebook, FeatureGrid, Palette, Pixels};
use serde::{Deserialize, Serialize};

use crate::cues;
use crate::detail::{Detail, REFERENCE_AREA};
use crate::error::check_length;
use crate::terms::Terms;
use crate::{CueSource, Error, Image, Options, Plane};

/// The most atoms that a posterior may have. Each takes about 4 KB while the search runs.
pub const MAX_ATOMS: usize = 1 << 21;
/// A deviation of colour, on top of quantisation, that no model needs to explain: under what eyes see.
const COLOUR_TOLERANCE: f64 = 0.7;

/// An image's planes and atoms.
pub(crate) struct FrontEnd {
    pub working: Working,
    pub cues: Cues,
    /// The network's inner features, from the finest map to the coarsest.
    pub inner: Vec<Features>,
    pub atoms: Plane<u32>,
    pub atom_count: usize,
    pub margin: usize,
    texture: Plane<[u8; 4]>,
    palette: Palette,
    frame: Frame,
}

/// How the colours of an image are read.
#[derive(Clone, Serialize, Deserialize)]
pub(crate) struct Colours {
    pub scaling: Scaling,
    origin: [f64; 3],
    codebook: Codebook,
}

impl Colours {
    /// The colours of an image that `sample` was drawn from.
    pub fn fit(sample: &Image, scaling: Scaling) -> Result<Self, Error> {
        let working = Working::scaled(sample, &scaling, (sample.width(), sample.height()))?;
        let Palette { origin, codebook, .. } = own_palette(&working);
        Ok(Self { scaling, origin, codebook })
    }
}

/// What a window takes from the image that it is a part of.
#[derive(Clone, Copy)]
pub(crate) struct Surroundings<'a> {
    pub colours: &'a Colours,
    pub detail: Detail,
    pub frame: Frame,
}

impl FrontEnd {
    /// Also gives the terms of the energy, as they would be if pixels were independent.
    pub fn new(
        image: &Image,
        options: &Options,
        whole: Option<Surroundings>,
    ) -> Result<(Self, Terms), Error> {
        options.check()?;
        let detail = whole.map_or_else(|| Detail::new(image, options), |whole| whole.detail);
        Self::at(detail, image, options, whole)
    }

    /// The same, with a small picture enlarged for the network. Its atoms stay as many.
    pub fn magnified(image: &Image, options: &Options) -> Result<(Self, Terms), Error> {
        options.check()?;
        let (detail, kind) = (Detail::new(image, options), Kind::of(image));
        let is_plain =
            options.atoms.is_none() && options.edges.is_none() && options.features.is_none();
        let pays = is_plain
            && kind != Kind::Bands
            && options.cues != CueSource::Classic
            && (image.width() * image.height()) as f64 <= REFERENCE_AREA;
        Self::at(if pays { detail.magnified() } else { detail }, image, options, None)
    }

    fn at(
        mut detail: Detail,
        image: &Image,
        options: &Options,
        whole: Option<Surroundings>,
    ) -> Result<(Self, Terms), Error> {
        match options.atoms {
            Some(atoms) => check_length("atoms", atoms.len(), image.width() * image.height())?,
            None => check_atom_count(detail.atom_count)?,
        }
        let mut working = match whole {
            Some(whole) => Working::scaled(image, &whole.colours.scaling, detail.size)?,
            None if detail.reduction < 1.0 => {
                Working::new(image, image.width(), image.height())?.enlarged(detail.size)
            }
            None => Working::new(image, detail.size.0, detail.size.1)?,
        };
        working.erase_frame(detail.margin());
        let mut bank = FilterBank::new(&working);
        lap("planes");
        let (mut cues, mut inner, origin) = cues::choose(image, &working, &bank, options)?;
        // The cues are best at the reduced size, but a caller's atoms cannot be reduced.
        if options.atoms.is_some() && detail.size != (image.width(), image.height()) {
            detail = detail.at_full_size(image);
            working = Working::new(image, detail.size.0, detail.size.1)?;
            bank = FilterBank::new(&working);
            (cues, inner) = cues::enlarged(cues, inner, detail.size);
        }

        lap("cues");

        let valid = working.valid.as_ref();
        let ((atoms, atom_count), (texture, palette)) = rayon::join(
            || match options.atoms {
                Some(labels) => own_atoms(labels, image),
                None => atoms(&cues.edges, valid, detail.spacing as f32),
            },
            || {
                let shared = |Colours { origin, codebook, .. }: &Colours| {
                    Palette::extended(*origin, codebook.clone(), &colour_planes(&working))
                };
                let palette =
                    whole.map_or_else(|| own_palette(&working), |whole| shared(whole.colours));
                (texture_codes(&bank), palette)
            },
        );
        lap("atoms");
        check_atom_count(atom_count)?;
        let terms = Terms {
            origin,
            prior: options.prior,
            models: options.models_for(working.kind),
            scale: detail.scale,
            pixel_side: detail.pixel_side,
            correlation_area: 0.0,
            channels: working.colour.len(),
            feature_depth: cues.features.depth,
            variance_floor: variance_floor(&working),
            codebook: palette.codebook.clone(),
        };
        let frame = whole.map_or(Frame::new(working.width, working.height), |whole| whole.frame);
        let margin = detail.margin();
        Ok((
            Self { working, cues, inner, atoms, atom_count, margin, texture, palette, frame },
            terms,
        ))
    }

    pub fn pixels(&self) -> Pixels<'_> {
        let features = &self.cues.features;
        Pixels {
            width: self.working.width,
            height: self.working.height,
            frame: self.frame,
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
}

fn own_palette(working: &Working) -> Palette {
    let counts = |pixel: usize| working.valid.as_ref().is_none_or(|valid| valid.data[pixel]);
    Palette::new(&colour_planes(working), variance_floor(working), counts)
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
