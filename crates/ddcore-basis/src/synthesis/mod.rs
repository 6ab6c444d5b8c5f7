//! Images as sums of wavelets, by matching pursuit that may be shared among several images.
//!
//! Each step takes the wavelet with the most energy left, summed over the images, in each of which it
//! may shift and turn. Only the cells that it touches within an octave are then measured again.
//! Farther octaves hardly see it, and catch up each time the best energy has halved. The best wavelet
//! of each tile of cells waits in an ordered set, so a step does not look at the whole image.

mod dictionary;
mod footprint;
mod patch;
mod residual;

use std::array;
use std::collections::{BTreeSet, HashMap};
use std::ops::Range;

use ddcore_host::checkpoint;
use ddcore_image::Plane;
use ddcore_image::math::{add_scaled, larger, vectorised};
use rayon::prelude::*;

pub use self::dictionary::{BLOB, Wavelet};
use self::dictionary::{KINDS, level_sizes};
use self::patch::enlarged;
use self::residual::{Area, Residual};
use crate::lattice::{cells, shifts, turns};
use crate::{BasisError, MAX_SHIFT, Place};

/// The cells along a tile's side.
const TILE: usize = 8;
/// All cells are measured again when the best energy falls to this share of what it then was.
const SURVEY_AT: f32 = 0.5;
/// Below this share of the first wavelet's energy, what is left is rounding error.
const NEGLIGIBLE: f32 = 1e-10;

/// A wavelet as it appears in one image.
#[derive(Debug, Clone, Copy, PartialEq)]
pub struct Term {
    /// Where it moved to.
    pub wavelet: Wavelet,
    /// Those of the cosine and the sine. A blob has only the first.
    pub coefficients: [f32; 2],
    /// What it took off the sum of squared errors.
    pub energy: f32,
}

/// One step of the pursuit.
#[derive(Debug, Clone, PartialEq)]
pub struct Step {
    /// The wavelet that the images share.
    pub shared: Wavelet,
    /// Its form in each image.
    pub terms: Vec<Term>,
}

/// Takes off an image's mean. Returns it, and the sum of squares that is left.
pub fn centre(image: &mut Plane) -> (f64, f64) {
    let mean = image.data.iter().copied().map(f64::from).sum::<f64>() / image.data.len() as f64;
    image.data.iter_mut().for_each(|pixel| *pixel -= mean as f32);
    (mean, image.data.iter().map(|&pixel| f64::from(pixel).powi(2)).sum())
}

/// Explains images of one size by `count` shared wavelets, or fewer if nothing is left.
///
/// If `shift` is not 0, a wavelet may move by that many of its own cells in each image, and turn a step.
/// `advance` is told the share of the steps that are done.
pub fn pursue(
    images: Vec<Plane>,
    count: usize,
    shift: usize,
    advance: impl Fn(f64),
) -> Result<Vec<Step>, BasisError> {
    let (width, height) = images.first().ok_or(BasisError::Blank)?.size();
    if shift > MAX_SHIFT || images.iter().any(|image| image.size() != (width, height)) {
        return Err(BasisError::UnlikeExamples);
    }
    let sizes = level_sizes((height, width));
    let mut residuals: Vec<_> =
        images.into_par_iter().map(|image| Residual::new(image, &sizes)).collect();
    let mut ranking = Ranking::new(&sizes, shift);
    let floor = NEGLIGIBLE * ranking.survey(&mut residuals);
    let (mut steps, mut surveyed) = (Vec::new(), ranking.best().0);
    while steps.len() < count && surveyed > floor {
        checkpoint();
        advance(steps.len() as f64 / count as f64);
        let (energy, shared) = ranking.best();
        if energy < SURVEY_AT * surveyed {
            surveyed = ranking.survey(&mut residuals);
            continue;
        }
        let near = shared.level.saturating_sub(1)..sizes.len().min(shared.level + 2);
        let explain = |residual: &mut Residual| {
            let (term, areas) = residual.explain(ranking.moved(shared, residual));
            near.clone().for_each(|level| residual.measure(level, areas[level].clone()));
            (term, areas)
        };
        let (terms, areas): (Vec<_>, Vec<_>) = residuals.par_iter_mut().map(explain).unzip();
        for level in near {
            ranking.refresh(&residuals, level, areas.iter().map(|each| each[level].clone()));
        }
        steps.push(Step { shared, terms });
    }
    Ok(steps)
}

/// The sum of wavelets, each with its coefficients, in an image of this height and width.
pub fn render(size: (usize, usize), terms: &[(Wavelet, [f32; 2])]) -> Result<Plane, BasisError> {
    let sizes = level_sizes(size);
    if !terms.iter().all(|term| term.0.fits(&sizes)) {
        return Err(BasisError::Wavelet);
    }
    // Each wavelet is drawn on its own level, and the sum so far is enlarged to the next.
    let mut image = Plane::default();
    for (level, &(height, width)) in sizes.iter().enumerate().rev() {
        let coarsest = level + 1 == sizes.len();
        image = if coarsest {
            Plane::filled(width, height, 0.0)
        } else {
            enlarged(&image, (height, width))
        };
        for &(wavelet, coefficients) in terms.iter().filter(|term| term.0.level == level) {
            let (top, left) = wavelet.corner();
            for (y, taps) in (top..).zip(wavelet.weighted(coefficients).rows()) {
                if (0..height as isize).contains(&y) {
                    let row = &mut image.row_mut(y as usize)[left.max(0) as usize..];
                    add_scaled(row, &taps[(-left).max(0) as usize..], 1.0);
                }
            }
        }
    }
    Ok(image)
}

/// The kinds that a wavelet may become, and the rows and columns that it may move by.
type Variants = Vec<(usize, Place)>;
/// A total energy, as bits, which sort as it does, and whose it is.
type Candidate = (u32, Wavelet);

/// The best wavelet of each tile.
struct Ranking<'a> {
    sizes: &'a [(usize, usize)],
    shift: usize,
    variants: [Variants; KINDS],
    /// By level, row and column of the tile.
    tiles: HashMap<(usize, usize, usize), Candidate>,
    order: BTreeSet<Candidate>,
}

impl<'a> Ranking<'a> {
    fn new(sizes: &'a [(usize, usize)], shift: usize) -> Self {
        let variants = array::from_fn(|kind| match kind {
            _ if shift == 0 => vec![(kind, (0, 0))],
            BLOB => {
                let along = || -(shift as isize)..=shift as isize;
                let square = along().flat_map(|down| along().map(move |right| (down, right)));
                let mut steps: Vec<_> = square.map(|step| (BLOB, step)).collect();
                steps.sort_by_key(|(_, (down, right))| down * down + right * right);
                steps
            }
            _ => shifts(kind, shift).iter().flat_map(|&s| turns(kind).map(|t| (t, s))).collect(),
        });
        Self { sizes, shift, variants, tiles: HashMap::new(), order: BTreeSet::new() }
    }

    fn best(&self) -> (f32, Wavelet) {
        let &(bits, wavelet) = self.order.last().expect("an image has a tile");
        (f32::from_bits(bits), wavelet)
    }

    /// The variant of a wavelet that has the most energy in one image: of equals, the nearest.
    fn moved(&self, shared: Wavelet, residual: &Residual) -> Wavelet {
        let vary = |&(kind, (down, right)): &(usize, Place)| Wavelet {
            kind,
            row: shared.row.wrapping_add_signed(down),
            column: shared.column.wrapping_add_signed(right),
            ..shared
        };
        let energy = |w: &Wavelet| {
            residual.energies[w.level][w.kind][(w.column + MAX_SHIFT, w.row + MAX_SHIFT)]
        };
        let inside = self.variants[shared.kind].iter().map(vary).filter(|w| w.fits(self.sizes));
        inside.min_by(|a, b| energy(b).total_cmp(&energy(a))).unwrap_or(shared)
    }

    /// Measures and ranks every cell, and returns the best energy.
    fn survey(&mut self, residuals: &mut [Residual]) -> f32 {
        for (level, (rows, columns)) in self.sizes.iter().copied().map(cells).enumerate() {
            residuals.par_iter_mut().for_each(|each| each.measure(level, (0..rows, 0..columns)));
            self.refresh(residuals, level, [(0..rows, 0..columns)].into_iter());
        }
        self.best().0
    }

    /// Ranks again the tiles of a level from which a wavelet can move into some changed cells.
    fn refresh(
        &mut self,
        residuals: &[Residual],
        level: usize,
        changes: impl Iterator<Item = Area>,
    ) {
        let join = |a: Range<usize>, b: Range<usize>| a.start.min(b.start)..a.end.max(b.end);
        let Some(changed) = changes.reduce(|a, b| (join(a.0, b.0), join(a.1, b.1))) else { return };
        let shape = cells(self.sizes[level]);
        let tiles = |cells: &Range<usize>, len: usize| {
            let end = len.min(cells.end + self.shift);
            cells.start.saturating_sub(self.shift) / TILE..end.div_ceil(TILE)
        };
        for row in tiles(&changed.0, shape.0) {
            checkpoint();
            for column in tiles(&changed.1, shape.1) {
                let corner = Wavelet { level, kind: 0, row: TILE * row, column: TILE * column };
                let best = best_of_tile(residuals, &self.variants, corner, shape);
                if let Some(old) = self.tiles.insert((level, row, column), best) {
                    self.order.remove(&old);
                }
                self.order.insert(best);
            }
        }
    }
}

vectorised! {
    fn best_of_tile(
        residuals: &[Residual],
        variants: &[Variants; KINDS],
        corner: Wavelet,
        (rows, columns): (usize, usize),
    ) -> Candidate {
        // A total's last bits give way to its kind, so that one maximum finds both.
        const KIND_BITS: u32 = KINDS.next_power_of_two() as u32 - 1;
        let mut best = [[0u32; TILE]; TILE];
        for (kind, variants) in variants.iter().enumerate() {
            let mut totals = [[0.0; TILE]; TILE];
            for residual in residuals {
                let mut most = [[0.0; TILE]; TILE];
                for &(turn, (down, right)) in variants {
                    let plane = &residual.energies[corner.level][turn];
                    let top = (corner.row + MAX_SHIFT).wrapping_add_signed(down);
                    let left = (corner.column + MAX_SHIFT).wrapping_add_signed(right);
                    for y in 0..TILE {
                        let energies = &plane.data[(top + y) * plane.width + left..][..TILE];
                        most[y] = array::from_fn(|x| larger(most[y][x], energies[x]));
                    }
                }
                for (total, most) in totals.as_flattened_mut().iter_mut().zip(most.as_flattened()) {
                    *total += most;
                }
            }
            for (best, total) in best.as_flattened_mut().iter_mut().zip(totals.as_flattened()) {
                *best = (*best).max(f32::to_bits(*total) & !KIND_BITS | kind as u32);
            }
        }
        let (mut bits, mut place) = (0, (0, 0));
        for y in 0..TILE.min(rows - corner.row) {
            for x in 0..TILE.min(columns - corner.column) {
                if best[y][x] > bits {
                    (bits, place) = (best[y][x], (y, x));
                }
            }
        }
        let (row, column) = (corner.row + place.0, corner.column + place.1);
        (bits & !KIND_BITS, Wavelet { kind: (bits & KIND_BITS) as usize, row, column, ..corner })
    }
}
