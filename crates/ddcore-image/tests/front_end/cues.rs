//! Classic cues, and the caller's own.

use ddcore_image::*;

use crate::common::*;

fn on_and_off(mut value: impl FnMut(bool, f32, f32) -> f32) -> (f32, f32) {
    let sides = disc(128);
    let picture = Plane::from_fn(128, 128, |x, y| value(sides[(x, y)], x as f32, y as f32));
    rim_and_rest(&cues(&unreduced(&grey(&picture))).edges)
}

/// The mean edge on a disc's rim, and well away from it.
fn rim_and_rest(edges: &Plane) -> (f32, f32) {
    let sides = disc(128);
    let mean = |reach: usize, crossing: bool| {
        let pixels = (reach..128 - reach).flat_map(|y| (reach..128 - reach).map(move |x| (x, y)));
        let crosses = |(x, y): (usize, usize)| {
            sides[(x - reach, y)] != sides[(x + reach, y)]
                || sides[(x, y - reach)] != sides[(x, y + reach)]
        };
        let chosen: Vec<_> =
            pixels.filter(|&at| crosses(at) == crossing).map(|at| edges[at]).collect();
        chosen.iter().sum::<f32>() / chosen.len() as f32
    };
    (mean(1, true), mean(10, false))
}

#[test]
fn edges_mark_changes_of_mean_variance_and_texture() {
    let mut noise = normal(0);
    let cases = [
        ("step", on_and_off(|inside, _, _| f32::from(inside))),
        ("noisy step", on_and_off(|inside, _, _| f32::from(inside) + 0.7 * noise())),
        ("variance", on_and_off(|inside, _, _| noise() * if inside { 3.0 } else { 1.0 })),
        ("orientation", on_and_off(|inside, x, y| if inside { x.sin() } else { y.sin() })),
    ];
    assert!(cases.iter().all(|(_, (on, off))| *on > 0.25 && *off < 0.06), "{cases:?}");
}

#[test]
fn noise_ramps_and_gratings_have_no_edges() {
    let mut noise = normal(1);
    let means = [
        on_and_off(|_, _, _| 1.0),
        on_and_off(|_, _, _| noise()),
        on_and_off(|_, x, y| x + y / 3.0),
        on_and_off(|_, x, _| (x / 13.0).floor()),
        on_and_off(|_, x, y| (0.6 * x + 0.3 * y).sin()),
    ];
    assert!(means.iter().all(|(_, off)| *off < 0.06), "{means:?}");
}

#[test]
fn own_features_get_unit_variance_at_any_magnitude() {
    for (depth, magnitude) in [(1, 1e-30), (5, 1.0), (40, 1e30)] {
        let mut noise = normal(2);
        let data: Vec<_> = (0..30 * 20 * depth).map(|_| magnitude * (5.0 + noise())).collect();
        let features = Features::from_interleaved(&data, 30, 20, depth, None, 15, 10).unwrap();
        assert_eq!(features.depth, depth.min(MAX_FEATURES));
        let squares: f32 = features.data.iter().map(|value| value * value).sum();
        assert!((squares / 150.0 - 1.0).abs() < 0.01);
    }
}

#[test]
fn thin_lines_of_an_own_edge_map_survive() {
    let mut map = Plane::from_fn(2000, 2000, |x, _| if x == 1003 { 255.0 } else { 0.0 });
    map[(5, 5)] = 1e9;
    let edges = edges_from_map(&map.data, 2000, 2000, None, 250, 250).unwrap();
    assert!(edges.rows().all(|row| row[125] == 1.0 && row[124] == 0.0));
    assert_eq!(edges_from_map(&[-1.0], 1, 1, None, 1, 1), Err(ImageError::NegativeEdges));
}

#[test]
fn the_border_of_a_mask_is_no_edge() {
    let (mask, mut noise) = (disc(128), normal(3));
    let pictures = [
        Plane::from_fn(128, 128, |_, _| noise()),
        Plane::from_fn(128, 128, |x, y| (0.6 * x as f32 + 0.3 * y as f32).sin()),
        Plane::from_fn(128, 128, |x, _| x as f32),
    ];
    let shares = pictures.map(|picture| {
        let edges = cues(&unreduced(&grey(&picture).with_mask(&mask.data).unwrap())).edges;
        let strong =
            edges.data.iter().zip(&mask.data).filter(|&(&edge, &valid)| valid && edge > 0.15);
        strong.count() as f32 / edges.data.len() as f32
    });
    assert!(shares.iter().all(|&share| share < 0.003), "{shares:?}");
}

#[test]
fn edges_are_found_in_many_noisy_bands() {
    let (sides, mut noise) = (disc(128), normal(4));
    let means = [2, 4, 30].map(|bands| {
        let mut pixel = |inside: bool| {
            (0..bands)
                .map(|band| f32::from(inside == (band % 2 == 0)) + 0.5 * noise())
                .collect::<Vec<_>>()
        };
        let values: Vec<_> = sides.data.iter().flat_map(|&inside| pixel(inside)).collect();
        let edges =
            cues(&unreduced(&Image::new(Samples::F32(&values), 128, 128, bands).unwrap())).edges;
        rim_and_rest(&edges)
    });
    assert!(means.iter().all(|(on, off)| *on > 0.4 && *off < 0.06), "{means:?}");
}
