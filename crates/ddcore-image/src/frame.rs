//! Erasing the thin frame that scans and crops often have, so that it makes no slivers.

use crate::{Plane, Working};

/// A frame's inner edge is at least this many times as strong as any line a little further in...
const PROMINENCE: f32 = 2.0;
/// ...and stronger by this much, in units of colour.
const LEAST_STEP: f32 = 1.5;

impl Working {
    /// Where a side has a frame of at most `widest` pixels, repeats the pixels inside it outwards.
    pub fn erase_frame(&mut self, widest: usize) {
        let (width, height) = (self.width, self.height);
        if widest == 0 || width.min(height) < 16 * widest {
            return;
        }
        // The pixel at a position along a side, and a depth from it.
        type Side<'a> = (usize, &'a dyn Fn(usize, usize) -> (usize, usize));
        let sides: [Side; 4] = [
            (width, &|along, depth| (along, depth)),
            (width, &|along, depth| (along, height - 1 - depth)),
            (height, &|along, depth| (depth, along)),
            (height, &|along, depth| (width - 1 - depth, along)),
        ];
        for (length, at) in sides {
            let frame = frame_width(&self.colour[0], length, at, widest);
            for plane in self.display.iter_mut().chain(&mut self.colour).chain(&mut self.extra) {
                for (depth, along) in
                    (0..frame).flat_map(|depth| (0..length).map(move |along| (depth, along)))
                {
                    plane[at(along, depth)] = plane[at(along, frame)];
                }
            }
        }
    }
}

fn frame_width(
    plane: &Plane,
    length: usize,
    at: &dyn Fn(usize, usize) -> (usize, usize),
    widest: usize,
) -> usize {
    const SAMPLES: usize = 48;
    // The median keeps objects that merely touch the side from counting.
    let step = |depth: usize| {
        let mut steps: [f32; SAMPLES] = std::array::from_fn(|sample| {
            let along = (2 * sample + 1) * length / (2 * SAMPLES);
            (plane[at(along, depth)] - plane[at(along, depth + 2)]).abs()
        });
        *steps.select_nth_unstable_by(SAMPLES / 2, f32::total_cmp).1
    };
    let inside = (widest + 2..3 * widest + 2).map(step).fold(0.0, f32::max);
    (0..widest)
        .rfind(|&depth| step(depth) > PROMINENCE * inside + LEAST_STEP)
        .map_or(0, |depth| depth + 2)
}

#[cfg(test)]
mod tests {
    use crate::{Image, Samples, Working};

    fn erased(value: impl Fn(usize, usize) -> u8) -> (Working, Working) {
        let pixels: Vec<_> = (0..120 * 100).map(|i| value(i % 120, i / 120)).collect();
        let before =
            Working::new(&Image::new(Samples::U8(&pixels), 120, 100, 1).unwrap(), 120, 100)
                .unwrap();
        let mut after = before.clone();
        after.erase_frame(5);
        (before, after)
    }

    #[test]
    fn a_frame_goes() {
        let (before, after) = erased(|x, y| if x >= 117 || y < 1 { 0 } else { 180 });
        assert!(after.colour[0].data.iter().all(|&value| value == before.colour[0][(50, 50)]));
    }

    #[test]
    fn stripes_and_objects_at_the_border_stay() {
        let stripes: fn(usize, usize) -> u8 = |x, _| if x / 3 % 2 == 0 { 40 } else { 200 };
        for value in [stripes, |x, y| if y < 3 && x < 40 { 0 } else { 180 }] {
            let (before, after) = erased(value);
            assert_eq!(before.colour, after.colour);
        }
    }
}
