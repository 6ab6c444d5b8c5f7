//! Reduction of an image to a smaller size, a row at a time.

use std::ops::Range;

use crate::fill::fill_masked;
use crate::math::{add_scaled, larger, update};
use crate::{Image, ImageError, Plane};

/// The source pixels under one reduced pixel, along one axis, and the share of each.
struct Footprint {
    start: usize,
    shares: Vec<f32>,
}

impl Footprint {
    fn along(source: usize, reduced: usize) -> Vec<Self> {
        let footprint = |index: u64| {
            let (source, reduced) = (source as u64, reduced as u64);
            let (from, to) = (index * source, (index + 1) * source);
            let overlap = |pixel: u64| to.min((pixel + 1) * reduced) - from.max(pixel * reduced);
            let pixels = from / reduced..to.div_ceil(reduced);
            Self {
                start: pixels.start as usize,
                shares: pixels.map(|pixel| overlap(pixel) as f32 / source as f32).collect(),
            }
        };
        (0..reduced as u64).map(footprint).collect()
    }

    fn pixels(&self) -> Range<usize> {
        self.start..self.start + self.shares.len()
    }
}

/// A finite image and a size to reduce it to.
pub(crate) struct Reduction<'a> {
    image: &'a Image<'a>,
    columns: Vec<Footprint>,
    rows: Vec<Footprint>,
    /// The valid share of each reduced pixel, if there is a mask.
    coverage: Option<Plane>,
}

impl<'a> Reduction<'a> {
    pub fn new(image: &'a Image<'a>, width: usize, height: usize) -> Result<Self, ImageError> {
        if !(1..=image.width()).contains(&width) || !(1..=image.height()).contains(&height) {
            return Err(ImageError::WorkingSize { width, height });
        }
        image.check_finite()?;
        let mut reduction = Self {
            image,
            columns: Footprint::along(image.width(), width),
            rows: Footprint::along(image.height(), height),
            coverage: None,
        };
        reduction.coverage = image.mask().map(|mask| reduction.coverage_of(mask));
        Ok(reduction)
    }

    fn size(&self) -> (usize, usize) {
        (self.columns.len(), self.rows.len())
    }

    fn coverage_of(&self, mask: &[bool]) -> Plane {
        let width = self.image.width();
        Plane::from_rows(self.size(), width, |y, row, sums| {
            sums.fill(0.0);
            for (y, &share) in self.rows[y].pixels().zip(&self.rows[y].shares) {
                update(sums, &mask[y * width..], |sum, valid| {
                    sum + if valid { share } else { 0.0 }
                });
            }
            self.average_columns(sums, row, 1);
        })
    }

    /// Which reduced pixels have a valid source pixel, if there is a mask.
    pub fn valid(&self) -> Option<Plane<bool>> {
        self.coverage.as_ref().map(|coverage| coverage.map(|share| share > 0.0))
    }

    /// Averages `convert` of the valid values by area. `finish` turns each interleaved row of means
    /// into rows of `count` planes, whose masked pixels are then filled.
    pub fn average(
        &self,
        convert: impl Fn(f32) -> f32 + Sync + Copy,
        count: usize,
        finish: impl Fn(&[f32], &mut [&mut [f32]]) + Sync,
    ) -> Vec<Plane> {
        let (len, bands) = (self.image.row_len(), self.image.bands());
        let unchanged = self.size() == (self.image.width(), self.image.height());
        let scratch_len = if unchanged { len } else { 2 * len };
        let mut planes =
            Plane::many_from_rows(count, self.size(), scratch_len, |y, rows, scratch| {
                let (values, sums) = scratch.split_at_mut(len);
                if unchanged {
                    self.image.read_row(y, values, 0.0, convert);
                    return finish(values, rows);
                }
                sums.fill(0.0);
                for (y, &share) in self.rows[y].pixels().zip(&self.rows[y].shares) {
                    self.image.read_row(y, values, 0.0, convert);
                    add_scaled(sums, values, share);
                }
                let means = &mut values[..self.columns.len() * bands];
                self.average_columns(sums, means, bands);
                if let Some(coverage) = &self.coverage {
                    for (pixel, &share) in means.chunks_mut(bands).zip(coverage.row(y)) {
                        pixel.iter_mut().for_each(|mean| *mean /= share.max(f32::MIN_POSITIVE));
                    }
                }
                finish(means, rows);
            });
        if let Some(valid) = self.valid() {
            fill_masked(&mut planes, &valid);
        }
        planes
    }

    fn average_columns(&self, values: &[f32], means: &mut [f32], bands: usize) {
        match bands {
            1 => average_fixed::<1>(&self.columns, values, means),
            3 => average_fixed::<3>(&self.columns, values, means),
            _ => {
                means.fill(0.0);
                for (column, mean) in self.columns.iter().zip(means.chunks_mut(bands)) {
                    for (x, &share) in column.pixels().zip(&column.shares) {
                        add_scaled(mean, &values[x * bands..], share);
                    }
                }
            }
        }
    }

    /// The largest valid value of a non-negative, one-band image under each reduced pixel.
    pub fn maximum(&self) -> Plane {
        let len = self.image.row_len();
        let mut plane = Plane::from_rows(self.size(), 2 * len, |y, row, scratch| {
            let (values, peaks) = scratch.split_at_mut(len);
            peaks.fill(0.0);
            for y in self.rows[y].pixels() {
                self.image.read_row(y, values, 0.0, |value| value);
                update(peaks, values, larger);
            }
            for (peak, column) in row.iter_mut().zip(&self.columns) {
                *peak = peaks[column.pixels()].iter().copied().fold(0.0, larger);
            }
        });
        if let Some(valid) = self.valid() {
            fill_masked(std::slice::from_mut(&mut plane), &valid);
        }
        plane
    }
}

/// With the band count known, the sums stay in registers.
fn average_fixed<const BANDS: usize>(columns: &[Footprint], values: &[f32], means: &mut [f32]) {
    let pixels = values.as_chunks::<BANDS>().0;
    for (column, mean) in columns.iter().zip(means.as_chunks_mut().0) {
        let terms = pixels[column.start..].iter().zip(&column.shares);
        *mean = terms.fold([0.0; BANDS], |sum, (pixel, share)| {
            std::array::from_fn(|band| sum[band] + share * pixel[band])
        });
    }
}
