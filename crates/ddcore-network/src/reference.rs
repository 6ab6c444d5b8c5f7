//! Holds the network against the outputs that its trainer exported.

use safetensors::SafeTensors;

use crate::{Arithmetic, Buffers, Grid, Inference, Network};

#[test]
fn floats_match_the_trainer() {
    compare(Arithmetic::Floats(pulp::Arch::new()), 5e-4);
}

#[test]
fn integers_match_the_trainer() {
    Arithmetic::available().for_each(|arithmetic| compare(arithmetic, 1e-2));
}

fn compare(arithmetic: Arithmetic, tolerance: f32) {
    let network = Network::load(arithmetic);
    let reference =
        SafeTensors::deserialize(include_bytes!("../tests/reference.safetensors")).unwrap();
    for case in 0..2 {
        let tensor = |name: &str| {
            let tensor = reference.tensor(&format!("{case}.{name}")).unwrap();
            let values = tensor.data().as_chunks().0.iter().map(|&bytes| f32::from_le_bytes(bytes));
            (tensor.shape().to_vec(), values.collect::<Vec<_>>())
        };
        let (shape, pixels) = tensor("planes");
        let (height, width) = (shape[1], shape[2]);
        let planes: Vec<_> = pixels.chunks(width * height).collect();
        let rgb = [0, 1, 2].map(|channel| planes[channel % planes.len()]);
        let Inference { edges, embedding, features, .. } =
            network.run(rgb, width, height, &mut Buffers::default());
        let edges = Grid { stride: 1, width, height, depth: 1, data: edges };
        for (name, found) in [("edges", edges), ("embedding", embedding), ("features", features)] {
            let (shape, expected) = tensor(name);
            assert_eq!(shape, [found.height, found.width, found.depth], "{name}");
            assert_eq!(found.data.len(), expected.len(), "{name}");
            for (found, expected) in found.data.iter().zip(expected) {
                assert!((found - expected).abs() < tolerance, "{name}: {found} is not {expected}");
            }
        }
    }
}
