//! The one way to fail.

use ddcore_factor::FactorError;
use ddcore_image::ImageError;

use crate::MAX_ATOMS;

/// Why a call failed. Each message gives the argument, the cause and the remedy.
#[derive(Debug, Clone, PartialEq, thiserror::Error)]
#[allow(missing_docs, reason = "the messages document the variants")]
#[non_exhaustive]
pub enum Error {
    #[error(transparent)]
    Image(#[from] ImageError),
    #[error(transparent)]
    Basis(#[from] ddcore_basis::BasisError),
    #[error("{argument} is {value:?}; choose from {choices}")]
    UnknownName { argument: &'static str, value: String, choices: String },
    #[error("{argument} is {value}; pass a number from {least} to {most}")]
    OutOfRange { argument: &'static str, value: f64, least: f64, most: f64 },
    #[error("{argument} has {found} values where {expected} are needed")]
    Length { argument: &'static str, found: usize, expected: usize },
    #[error("models is empty; name at least one, or leave it out")]
    NoModels,
    #[error(
        "cues \"learned\" needs a grey or RGB image; use \"auto\" or \"classic\" for other bands"
    )]
    NotAPicture,
    #[error(
        "there would be {0} atoms, over the limit of {MAX_ATOMS}; \
         pass a larger region_size or scale or fewer atoms, or work in tiles"
    )]
    TooManyAtoms(usize),
    #[error(
        "there would be {count} tiles of {side} pixels a side, over the limit of {most}; \
         pass a larger region_size or tile_size, or a part of the image"
    )]
    TooManyTiles { count: usize, side: usize, most: usize },
    #[error("log_prob cannot integrate out the parameters of \"mixture\"; leave it out of models")]
    MixtureHasNoMarginal,
    #[error("init has a region that is not connected; give each piece a label of its own")]
    DisconnectedStart,
    #[error("n_regions is {count}; this image can be cut into {fewest} to {most} regions")]
    NoSuchCut { count: usize, fewest: usize, most: usize },
    #[error(
        "the pixel ({row}, {column}) is outside the image; pass (row, column) within {height} x {width}"
    )]
    OutsideImage { row: i64, column: i64, height: usize, width: usize },
    #[error("markers holds {0}; use 0 for unmarked, and labels from 1 to 2147483647")]
    BadMarker(i64),
    #[error(
        "markers has {0} of the 2 or more labels that are needed on unmasked pixels; \
         mark the object with 1 and its background with 2, or pass a box"
    )]
    TooFewLabels(usize),
    #[error("markers has {count} labels, over the limit of {most} for this image; use fewer")]
    TooManyLabels { count: usize, most: usize },
    #[error(
        "box is {bounds:?}; pass (min_row, min_col, max_row, max_col) within {height} x {width}"
    )]
    BadBox { bounds: [u32; 4], height: usize, width: usize },
    #[error(
        "the image has {borders} borders and {classes} likely classes, which is too many at once; \
         pass a larger region_size, or label it in parts"
    )]
    SceneTooLarge { borders: usize, classes: usize },
    #[error(
        "image has values far beyond those that the model was fitted on; \
         if they stand for missing data, exclude them with mask"
    )]
    BeyondModel,
    #[error(transparent)]
    Factors(#[from] FactorError),
    #[error("mask leaves no pixel to label")]
    AllMasked,
    #[error("the work was cancelled")]
    Cancelled,
}

/// Refuses a number outside `least..=most`, and NaN.
pub(crate) fn check_range(
    argument: &'static str,
    value: f64,
    least: f64,
    most: f64,
) -> Result<(), Error> {
    if (least..=most).contains(&value) {
        Ok(())
    } else {
        Err(Error::OutOfRange { argument, value, least, most })
    }
}

pub(crate) fn check_length(
    argument: &'static str,
    found: usize,
    expected: usize,
) -> Result<(), Error> {
    if found == expected { Ok(()) } else { Err(Error::Length { argument, found, expected }) }
}
