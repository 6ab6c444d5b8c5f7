//! What can be wrong with an input, in words for the caller.

use crate::MAX_SHIFT;

/// An input that cannot be used. Each message gives the argument, the cause and the remedy.
#[derive(Debug, Clone, PartialEq, thiserror::Error)]
#[allow(missing_docs, reason = "the messages document the variants")]
#[non_exhaustive]
pub enum BasisError {
    #[error("the examples differ in size or shift; filter them alike")]
    UnlikeExamples,
    #[error("weights needs one finite value an example, none negative and not all 0")]
    Weights,
    #[error("images are blank: they share no edge to learn; pass pictures of the object")]
    Blank,
    #[error(
        "a template needs a window, a shift of at most {MAX_SHIFT} cells, and at least one \
         element, each inside the window and with a finite weight"
    )]
    Template,
    #[error("a layer needs words of one shift and scoring, and zones that fit its tiles")]
    Layer,
    #[error("a wavelet lies outside the image, or is of no known kind")]
    Wavelet,
    #[error(
        "the template shifts by {template} cells and the filtered image by {image}; match them"
    )]
    Shift { template: usize, image: usize },
    #[error("{argument} holds {value}; pass values from {least} to {most}")]
    Range { argument: &'static str, value: f32, least: f32, most: f32 },
    #[error(
        "scales holds {scale}, which would enlarge the image to over {limit} pixels; \
         pass larger scales, or a part of the image"
    )]
    TooLarge { scale: f32, limit: usize },
}
