//! Detailed balance of pixel diffusion, over every labelling of a small lattice.

use std::collections::BTreeMap;

use ddcore_graph::{Graph, LabelGrid, NONE, Partition};
use ddcore_sampler::models::ModelKind;
use ddcore_sampler::{Choices, Generator, Lattice, PixelEnergy, Tension};
use proptest::prelude::*;
use proptest::sample::select;

use crate::reference;
use crate::scene::{Image, random_model, tuples};
use crate::tools::{Row, Walk, assert_balance, cases, uniform};

/// The graph of pixels that share a side.
pub fn pixel_graph(width: usize, height: usize) -> Graph {
    let labels: Vec<_> = (0..(width * height) as u32).collect();
    LabelGrid { labels: &labels, width, count: labels.len() }.adjacency(|_, _| 0.0).0
}

/// Whether each of `count` labels is present, and in one piece.
pub fn regions_are_whole(graph: &Graph, labels: &[u32], count: usize) -> bool {
    let firsts = Partition::from_labels(graph, labels).first_nodes();
    let pieces = |label| firsts.iter().filter(|&&pixel| labels[pixel as usize] == label).count();
    (0..count as u32).all(|label| pieces(label) == 1)
}

fn energy(image: &Image, regions: &[PixelEnergy], tension: Tension, labels: &[u32]) -> f64 {
    let (pixels, width) = (image.pixels(), image.width);
    let valid = || (0..labels.len()).filter(|&pixel| labels[pixel] != NONE);
    let mut total = 0.0;
    for a in valid() {
        total += regions[labels[a] as usize].at(&pixels, (a % width) as u32, (a / width) as u32);
        for b in valid().filter(|&b| b > a && labels[b] != labels[a]) {
            let gaps = [(a % width).abs_diff(b % width), (a / width).abs_diff(b / width)];
            if gaps[0] <= 1 && gaps[1] <= 1 {
                total += tension.between(a, b, gaps == [1, 1]);
            }
        }
    }
    total
}

proptest! {
    #![proptest_config(cases(16))]

    /// The states are the labellings whose regions are whole, so no step may leave those.
    #[test]
    fn each_pixel_is_in_balance_and_keeps_regions_whole(
        (width, height, count) in select(&[(3, 3, 3), (4, 3, 2), (3, 4, 2), (2, 4, 3), (5, 1, 2)]),
        channels in select(&[1, 3]),
        temperature in 0.5..4.0,
        masked: bool,
        seed: u64,
    ) {
        let random = &mut Generator::new(seed);
        let size = width * height;
        let image = Image::random(width, height, channels, random);
        let (pixels, likelihood) = (image.pixels(), image.random_likelihood(1.0, random));
        let fit = |label| {
            let model = random_model(ModelKind::ALL[random.below(5)], &likelihood, random);
            let region = reference::statistics(&image, (label..size).step_by(count));
            PixelEnergy::fit(&likelihood, &region, &model, 0.2, 0.1)
        };
        let regions: Vec<_> = (0..count).map(fit).collect();
        let edges: Vec<_> = (0..size).map(|_| uniform(random, 0.0..1.0) as f32).collect();
        let tension = Tension { cost: uniform(random, 0.2..2.0) as f32, edges: &edges, slack: 3.0 };

        let hole = (masked && height > 1).then(|| random.below(size));
        let (graph, options) = (pixel_graph(width, height), Vec::from_iter(0..count as u32));
        let states: Vec<_> = tuples(&options, size - usize::from(hole.is_some()))
            .map(|mut labels| {
                hole.inspect(|&hole| labels.insert(hole, NONE));
                labels
            })
            .filter(|labels| regions_are_whole(&graph, labels, count))
            .map(|labels| (energy(&image, &regions, tension, &labels) / temperature, labels))
            .collect();

        let changes_at = |pixel: usize| {
            let (column, row) = ((pixel % width) as u32, (pixel / width) as u32);
            let rows = states.iter().map(|(energy, start)| {
                let next = Walk::outcomes(|walk| {
                    let mut labels = start.clone();
                    let mut lattice = Lattice::new(&pixels, &regions, tension, &mut labels);
                    lattice.step(column, row, temperature, walk);
                    labels
                });
                (start.clone(), Row { energy: *energy, next })
            });
            assert_balance(&BTreeMap::from_iter(rows))
        };
        assert!((0..size).map(changes_at).sum::<usize>() > 0, "nothing moves");
    }
}
