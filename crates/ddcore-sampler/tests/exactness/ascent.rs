//! Ascent never loses, and ends where no single parameter can gain much.

use ddcore_sampler::Generator;
use ddcore_sampler::models::ascent::ascend;
use ddcore_sampler::models::mixture::{Mixture, Window, parameter_count};

use crate::reference;
use crate::scene::Image;

#[test]
fn ascent_reaches_a_summit() {
    for seed in 0..24 {
        let channels = 1 + seed as usize % 3;
        let image = Image::random(12, 10, channels, &mut Generator::new(seed));
        let (likelihood, region) = (image.plain_likelihood(), reference::statistics(&image, 0..70));
        let height = |mixture: &Mixture| mixture.log_joint(&likelihood, &region);
        let mut mixture = Window::new(&likelihood, &region, 1.0).centre(&likelihood);
        for _ in 0..5 {
            let before = height(&mixture);
            mixture = ascend(&likelihood, &region, mixture);
            assert!(height(&mixture) >= before, "seed {seed}");
        }
        for (index, step) in (0..parameter_count(channels)).flat_map(|i| [(i, -0.1), (i, 0.1)]) {
            let mut nudged = *mixture.parameters();
            nudged[index] += step;
            let gain = height(&Mixture::new(&likelihood, nudged)) - height(&mixture);
            assert!(gain < 0.05, "seed {seed}: parameter {index} can gain {gain}");
        }
    }
}
