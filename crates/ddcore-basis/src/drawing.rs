//! Elements drawn as bars.

use ddcore_host::checkpoint_at;
use ddcore_image::Plane;
use ddcore_image::gabor::normal;

use crate::Stroke;

const HALF_LENGTH: f32 = 5.5;
const HALF_WIDTH: f32 = 0.7;
/// The darkness of a bar with no response.
const FAINTEST: f32 = 0.25;

/// Dark bars on white, `scale` times their usual size, in a picture of this height and width.
/// The strokes are in its pixels, and one whose response is `full` is black.
pub fn draw_strokes(size: (usize, usize), strokes: &[Stroke], scale: f32, full: f32) -> Plane<u8> {
    let mut picture = Plane::filled(size.1, size.0, u8::MAX);
    let (length, width) = (HALF_LENGTH * scale, HALF_WIDTH * scale);
    let near = |middle: f32, side: usize| {
        (middle - length - 1.0) as usize..side.min((middle + length + 3.0) as usize)
    };
    for (index, stroke) in strokes.iter().enumerate() {
        let (cosine, sine) = normal(stroke.orientation);
        let darkness = FAINTEST + (1.0 - FAINTEST) * (stroke.response / full).clamp(0.0, 1.0);
        for y in near(stroke.row, size.0) {
            checkpoint_at(index + y);
            for x in near(stroke.column, size.1) {
                let (down, right) = (y as f32 - stroke.row, x as f32 - stroke.column);
                let across = right * cosine + down * sine;
                let beyond = ((down * cosine - right * sine).abs() - (length - width)).max(0.0);
                let distance = (across * across + beyond * beyond).sqrt();
                let shade = 1.0 - darkness * (width + 0.5 - distance).clamp(0.0, 1.0);
                picture[(x, y)] = picture[(x, y)].min((255.0 * shade) as u8);
            }
        }
    }
    picture
}
