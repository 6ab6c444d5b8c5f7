//! Atoms follow ridges and are otherwise regular; components match a flood fill.

use ddcore_image::*;
use proptest::prelude::*;

use crate::common::*;

proptest! {
    #![proptest_config(seeded(200))]

    #[test]
    fn components_match_a_flood_fill(width in 1..80usize, height in 1..20usize, spread in 0.0..2f32, seed: u64) {
        let mut noise = normal(seed);
        let mut labels = Plane::from_fn(width, height, |_, _| (spread * noise()) as i32 as u32);
        let expected = flooded(&labels);
        let count = connected_labels(&mut labels);
        prop_assert_eq!((labels, count), expected);
    }
}

/// `height` on both sides of the boundary.
fn outline(sides: &Plane<bool>, height: f32) -> Plane {
    Plane::from_fn(sides.width, sides.height, |x, y| {
        let neighbours = [
            (x.max(1) - 1, y),
            (x, y.max(1) - 1),
            ((x + 1).min(sides.width - 1), y),
            (x, (y + 1).min(sides.height - 1)),
        ];
        height * f32::from(neighbours.iter().any(|&at| sides[at] != sides[(x, y)]))
    })
}

#[test]
fn weak_and_strong_ridges_are_followed_exactly() {
    let sides = disc(150);
    for (height, spacing) in [(1.0, 11.3), (0.01, 11.3), (0.01, 4.0), (1.0, 2.0), (1.0, 1.0)] {
        let error = boundary_error(&atoms(&outline(&sides, height), None, spacing).0, &sides);
        assert_eq!(error, 0.0, "height {height}, spacing {spacing}");
    }
}

#[test]
fn small_and_thin_objects_are_kept() {
    let sides = Plane::from_fn(100, 100, |x, y| (x / 4 == 5 && y / 4 == 7) || x / 3 == 20);
    // Only the square's four corners, which have no lower neighbour inside it, may be lost.
    assert!(boundary_error(&atoms(&outline(&sides, 0.8), None, 11.3).0, &sides) < 0.02);
}

#[test]
fn atoms_of_the_classic_cue_follow_a_step() {
    let (sides, mut noise) = (disc(128), normal(0));
    let errors = [(0.0, 0.05), (0.1, 0.1), (1.0, 1.0)].map(|(deviation, limit)| {
        let picture =
            Plane::from_fn(128, 128, |x, y| f32::from(sides[(x, y)]) + deviation * noise());
        let labels = atoms(&cues(&unreduced(&grey(&picture))).edges, None, 4.5).0;
        (boundary_error(&labels, &sides), limit)
    });
    assert!(errors.iter().all(|(error, limit)| error < limit), "{errors:?}");
}

#[test]
fn featureless_maps_give_about_the_asked_number_of_compact_atoms() {
    let mut noise = normal(1);
    let maps = [
        Plane::filled(200, 170, 0.0),
        Plane::from_fn(200, 170, |x, y| (x + y) as f32 / 400.0),
        Plane::from_fn(200, 170, |_, _| 0.05 + 0.01 * noise()),
    ];
    for (index, map) in maps.iter().enumerate() {
        for spacing in [1.0, 2.0, 4.5, 11.3, 30.0] {
            let (labels, count) = atoms(map, None, spacing);
            let density = count as f32 * spacing * spacing / map.data.len() as f32;
            let crossings = labels.data.windows(2).filter(|pair| pair[0] != pair[1]).count();
            let raggedness = crossings as f32 * spacing / map.data.len() as f32;
            assert!(
                (0.7..1.4).contains(&density) && raggedness < 1.9,
                "map {index}, spacing {spacing}: {density} {raggedness}"
            );
        }
    }
}
