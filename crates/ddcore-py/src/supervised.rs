//! What the labellers both take from Python: fitted perceptrons, and true classes.

use ddcore::Plane;
use ddcore::network::{Layer, Perceptron};
use numpy::{PyReadonlyArray1, PyReadonlyArray2, PyUntypedArrayMethods};
use pyo3::prelude::*;

use crate::arrays::copied;

pub type Layers<'py> = Vec<(PyReadonlyArray2<'py, f32>, PyReadonlyArray1<'py, f32>)>;

/// The shapes must agree.
pub fn perceptron(layers: &Layers) -> PyResult<Perceptron> {
    let mut copies = Vec::new();
    for (weights, bias) in layers {
        copies.push(Layer { weights: copied(weights)?, bias: copied(bias)? });
    }
    Ok(copies.into())
}

pub fn plane(labels: &PyReadonlyArray2<i32>) -> PyResult<Plane<i32>> {
    Ok(Plane::new(labels.shape()[1], labels.shape()[0], copied(labels)?))
}
