//! Active basis. Its objects never change, so threads may share them.

mod maps;
mod search;
mod synthesis;
mod template;
mod words;

use std::num::NonZero;

use numpy::PyArray2;
use pyo3::prelude::*;

pub use self::{maps::*, search::*, synthesis::*, template::*, words::*};

type Threads = Option<NonZero<usize>>;
type Size = (NonZero<usize>, NonZero<usize>);
type Cells = (usize, usize);
type Floats<'py> = Bound<'py, PyArray2<f32>>;

fn sides((height, width): Size) -> (usize, usize) {
    (height.get(), width.get())
}
