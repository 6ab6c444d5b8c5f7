//! Overlapping masks as a dictionary of regions, over the superpixels into which they cut each other.

use std::collections::{BTreeMap, HashMap};

use ddcore_factor::FactorError;
use ddcore_factor::selection::{Dictionary, Effort, Selection};
use ddcore_graph::NONE;
use ddcore_host::checkpoint_at;

/// The most superpixels, summed over the masks, and the most entries in pairwise tables.
pub const MAX_ENTRIES: usize = 1 << 26;

/// Why masks cannot be selected.
#[derive(Clone, Debug, PartialEq, thiserror::Error)]
#[allow(missing_docs, reason = "the messages say it")]
pub enum OverlayError {
    #[error("the regions hold over 2**26 superpixels in all; use fewer or smoother masks")]
    Superpixels,
    #[error("the pairwise tables need over 2**26 entries; use fewer regions or labels")]
    Pairs,
    #[error("with filler, superpixels times labels must not exceed 2**26; use smoother masks")]
    Fillers,
    #[error("pixel {pixel} lies in no region that has an allowed label")]
    Uncovered { pixel: usize },
    #[error(transparent)]
    Selection(#[from] FactorError),
}

/// What pairs of chosen masks pay.
pub enum Pairwise {
    /// A symmetric table, for each pair of 4-neighbours that the two masks part.
    #[allow(missing_docs)]
    Boundary { width: usize, table: Vec<f64> },
    /// Pairs and their tables, as in a [`Dictionary`].
    Listed(Vec<[u32; 2]>, Vec<f64>),
}

/// The costs of choosing masks.
pub struct Terms {
    /// The number of labels.
    pub labels: usize,
    /// The costs of each mask's labels in turn.
    pub unary: Vec<f64>,
    /// The costs of pairs.
    pub pairwise: Pairwise,
    /// The cost of leaving a pixel uncovered, if that is allowed.
    pub filler: Option<f64>,
}

/// Masks laid over each other, one at a time, in four bytes a pixel.
pub struct Overlay {
    /// Each pixel's class, or `NONE` where it needs no cover.
    classes: Vec<u32>,
    /// The first class lies in no mask. Each other is the part of an earlier one inside a mask.
    tree: Vec<Class>,
    masks: u32,
}

struct Class {
    parent: u32,
    mask: u32,
    last_child: u32,
}

impl Overlay {
    /// `counted` says of each pixel whether it needs a cover.
    pub fn new(counted: impl Iterator<Item = bool>) -> Self {
        let classes = counted.map(|counts| if counts { 0 } else { NONE }).collect();
        Self { classes, tree: vec![Class { parent: NONE, mask: NONE, last_child: 0 }], masks: 0 }
    }

    /// Adds a mask, which holds the pixels whose bytes are not zero.
    pub fn add(&mut self, inside: &[u8]) -> Result<(), OverlayError> {
        let (mask, first) = (self.masks, self.tree.len() as u32);
        for (chunk, (classes, inside)) in
            self.classes.chunks_mut(64).zip(inside.chunks(64)).enumerate()
        {
            checkpoint_at(chunk);
            if inside.iter().fold(0, |any, byte| any | byte) == 0 {
                continue;
            }
            for (class, _) in
                classes.iter_mut().zip(inside).filter(|(c, i)| **i != 0 && **c != NONE)
            {
                let parent = *class;
                if self.tree[parent as usize].last_child < first {
                    self.tree[parent as usize].last_child = self.tree.len() as u32;
                    self.tree.push(Class { parent, mask, last_child: 0 });
                }
                *class = self.tree[parent as usize].last_child;
            }
            if self.tree.len() > MAX_ENTRIES {
                return Err(OverlayError::Superpixels);
            }
        }
        self.masks += 1;
        Ok(())
    }

    /// The choice of masks, and for each pixel the place in it of its mask, or `NONE`.
    pub fn select(
        self,
        terms: Terms,
        effort: &Effort,
    ) -> Result<(Selection, Vec<u32>), OverlayError> {
        let Terms { labels, mut unary, pairwise, filler } = terms;
        let masks = self.masks;
        let mut pieces = self.superpixels()?;
        if let Some(filler) = filler {
            if pieces.areas.len() > MAX_ENTRIES / labels.max(1) {
                return Err(OverlayError::Fillers);
            }
            for (superpixel, area) in pieces.areas.iter().enumerate() {
                pieces.over[superpixel].insert(0, pieces.regions.len() as u32);
                pieces.regions.push(vec![superpixel as u32]);
                unary.extend(
                    (0..labels).map(|label| if label == 0 { filler * area } else { f64::INFINITY }),
                );
            }
        }
        let (pairs, pairwise) = match pairwise {
            Pairwise::Listed(pairs, tables) => (pairs, tables),
            Pairwise::Boundary { width, table } => {
                // Pairs with fillers cost nothing. They tighten the bound, if there is room for them.
                let most = MAX_ENTRIES / table.len().max(1);
                let roomy = filler.and_then(|_| pieces.boundaries(width, NONE, most / 4));
                let lengths = roomy
                    .or_else(|| pieces.boundaries(width, masks, most))
                    .ok_or(OverlayError::Pairs)?;
                let paid = lengths
                    .iter()
                    .map(|(pair, &length)| if pair[1] < masks { length } else { 0.0 });
                let tables = paid.flat_map(|length| table.iter().map(move |cost| cost * length));
                (lengths.keys().copied().collect(), tables.collect())
            }
        };
        let Superpixels { of_pixel, areas, regions, .. } = pieces;
        let dictionary =
            Dictionary { superpixels: areas.len(), regions, labels, unary, pairs, pairwise };
        let mut found = dictionary.select(effort).map_err(|error| match error {
            FactorError::Uncovered { superpixel } => {
                let pixel = of_pixel.iter().position(|&of| of as usize == superpixel);
                OverlayError::Uncovered { pixel: pixel.expect("no superpixel is empty") }
            }
            other => other.into(),
        })?;
        found.chosen.retain(|&(region, _)| region < masks);
        let mut places = vec![NONE; areas.len()];
        for (place, &(region, _)) in found.chosen.iter().enumerate() {
            dictionary.regions[region as usize]
                .iter()
                .for_each(|&s| places[s as usize] = place as u32);
        }
        let place = |superpixel: u32| places.get(superpixel as usize).copied().unwrap_or(NONE);
        Ok((found, of_pixel.into_iter().map(place).collect()))
    }

    fn superpixels(self) -> Result<Superpixels, OverlayError> {
        let Self { classes: mut of_pixel, tree, masks } = self;
        let (mut numbers, mut regions) = (vec![NONE; tree.len()], vec![vec![]; masks as usize]);
        let (mut areas, mut over, mut entries) = (vec![], vec![], 0);
        for (pixel, class) in of_pixel.iter_mut().enumerate().filter(|(_, class)| **class != NONE) {
            checkpoint_at(pixel);
            let number = &mut numbers[*class as usize];
            if *number == NONE {
                *number = areas.len() as u32;
                let line = std::iter::successors(tree.get(*class as usize), |c| {
                    tree.get(c.parent as usize)
                });
                let masks: Vec<u32> = line.map(|class| class.mask).filter(|&m| m != NONE).collect();
                masks.iter().for_each(|&mask| regions[mask as usize].push(*number));
                entries += masks.len();
                if entries > MAX_ENTRIES {
                    return Err(OverlayError::Superpixels);
                }
                over.push(masks);
                areas.push(0.0);
            }
            *class = *number;
            areas[*number as usize] += 1.0;
        }
        Ok(Superpixels { of_pixel, areas, over, regions })
    }
}

struct Superpixels {
    of_pixel: Vec<u32>,
    areas: Vec<f64>,
    /// The masks over each superpixel, descending.
    over: Vec<Vec<u32>>,
    /// Each mask's superpixels, ascending.
    regions: Vec<Vec<u32>>,
}

impl Superpixels {
    /// The length of the boundary between each two of the first `masks` that touch and do not
    /// overlap, unless there are more than `most` such pairs.
    fn boundaries(&self, width: usize, masks: u32, most: usize) -> Option<BTreeMap<[u32; 2], f64>> {
        let mut borders = HashMap::new();
        for (pixel, &here) in self.of_pixel.iter().enumerate().filter(|&(_, &here)| here != NONE) {
            checkpoint_at(pixel);
            let right = self.of_pixel.get(pixel + 1).filter(|_| (pixel + 1) % width != 0);
            for &there in right.into_iter().chain(self.of_pixel.get(pixel + width)) {
                if there != here && there != NONE {
                    *borders.entry([here.min(there), here.max(there)]).or_insert(0.0) += 1.0;
                }
            }
        }
        let (mut lengths, mut apart) = (BTreeMap::new(), HashMap::new());
        // The lengths are whole numbers, so the order of adding them does not matter.
        for (step, ([a, b], length)) in borders.into_iter().enumerate() {
            checkpoint_at(step);
            let seconds = self.only_over(b, a).filter(|&mask| mask < masks).collect::<Vec<_>>();
            for first in self.only_over(a, b).filter(|&mask| mask < masks) {
                for &second in &seconds {
                    let pair = [first.min(second), first.max(second)];
                    if *apart.entry(pair).or_insert_with(|| self.are_disjoint(pair)) {
                        *lengths.entry(pair).or_insert(0.0) += length;
                    }
                }
                if lengths.len() > most {
                    return None;
                }
            }
        }
        Some(lengths)
    }

    /// The masks over one superpixel that are not over another.
    fn only_over(&self, one: u32, other: u32) -> impl Iterator<Item = u32> {
        let is_shared =
            move |mask: &u32| self.over[other as usize].binary_search_by(|m| mask.cmp(m)).is_ok();
        self.over[one as usize].iter().copied().filter(move |mask| !is_shared(mask))
    }

    fn are_disjoint(&self, pair: [u32; 2]) -> bool {
        let mut both = pair.map(|mask| &self.regions[mask as usize]);
        both.sort_by_key(|members| members.len());
        both[0].iter().all(|superpixel| both[1].binary_search(superpixel).is_err())
    }
}
