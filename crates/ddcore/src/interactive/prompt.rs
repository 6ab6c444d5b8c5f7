//! What a user has drawn.

use ddcore_graph::Run;

use crate::{Error, Image};

/// The most labels of one prompt.
const MAX_LABELS: usize = 255;
/// The most labels times atoms. Each pair takes about 500 bytes.
const MOST_PAIRS: usize = 1 << 22;
/// With a box, the values of the object inside it and of all that is outside.
const OBJECT: u32 = 1;
pub(super) const GROUND: u32 = 2;

/// Some marked pixels and their value.
pub(super) type Mark = (Run, u32);

/// Strokes, clicks and a box, in pixels of the image.
#[derive(Clone, Debug, Default)]
pub struct Prompt {
    /// Marked pixels, each run with its value, from 1.
    pub marks: Vec<(Run, u32)>,
    /// First row, first column, and the row and column past the last. The value 1 lies inside,
    /// and the outside has the value 2 wherever it is not marked.
    pub bounds: Option<[u32; 4]>,
}

impl Prompt {
    /// The marks of a row-major image of markers, in which 0 is unmarked.
    pub fn from_markers<T>(markers: &[T], width: usize) -> Result<Self, Error>
    where
        T: Copy + PartialEq + Default + Into<i64>,
    {
        let mut marks = Vec::new();
        let is_marked = |block: &[T]| block.iter().fold(false, |any, &m| any | (m != T::default()));
        for (values, row) in
            markers.chunks(width.max(1)).zip(0..).filter(|(values, _)| is_marked(values))
        {
            let blocks = values.chunks(64).zip((0..).step_by(64));
            for (block, mut start) in blocks.filter(|(block, _)| is_marked(block)) {
                for run in block.chunk_by(|a, b| a == b) {
                    let (value, end) = (run[0].into(), start + run.len() as u32);
                    match i32::try_from(value) {
                        Ok(0) => {}
                        Ok(1..) => marks.push((Run { row, start, end }, value as u32)),
                        _ => return Err(Error::BadMarker(value)),
                    }
                    start = end;
                }
            }
        }
        // A run that crosses from one block to the next is still one stroke.
        marks.dedup_by(|(run, value), (before, same)| {
            let goes_on = (run.row, run.start, value) == (before.row, before.end, same);
            before.end = if goes_on { run.end } else { before.end };
            goes_on
        });
        Ok(Self { marks, bounds: None })
    }

    /// The prompt without its masked marks, if it suits the image and its number of atoms.
    pub(super) fn checked(&self, image: &Image, atoms: usize) -> Result<Self, Error> {
        let (width, height) = (image.width(), image.height());
        if let Some(bounds @ [top, left, bottom, right]) = self.bounds
            && (top >= bottom
                || left >= right
                || bottom as usize > height
                || right as usize > width)
        {
            return Err(Error::BadBox { bounds, height, width });
        }
        let valid = Self { marks: valid_marks(self, image)?, bounds: self.bounds };
        let most = MAX_LABELS.min(MOST_PAIRS / atoms.max(1));
        match valid.values().len() {
            count @ 0..2 => Err(Error::TooFewLabels(count)),
            count if count > most => Err(Error::TooManyLabels { count, most }),
            _ => Ok(valid),
        }
    }

    /// The values of its labels, in rising order.
    pub(super) fn values(&self) -> Vec<u32> {
        let mut values = if self.bounds.is_some() { vec![OBJECT, GROUND] } else { Vec::new() };
        values.extend(self.marks.iter().map(|&(_, value)| value));
        values.dedup();
        values.sort_unstable();
        values.dedup();
        values
    }
}

fn valid_marks(prompt: &Prompt, image: &Image) -> Result<Vec<(Run, u32)>, Error> {
    let (width, height) = (image.width(), image.height());
    let mut marks = Vec::with_capacity(prompt.marks.len());
    for &(run, value) in prompt.marks.iter().filter(|(run, _)| run.start < run.end) {
        if run.row as usize >= height || run.end as usize > width {
            let (row, column) = (run.row.into(), i64::from(run.end) - 1);
            return Err(Error::OutsideImage { row, column, height, width });
        }
        if !(1..=i32::MAX as u32).contains(&value) {
            return Err(Error::BadMarker(value.into()));
        }
        let Some(mask) = image.mask() else {
            marks.push((run, value));
            continue;
        };
        let mut start = run.start;
        for part in mask[run.cells(width)].chunk_by(|a, b| a == b) {
            let end = start + part.len() as u32;
            marks.extend(part[0].then_some((Run { start, end, ..run }, value)));
            start = end;
        }
    }
    Ok(marks)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_line_is_one_mark_wherever_it_lies() {
        let markers = Vec::from_iter((0..200).map(|x| u8::from((10..131).contains(&x))));
        let marks = Prompt::from_markers(&markers, 200).unwrap().marks;
        assert_eq!(marks, [(Run { row: 0, start: 10, end: 131 }, 1)]);
    }
}
