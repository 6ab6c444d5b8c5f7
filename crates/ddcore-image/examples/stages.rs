//! Times each stage of the front end on one thread.
//!
//! `stages WIDTH HEIGHT BANDS` reads raw bytes from standard input.

use std::error::Error;
use std::hint::black_box;
use std::io::{Read, stdin};
use std::time::{Duration, Instant};

use ddcore_image::{
    FilterBank, Image, Samples, Working, atoms, classic_cues, connected_labels, texture_codes,
    upscale,
};

const WORKING_PIXELS: f64 = 481.0 * 321.0;

/// Prints the shortest of a few tenths of a second's runs.
fn time<T>(name: &str, mut stage: impl FnMut() -> T) -> T {
    let (began, mut shortest) = (Instant::now(), Duration::MAX);
    for run in 0.. {
        if run >= 3 && began.elapsed() > Duration::from_millis(200) {
            break;
        }
        let start = Instant::now();
        black_box(stage());
        shortest = shortest.min(start.elapsed());
    }
    println!("{name:18}{:7.2} ms", shortest.as_secs_f64() * 1e3);
    stage()
}

fn main() -> Result<(), Box<dyn Error>> {
    let shape: Vec<usize> =
        std::env::args().skip(1).map(|word| word.parse()).collect::<Result<_, _>>()?;
    let [width, height, bands] = shape[..] else {
        return Err("usage: stages WIDTH HEIGHT BANDS < PIXELS".into());
    };
    let mut pixels = Vec::new();
    stdin().read_to_end(&mut pixels)?;
    rayon::ThreadPoolBuilder::new().num_threads(1).use_current_thread().build_global()?;

    let image = Image::new(Samples::U8(&pixels), width, height, bands)?;
    let ratio = (WORKING_PIXELS / (width * height) as f64).sqrt().min(1.0);
    let reduced = |len: usize| (len as f64 * ratio).ceil() as usize;
    let working = time("Working::new", || Working::new(&image, reduced(width), reduced(height)))?;
    let bank = time("FilterBank::new", || FilterBank::new(&working));
    time("texture_codes", || texture_codes(&bank));
    let cues = time("classic_cues", || classic_cues(&working, &bank));
    time("atoms", || atoms(&cues.edges, None, 11.3));
    let (regions, count) = atoms(&cues.edges, None, 100.0);
    println!("with {count} regions:");
    let mut labels = time("upscale", || upscale(&regions, &working, &image));
    time("connected_labels", || connected_labels(&mut labels));
    Ok(())
}
