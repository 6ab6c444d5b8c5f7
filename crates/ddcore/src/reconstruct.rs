//! What the regions' models make of an image, in its own units and for all its bands.

use ddcore_graph::{LabelGrid, Run, Runs};
use ddcore_host::checkpoint;
use ddcore_sampler::models::shading::{Frame, Surface, SurfaceMoments, horner};
use rayon::prelude::*;

use crate::error::check_length;
use crate::{Error, Image, ModelKind, Samples};

/// The mean of each band in regions `1..=count` of `labels`, region by region.
pub fn region_means(image: &Image, labels: &[u32], count: usize) -> Result<Vec<f64>, Error> {
    let runs = runs_of(image, labels, count)?;
    Ok((1..=count).into_par_iter().flat_map_iter(|label| mean(image, runs.of(label))).collect())
}

/// The fitted surface in regions of shading, the mean in the others, and 0 where masked.
/// `models` has one entry for each region. The result is interleaved like the image.
pub fn reconstruct(image: &Image, labels: &[u32], models: &[ModelKind]) -> Result<Vec<f32>, Error> {
    let runs = runs_of(image, labels, models.len())?;
    let (width, bands) = (image.width(), image.bands());
    let frame = Frame::new(width, image.height());
    let mut values = vec![0.0; labels.len() * bands];
    for (&model, label) in models.iter().zip(1..) {
        let (runs, mean) = (runs.of(label), mean(image, runs.of(label)));
        let surfaces = if model == ModelKind::Shading {
            surfaces(image, frame, runs, &mean)
        } else {
            Vec::new()
        };
        let level: Vec<_> = mean.iter().map(|&mean| mean as f32).collect();
        for run in runs {
            checkpoint();
            let cells = run.cells(width);
            let row = &mut values[cells.start * bands..cells.end * bands];
            repeat(&level, row);
            for (first, surface) in (0..).step_by(3).zip(&surfaces) {
                let cubic = surface.along_row(frame.y(run.row));
                for (pixel, column) in row.chunks_exact_mut(bands).zip(run.start..) {
                    let shaded = pixel[first..]
                        .iter_mut()
                        .zip(&mean[first..])
                        .zip(horner(cubic, frame.x(column)));
                    shaded.for_each(|((value, mean), shade)| *value = (mean + shade) as f32);
                }
            }
        }
    }
    Ok(values)
}

fn runs_of(image: &Image, labels: &[u32], count: usize) -> Result<Runs, Error> {
    check_length("labels", labels.len(), image.width() * image.height())?;
    let largest = labels.iter().copied().max().unwrap_or(0);
    check_length("the table of regions", count, count.max(largest as usize))?;
    Ok(LabelGrid { labels, width: image.width(), count: count + 1 }.runs())
}

/// Fills `row` with copies of `pixel`, doubling what is there.
fn repeat(pixel: &[f32], row: &mut [f32]) {
    let mut filled = pixel.len();
    row[..filled].copy_from_slice(pixel);
    while filled < row.len() {
        let more = filled.min(row.len() - filled);
        row.copy_within(..more, filled);
        filled += more;
    }
}

/// A surface for each three bands, fitted to what the mean leaves.
fn surfaces(image: &Image, frame: Frame, runs: &[Run], mean: &[f64]) -> Vec<Surface> {
    let mut moments = vec![SurfaceMoments::default(); mean.len().div_ceil(3)];
    let mut residuals = Vec::new();
    for_each_run(image, runs, |run, values| {
        for (first, moments) in (0..).step_by(3).zip(&mut moments) {
            let residual = |pixel: &[f64]| {
                std::array::from_fn(|i| {
                    mean.get(first + i).map_or(0.0, |mean| pixel[first + i] - mean)
                })
            };
            residuals.clear();
            residuals.extend(values.chunks_exact(mean.len()).map(residual));
            moments.add_run(frame, run, &residuals);
        }
    });
    moments.iter().map(|moments| moments.fit(1.0)).collect()
}

fn mean(image: &Image, runs: &[Run]) -> Vec<f64> {
    /// Sums are kept for this many pixels side by side, so that they fill whole vectors.
    const PIXELS: usize = 16;
    let (bands, mut area) = (image.bands(), 0.0);
    let mut sums = vec![0.0; PIXELS * bands];
    for_each_run(image, runs, |run, values| {
        area += f64::from(run.end - run.start);
        for block in values.chunks(sums.len()) {
            sums.iter_mut().zip(block).for_each(|(sum, value)| *sum += value);
        }
    });
    (0..bands).map(|band| sums[band..].iter().step_by(bands).sum::<f64>() / area).collect()
}

/// Visits the interleaved values of runs, in pieces that stay in the cache.
fn for_each_run(image: &Image, runs: &[Run], mut visit: impl FnMut(Run, &[f64])) {
    const MOST_PIXELS: u32 = 256;
    let mut values = Vec::new();
    for run in runs {
        checkpoint();
        for start in (run.start..run.end).step_by(MOST_PIXELS as usize) {
            let piece = Run { start, end: run.end.min(start + MOST_PIXELS), ..*run };
            let cells = piece.cells(image.width());
            let span = cells.start * image.bands()..cells.end * image.bands();
            values.clear();
            match image.samples() {
                Samples::U8(all) => values.extend(all[span].iter().map(|&value| f64::from(value))),
                Samples::U16(all) => values.extend(all[span].iter().map(|&value| f64::from(value))),
                Samples::F32(all) => values.extend(all[span].iter().map(|&value| f64::from(value))),
            }
            visit(piece, &values);
        }
    }
}
