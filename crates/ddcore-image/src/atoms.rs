//! Atoms: watershed basins, with the large ones cut by a lattice and the small ones merged.

use ddcore_graph::{Sets, for_each_difference};
use ddcore_host::{checkpoint, checkpoint_at};

use crate::basins::basins;
use crate::labels::{areas, renumber};
use crate::{MASKED, Plane, connected_labels};

/// Basins above this many lattice cells in area are cut along the lattice.
const LARGEST_BASIN: f32 = 1.0;
/// Pieces below the first of these areas, in cells, are merged. Those below the second are merged
/// while there are more pieces than cells.
const SMALL_AREAS: [f32; 2] = [0.2, 0.6];
/// A piece walled in by a ridge of height 1 counts as this many times larger.
const WALL_BONUS: f32 = 30.0;
/// A border between two lattice cells counts as this much higher, which keeps atoms compact.
const LATTICE_PENALTY: f32 = 1.3;

/// Splits the valid pixels into 4-connected atoms that follow the ridges of `edges`, about one per
/// `spacing` squared. Returns labels `0..count` in raster order, [`MASKED`] elsewhere, and the count.
pub fn atoms(edges: &Plane, valid: Option<&Plane<bool>>, spacing: f32) -> (Plane<u32>, usize) {
    let lattice = Lattice::new(edges.size(), spacing.max(1.0));
    let mut labels = basins(edges, valid);

    lattice.cut_large(&mut labels);
    let count = connected_labels(&mut labels);
    let (numbers, count) = merge_small(&labels, count, edges, &lattice).numbered();
    renumber(&mut labels, &numbers);
    (labels, count)
}

/// Nearly square cells that tile the plane exactly, so that none is a sliver.
struct Lattice {
    /// The cell column of each pixel column, and likewise for rows.
    columns: Vec<u32>,
    rows: Vec<u32>,
    cell_area: f32,
}

impl Lattice {
    fn new((width, height): (usize, usize), spacing: f32) -> Self {
        let cells =
            |len: usize| (len as f32 / spacing).round().clamp(1.0, len.max(1) as f32) as u64;
        let axis = |len: usize| {
            (0..len as u64).map(|pixel| (pixel * cells(len) / len as u64) as u32).collect()
        };
        let cell_area = (width * height) as f32 / (cells(width) * cells(height)) as f32;
        Self { columns: axis(width), rows: axis(height), cell_area }
    }

    /// Gives the parts of a large basin in adjacent cells different labels.
    fn cut_large(&self, basins: &mut Plane<u32>) {
        let areas = areas(basins, basins.data.len());
        let largest = (LARGEST_BASIN * self.cell_area) as u32;
        for (y, row) in self.rows.iter().enumerate() {
            checkpoint_at(y);
            for (basin, column) in basins.row_mut(y).iter_mut().zip(&self.columns) {
                let large = areas.get(*basin as usize).is_some_and(|&area| area > largest);
                // Pixel indices leave the top bit free.
                *basin |= (u32::from(large) & (row ^ column)) << 31;
            }
        }
    }
}

/// What merging needs to know of a piece.
#[derive(Clone, Copy, Default)]
struct Piece {
    area: f32,
    /// The sum of the edge map over it.
    volume: f32,
    /// The lattice cell of its centroid.
    cell: (u32, u32),
}

fn pieces(labels: &Plane<u32>, count: usize, edges: &Plane, lattice: &Lattice) -> Vec<Piece> {
    let mut sums = vec![[0.0f32; 4]; count];
    for (y, (labels, edges)) in labels.rows().zip(edges.rows()).enumerate() {
        checkpoint_at(y);
        for (x, (&label, &edge)) in labels.iter().zip(edges).enumerate() {
            if let Some(sum) = sums.get_mut(label as usize) {
                let terms = [1.0, edge, x as i32 as f32, y as f32];
                *sum = std::array::from_fn(|term| sum[term] + terms[term]);
            }
        }
    }
    let cell =
        |cells: &[u32], position: f32| cells[((position + 0.5) as usize).min(cells.len() - 1)];
    let piece = |[area, volume, x, y]: [f32; 4]| Piece {
        area,
        volume,
        cell: (cell(&lattice.columns, x / area), cell(&lattice.rows, y / area)),
    };
    sums.into_iter().map(piece).collect()
}

/// The border between two pieces.
struct Border {
    pieces: [u32; 2],
    /// The sum of the edge map on both sides, and the number of terms.
    sum: f32,
    terms: f32,
}

fn borders(labels: &Plane<u32>, count: usize, edges: &Plane) -> Vec<Border> {
    let mut borders: Vec<Border> = Vec::with_capacity(3 * count);
    // An open hash table of indices. A planar graph has under three borders a piece, so it stays
    // sparse, and probes are far better predicted than walks along lists of neighbours.
    let mut table = vec![u32::MAX; (8 * count).next_power_of_two()];
    let last_slot = table.len() - 1;
    let mut add = |labels: [u32; 2], sum: f32| {
        let pieces = [labels[0].min(labels[1]), labels[0].max(labels[1])];
        if pieces[1] == MASKED {
            return;
        }
        let mut slot =
            8 * pieces[1] as usize + (pieces[0].wrapping_mul(0x9E37_79B1) >> 26) as usize;
        while let Some(border) = borders.get_mut(table[slot & last_slot] as usize) {
            if border.pieces == pieces {
                border.sum += sum;
                border.terms += 2.0;
                return;
            }
            slot += 1;
        }
        table[slot & last_slot] = borders.len() as u32;
        borders.push(Border { pieces, sum, terms: 2.0 });
    };

    for y in 0..labels.height {
        checkpoint_at(y);
        let ([above, row, _], [edges_above, edges, _]) =
            (labels.rows_around(y), edges.rows_around(y));
        for (others, other_edges) in [(&row[1..], &edges[1..]), (above, edges_above)] {
            for_each_difference(row, others, |x| {
                add([row[x], others[x]], edges[x] + other_edges[x])
            });
        }
    }
    borders
}

/// Removes borders from the lowest up, wherever one side is too small to stand alone.
fn merge_small(labels: &Plane<u32>, count: usize, edges: &Plane, lattice: &Lattice) -> Sets {
    let (mut pieces, borders) =
        rayon::join(|| pieces(labels, count, edges, lattice), || borders(labels, count, edges));
    let key = |(index, border): (usize, &Border)| {
        let [a, b] = border.pieces.map(|piece| pieces[piece as usize].cell);
        let penalty = if a == b { 1.0 } else { LATTICE_PENALTY };
        // Non-negative floats order as their bits do.
        u64::from((penalty * (border.sum / border.terms + 1e-4)).to_bits()) << 32 | index as u64
    };
    let mut order: Vec<_> = borders.iter().enumerate().map(key).collect();
    checkpoint();
    order.sort_unstable();

    let cells = (pieces.iter().map(|piece| piece.area).sum::<f32>() / lattice.cell_area) as usize;
    let (mut sets, mut remaining) = (Sets::new(count), count);
    for (small_area, enough) in SMALL_AREAS.into_iter().zip([0, cells]) {
        order.retain(|&key| {
            checkpoint_at(key as usize);
            let border = &borders[key as u32 as usize];
            let [a, b] = border.pieces.map(|piece| sets.find(piece));
            if a == b || remaining <= enough {
                return false;
            }
            let sides = [pieces[a as usize], pieces[b as usize]];
            let too_small = |piece: &Piece| {
                let held = (piece.area * border.sum / border.terms - piece.volume).max(0.0);
                piece.area + WALL_BONUS * held < small_area * lattice.cell_area
            };
            let merge = sides.iter().any(too_small);
            if merge {
                let union = &mut pieces[sets.join(a, b) as usize];
                union.area = sides[0].area + sides[1].area;
                union.volume = sides[0].volume + sides[1].volume;
                remaining -= 1;
            }
            !merge
        });
    }
    sets
}
