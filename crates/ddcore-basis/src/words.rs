//! Local MAX2: the best score of many small templates in each zone of an image.
//!
//! MAX1 is split into planes by orientation, by the parity of the row, and by the column within its
//! tile. What an element meets at one column of places in all tiles is then one run of values.

use ddcore_host::checkpoint_at;
use ddcore_image::math::vectorised;

use crate::filtered::UNSEEN;
use crate::{Element, Filtered, ORIENTATIONS, Template};

/// The cells between the places at which a word is tried. Its elements' own shifts bridge them.
const STRIDE: usize = 2;
/// The places along a tile's side.
const PLACES: usize = 3;
/// The cells along a tile's side.
pub const TILE: usize = STRIDE * PLACES;
/// The scores that are summed in registers at once.
const BLOCK: usize = 256;
/// A loop of this length is unrolled in full, which keeps its sums there.
const PIECE: usize = 64;
/// Responses are 16-bit integers up to this, and so are a word's weights taken together.
const FULL: f32 = i16::MAX as f32;

/// Templates of one scoring, laid out for images of one size.
#[derive(Debug, Clone)]
pub(crate) struct Words {
    layout: Layout,
    /// The response that each code of MAX1 stands for.
    responses: [i16; 256],
    words: Vec<Word>,
}

#[derive(Debug, Clone)]
struct Word {
    /// For each element: its weight, and where its run starts for each column of places.
    runs: Vec<(i16, [u32; PLACES])>,
    /// From a sum of products to the score.
    gain: f32,
    offset: f32,
}

/// Planes with a margin of unseen cells. Each row's left margin is the last one's right.
#[derive(Debug, Clone, Copy)]
struct Layout {
    tiles: (usize, usize),
    /// In tiles.
    margin: usize,
}

impl Layout {
    fn pitch(self) -> usize {
        self.margin + self.tiles.1
    }

    fn plane_len(self) -> usize {
        PLACES * (self.tiles.0 + 2 * self.margin) * self.pitch()
    }

    /// The index of a cell, whose row and column count from the start of the margin.
    fn index(self, orientation: usize, row: usize, column: usize) -> usize {
        let plane = (orientation * STRIDE + row % STRIDE) * TILE + column % TILE;
        plane * self.plane_len() + row / STRIDE * self.pitch() + column / TILE
    }

    /// The length of a run: by row of places and tile column, in whole blocks.
    fn run_len(self) -> usize {
        (PLACES * self.tiles.0 * self.pitch()).next_multiple_of(BLOCK)
    }
}

impl Words {
    /// There must be a word.
    pub fn new(words: &[&Template], tiles: (usize, usize)) -> Self {
        let reach = |word: &&Template| word.shape().0.max(word.shape().1).div_ceil(2);
        let margin = words.iter().map(reach).fold(0, usize::max).div_ceil(TILE);
        let (layout, scoring) = (Layout { tiles, margin }, words[0].scoring());
        let top = scoring.feature(u8::MAX);
        let lay_out = |word: &&Template| {
            let elements = word.elements().iter();
            let unit = elements.clone().map(|element| element.weight.abs()).sum::<f32>() / FULL;
            let first = |side: usize| TILE * margin + 1 - side / 2;
            let run = |element: &Element| {
                let row = first(word.shape().0) + element.row;
                let column = |place| first(word.shape().1) + element.column + STRIDE * place;
                let start = |place| layout.index(element.orientation, row, column(place)) as u32;
                ((element.weight / unit).round() as i16, std::array::from_fn(start))
            };
            let gain = unit * top / FULL * 65536.0;
            // Each product is rounded down, by a half on average.
            let offset = elements.clone().map(|element| gain / 2.0 - element.log_z).sum();
            Word { runs: elements.map(run).collect(), gain, offset }
        };
        let response = |code: usize| (scoring.feature(code as u8) / top * FULL).round() as i16;
        let (responses, words) = (std::array::from_fn(response), words.iter().map(lay_out));
        Self { layout, responses, words: words.collect() }
    }

    pub fn len(&self) -> usize {
        self.words.len()
    }

    /// Fills `scores`, by zone row, zone column and word, for zones of `span` tiles a side.
    pub fn best_in_zones(&self, image: &Filtered, span: usize, scores: &mut [f32]) {
        match_words(self, &self.planes(image), span, scores);
    }

    fn planes(&self, image: &Filtered) -> Vec<i16> {
        let (layout, margin) = (self.layout, TILE * self.layout.margin);
        // The last block of a run reads past the last plane.
        let len = ORIENTATIONS * STRIDE * TILE * layout.plane_len() + layout.pitch() + BLOCK;
        let mut planes = vec![self.responses[usize::from(UNSEEN)]; len];
        for orientation in 0..ORIENTATIONS {
            for row in 0..image.shape().0 {
                let tiles = image.row(&image.max1, orientation, row).as_chunks::<TILE>().0;
                for phase in 0..TILE {
                    let run =
                        &mut planes[layout.index(orientation, margin + row, margin + phase)..];
                    for (response, codes) in run.iter_mut().zip(tiles) {
                        *response = self.responses[usize::from(codes[phase])];
                    }
                }
            }
        }
        planes
    }
}

vectorised! {
    fn match_words(words: &Words, planes: &[i16], span: usize, scores: &mut [f32]) {
        let Layout { tiles: (rows, columns), .. } = words.layout;
        let (pitch, len) = (words.layout.pitch(), words.layout.run_len());
        let corners = (0..=rows - span).flat_map(|y| (0..=columns - span).map(move |x| PLACES * pitch * y + x));
        let corners: Vec<_> = corners.collect();
        let [mut best, mut spare] = [0; 2].map(|_| vec![0; len + PLACES * pitch * span]);
        for (index, word) in words.words.iter().enumerate() {
            checkpoint_at(index);
            best[..len].fill(i16::MIN);
            for (block, best) in best[..len].as_chunks_mut::<BLOCK>().0.iter_mut().enumerate() {
                for place in 0..PLACES {
                    raise_to_sums(best, &planes[block * BLOCK..], word, place);
                }
            }
            spread(&mut spare[..len], &best, span, 1);
            spread(&mut best[..len], &spare, PLACES, pitch);
            spread(&mut spare[..len], &best, span, PLACES * pitch);
            for (zone, &corner) in scores.chunks_exact_mut(words.len()).zip(&corners) {
                zone[index] = word.gain * f32::from(spare[corner]) + word.offset;
            }
        }
    }
}

#[inline(always)]
fn raise_to_sums(best: &mut [i16; BLOCK], planes: &[i16], word: &Word, place: usize) {
    let mut sums = [[0_i16; PIECE]; BLOCK / PIECE];
    for (weight, starts) in &word.runs {
        let responses = &planes[starts[place] as usize..][..BLOCK];
        for (sums, responses) in sums.iter_mut().zip(responses.as_chunks::<PIECE>().0) {
            for lane in 0..PIECE {
                sums[lane] += ((i32::from(*weight) * i32::from(responses[lane])) >> 16) as i16;
            }
        }
    }
    for (best, &sum) in best.iter_mut().zip(sums.as_flattened()) {
        *best = sum.max(*best);
    }
}

/// Sets each of `maxima` to the largest of `count` values, `step` apart, from its own index.
#[inline(always)]
fn spread(maxima: &mut [i16], values: &[i16], count: usize, step: usize) {
    maxima.copy_from_slice(&values[..maxima.len()]);
    for shift in 1..count {
        for (most, &value) in maxima.iter_mut().zip(&values[shift * step..]) {
            *most = value.max(*most);
        }
    }
}
