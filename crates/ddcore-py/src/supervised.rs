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
        let mut weights = copied(weights)?;
        // Training shrinks a dead unit's weights to subnormal numbers, which are a hundred times
        // slower to multiply.
        weights.iter_mut().filter(|weight| weight.is_subnormal()).for_each(|weight| *weight = 0.0);
        copies.push(Layer { weights, bias: copied(bias)? });
    }
    Ok(copies.into())
}

pub fn plane(labels: &PyReadonlyArray2<i32>) -> PyResult<Plane<i32>> {
    Ok(Plane::new(labels.shape()[1], labels.shape()[0], copied(labels)?))
}
