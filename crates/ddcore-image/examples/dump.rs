//! Runs the front end on raw pixels, for training/edges.py.
//!
//! `dump WIDTH HEIGHT BANDS SPACING` reads bytes from standard input and writes little-endian
//! floats: the edges, the atoms and the crest at full size, then the other measurements as
//! rows x measurements x columns at half size.

use std::error::Error;
use std::io::{Read, Write, stdin, stdout};

use ddcore_image::{FilterBank, Image, Measurements, Samples, Working, atoms, classic_cues};

fn main() -> Result<(), Box<dyn Error>> {
    let arguments: Vec<String> = std::env::args().skip(1).collect();
    let [width, height, bands, spacing] = &arguments[..] else {
        return Err("usage: dump WIDTH HEIGHT BANDS SPACING < PIXELS > FLOATS".into());
    };
    let (width, height) = (width.parse()?, height.parse()?);
    let mut pixels = Vec::new();
    stdin().read_to_end(&mut pixels)?;

    let image = Image::new(Samples::U8(&pixels), width, height, bands.parse()?)?;
    let working = Working::new(&image, width, height)?;
    let bank = FilterBank::new(&working);
    let edges = classic_cues(&working, &bank).edges;
    let labels = atoms(&edges, None, spacing.parse()?).0.map(|label| label as f32);
    let measurements = Measurements::new(&working, &bank);

    let mut values = [&edges.data[..], &labels.data, &measurements.crest.data].concat();
    let mut row = vec![0.0; measurements.depth() * width.div_ceil(2)];
    for y in 0..height.div_ceil(2) {
        measurements.read_row(y, &mut row, width.div_ceil(2));
        values.extend(&row);
    }
    let bytes: Vec<_> = values.into_iter().map(f32::to_le_bytes).collect();
    Ok(stdout().write_all(bytes.as_flattened())?)
}
