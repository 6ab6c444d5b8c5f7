//! Segments a JPEG or PNG file and lists its regions. A count after the path times that many calls.
//!
//! `cargo run --release --example segment -- photo.jpg`

use std::time::Instant;

use ddcore::{Effort, Image, Options, Samples, segment};

fn main() -> Result<(), Box<dyn std::error::Error>> {
    let mut arguments = std::env::args().skip(1);
    let path = arguments.next().ok_or("usage: segment PHOTO [CALLS]")?;
    let calls: usize = arguments.next().map_or(Ok(1), |count| count.parse())?;

    let photo = image::open(path)?.into_rgb8();
    let image =
        Image::new(Samples::U8(&photo), photo.width() as usize, photo.height() as usize, 3)?;
    let run = || segment(&image, &Options::default(), Effort::Default, 0);

    for (region, label) in run()?.regions.iter().zip(1..) {
        println!("region {label}: {} pixels, {}", region.area, region.model.name());
    }
    let start = Instant::now();
    (0..calls).try_for_each(|_| run().map(drop))?;
    println!("{:.2} ms a call", start.elapsed().as_secs_f64() * 1e3 / calls as f64);
    Ok(())
}
