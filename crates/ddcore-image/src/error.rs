//! What can be wrong with an input, in words for the caller.

use crate::{MAX_BANDS, MAX_PIXELS};

/// An input that cannot be used. Each message gives the argument, the cause and the remedy.
#[derive(Debug, Clone, PartialEq, thiserror::Error)]
#[allow(missing_docs, reason = "the messages document the variants")]
#[non_exhaustive]
pub enum ImageError {
    #[error(
        "{argument} is empty ({height} x {width} x {bands}); pass at least one pixel and one band"
    )]
    Empty { argument: &'static str, width: usize, height: usize, bands: usize },
    #[error(
        "{argument} has {height} x {width} pixels, over the limit of {MAX_PIXELS}; \
         reduce it or work in tiles"
    )]
    TooManyPixels { argument: &'static str, width: usize, height: usize },
    #[error(
        "{argument} has {bands} bands, over the limit of {MAX_BANDS}; \
         check which axis holds the channels, or select fewer"
    )]
    TooManyBands { argument: &'static str, bands: usize },
    #[error("{argument} has {found} values where the image's shape needs {expected}; match them")]
    Length { argument: &'static str, found: usize, expected: usize },
    #[error(
        "{argument} has NaN or infinity at row {row}, column {column}; \
         replace such values, or leave them out with mask= (True where pixels count)"
    )]
    NotFinite { argument: &'static str, row: usize, column: usize },
    #[error("edges has negative values; pass boundary strengths, with 0 for no boundary")]
    NegativeEdges,
    #[error("data_range is ({low}, {high}); pass two finite values, the lower first")]
    DataRange { low: f32, high: f32 },
    #[error(
        "the working size is {height} x {width}; \
         choose one of at least 1 x 1 and no larger than the image"
    )]
    WorkingSize { width: usize, height: usize },
}
