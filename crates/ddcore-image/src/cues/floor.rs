//! A faint relief under an edge map, so that atoms follow colour where the map says nothing.

use crate::filter::WIDE;
use crate::math::larger;
use crate::plane::scratch_rows;
use crate::{Plane, Working};

/// The floor's height where colour is flat and where it changes fastest.
const HEIGHTS: [f32; 2] = [0.01, 0.025];
/// The squared gradient of colour, per four pixels, at which the floor is halfway up.
const HALFWAY: f32 = 4.0;

/// Raises `edges` to a smooth floor. That also drowns a network's ripple, whose thousands of basins
/// would only slow the watershed.
pub fn with_colour_floor(edges: Plane, working: &Working) -> Plane {
    let halves: Vec<_> = working.colour.iter().map(Plane::halved).collect();
    let quarters: Vec<_> = halves.iter().map(|half| half.halved().blurred(WIDE, 1)).collect();
    let size = quarters[0].size();
    let squares = Plane::from_rows(size, 2 * size.0, |y, squares: &mut [f32], scratch| {
        let [along_x, along_y] = scratch_rows(scratch, size.0);
        for plane in &quarters {
            plane.gradient_row(y, along_x, along_y);
            for (square, (x, y)) in squares.iter_mut().zip(along_x.iter().zip(&*along_y)) {
                *square += x * x + y * y;
            }
        }
    });
    let [low, high] = HEIGHTS;
    let floor = squares.map(|square| low + (high - low) * square / (square + HALFWAY));
    let floor = floor.doubled(halves[0].size()).doubled(edges.size());
    edges.combine(&floor, larger)
}
