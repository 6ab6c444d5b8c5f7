//! The whole network, through its public function.

use ddcore_network::{Grid, Inference, infer};
use rand::{RngExt, SeedableRng};
use rand_xoshiro::Xoshiro256PlusPlus;

fn plane(width: usize, height: usize, mut value: impl FnMut(usize, usize) -> f32) -> Vec<f32> {
    (0..width * height).map(|index| value(index % width, index / width)).collect()
}

fn noise(width: usize, height: usize, amplitude: f32) -> Vec<f32> {
    let mut rng = Xoshiro256PlusPlus::seed_from_u64(1);
    plane(width, height, |_, _| 0.5 + amplitude * rng.random_range(-0.5..0.5))
}

fn largest(values: &[f32]) -> f32 {
    values.iter().copied().max_by(f32::total_cmp).unwrap()
}

fn squared_distance(a: &[f32], b: &[f32]) -> f32 {
    a.iter().zip(b).map(|(a, b)| (a - b) * (a - b)).sum()
}

/// The mean squared distance of the cells from the central one.
fn spread(grid: &Grid) -> f32 {
    let centre = grid.cell(grid.height / 2, grid.width / 2);
    let total: f32 = grid.data.chunks(grid.depth).map(|cell| squared_distance(cell, centre)).sum();
    total / (grid.width * grid.height) as f32
}

#[test]
fn any_size_gives_whole_outputs() {
    let sides = [1, 2, 3, 4, 7, 16, 31, 33, 70];
    for (width, height) in sides.into_iter().flat_map(|width| sides.map(|height| (width, height))) {
        let cues = infer(&[&noise(width, height, 1.0)], width, height);
        assert_eq!(cues.edges.len(), width * height);
        assert!(cues.edges.iter().all(|edge| (0.0..=1.0).contains(edge)));
        for (grid, stride, depth) in [(cues.embedding, 4, 16), (cues.features, 8, 64)] {
            assert_eq!((grid.stride, grid.depth), (stride, depth));
            assert_eq!(
                (grid.width, grid.height),
                (width.div_ceil(stride), height.div_ceil(stride))
            );
            assert_eq!(grid.data.len(), grid.width * grid.height * depth);
            assert!(grid.data.iter().all(|value| value.is_finite()));
        }
    }
}

#[test]
fn neither_threads_nor_earlier_calls_change_the_result() {
    let image = noise(151, 94, 1.0);
    let [one, two, five] = [1, 2, 5].map(|threads| {
        let pool = rayon::ThreadPoolBuilder::new().num_threads(threads).build().unwrap();
        pool.install(|| {
            infer(&[&noise(160, 94 + threads, 0.5)], 160, 94 + threads);
            infer(&[&image], 151, 94)
        })
    });
    assert!(one == two && one == five);
}

#[test]
fn grey_is_three_equal_planes() {
    let grey = noise(40, 30, 1.0);
    assert!(infer(&[&grey], 40, 30) == infer(&[&grey, &grey, &grey], 40, 30));
}

#[test]
fn values_out_of_range_are_clamped() {
    let wild = [f32::NAN, f32::INFINITY, -3.0, 7.0, f32::NEG_INFINITY, 0.5];
    assert_eq!(infer(&[&wild], 3, 2), infer(&[&[0.0, 1.0, 0.0, 1.0, 0.0, 0.5]], 3, 2));
}

#[test]
#[should_panic(expected = "expected 1 (grey) or 3 (RGB), got 2")]
fn two_planes_are_refused() {
    infer(&[&[0.0], &[0.0]], 1, 1);
}

#[test]
#[should_panic(expected = "width * height")]
fn a_plane_of_the_wrong_length_is_refused() {
    infer(&[&[0.0; 5]], 2, 2);
}

#[test]
fn blank_images_have_no_edges_and_one_embedding() {
    let (width, height) = (200, 131);
    let blanks = [
        ("black", plane(width, height, |_, _| 0.0)),
        ("white", plane(width, height, |_, _| 1.0)),
        ("ramp", plane(width, height, |x, y| (x + y) as f32 / 330.0)),
        ("stepped ramp", plane(width, height, |x, _| (x / 4 * 4) as f32 / 255.0)),
        ("faint noise", noise(width, height, 0.05)),
        ("strong noise", noise(width, height, 1.0)),
    ];
    for (name, image) in blanks {
        let cues = infer(&[&image], width, height);
        let (edge, spread) = (largest(&cues.edges), spread(&cues.embedding));
        assert!(edge < 0.1 && spread < 0.1, "{name}: edge {edge}, spread {spread}");
    }
}

#[test]
fn a_step_is_marked_on_both_sides_wherever_it_falls() {
    let side = 128;
    for (step, upright) in (60..68).flat_map(|step| [(step, true), (step, false)]) {
        let image =
            plane(side, side, |x, y| if (if upright { x } else { y }) < step { 0.2 } else { 0.8 });
        let Inference { edges, embedding, .. } = infer(&[&image], side, side);
        for across in 0..side {
            let edge = edges[if upright { 64 * side + across } else { across * side + 64 }];
            let touches = across + 1 == step || across == step;
            assert_eq!(edge > 0.5, touches, "step at {step}, pixel {across}: {edge}");
        }
        assert!(squared_distance(embedding.cell(4, 4), embedding.cell(28, 28)) > 3.0);
    }
}
