//! Times the network on a 481 x 321 image; `RAYON_NUM_THREADS` sets the number of threads.

use std::{hint::black_box, time::Instant};

fn main() {
    let (width, height) = (481, 321);
    let plane: Vec<_> = (0..width * height).map(|index| (index % 251) as f32 / 250.0).collect();
    let milliseconds = |_| {
        let start = Instant::now();
        black_box(ddcore_network::infer(&[&plane, &plane, &plane], width, height));
        start.elapsed().as_secs_f64() * 1e3
    };
    let mut times: Vec<_> = (0..200).map(milliseconds).collect();
    let first = times[0];
    times.sort_by(f64::total_cmp);
    println!("first {first:.1} ms, least {:.1} ms, median {:.1} ms", times[0], times[100]);
}
