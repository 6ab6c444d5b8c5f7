//! Segments a JPEG or PNG file and lists its regions.
//!
//! `cargo run --release --example segment -- photo.jpg`

use ddcore::{Effort, Image, Options, Samples, segment};

fn main() -> Result<(), Box<dyn std::error::Error>> {
    let path = std::env::args().nth(1).ok_or("usage: segment PHOTO")?;
    let photo = image::open(path)?.into_rgb8();
    let image =
        Image::new(Samples::U8(&photo), photo.width() as usize, photo.height() as usize, 3)?;

    let found = segment(&image, &Options::default(), Effort::Default, 0)?;
    for (region, label) in found.regions.iter().zip(1..) {
        println!("region {label}: {} pixels, {}", region.area, region.model.name());
    }
    Ok(())
}
