//! Small fully connected networks over rows of numbers, on the convolutions' kernel.

use pulp::Arch;

use crate::Grid;
use crate::arithmetic::Arithmetic;
use crate::dense::{Dense, Window};
use crate::filter::{Activation, Filter};

/// The kernel computes outputs in multiples of this.
const PANEL: usize = 16;
/// Rows that pass through all layers together, while they are in the cache.
const BATCH: usize = 96;

/// An affine map.
#[derive(Clone, Debug, serde::Deserialize)]
pub struct Layer {
    /// Inputs x outputs.
    pub weights: Vec<f32>,
    /// One for each output.
    pub bias: Vec<f32>,
}

/// Affine layers with a ReLU between each two.
#[derive(serde::Deserialize)]
#[serde(from = "Vec<Layer>")]
pub struct Perceptron {
    layers: Vec<Dense>,
    inputs: usize,
    outputs: usize,
}

/// Panics unless there is a layer, and each takes the outputs of the one before.
impl From<Vec<Layer>> for Perceptron {
    fn from(layers: Vec<Layer>) -> Self {
        let inputs = layers[0].weights.len() / layers[0].bias.len();
        let (mut outputs, mut padded, last) = (inputs, inputs, layers.len() - 1);
        let mut dense = Vec::new();
        for (index, Layer { weights: given, mut bias }) in layers.into_iter().enumerate() {
            assert_eq!(given.len(), outputs * bias.len(), "layer {index} has the wrong shape");
            let inputs = padded;
            (outputs, padded) = (bias.len(), bias.len().next_multiple_of(PANEL));
            let mut weights = vec![0.0; inputs * padded];
            for (row, given) in weights.chunks_mut(padded).zip(given.chunks(outputs)) {
                row[..outputs].copy_from_slice(given);
            }
            // Training shrinks a dead unit's weights to subnormal numbers, which are a hundred
            // times slower to multiply.
            weights
                .iter_mut()
                .filter(|weight| weight.is_subnormal())
                .for_each(|weight| *weight = 0.0);
            bias.resize(padded, 0.0);
            let activation = if index == last { Activation::Linear } else { Activation::Relu };
            let filter = Filter { size: 1, stride: 1, inputs, weights, bias, activation };
            dense.push(Dense::new(filter, Arithmetic::Floats(Arch::new())));
        }
        Self { layers: dense, inputs, outputs }
    }
}

impl Perceptron {
    /// The length of a row of input.
    pub fn inputs(&self) -> usize {
        self.inputs
    }

    /// The length of a row of output.
    pub fn outputs(&self) -> usize {
        self.outputs
    }

    /// The outputs for each row of `rows`, computed on this thread.
    pub fn apply(&self, rows: &[f32]) -> Vec<f32> {
        let empty = Grid { height: 1, ..Grid::default() };
        let (mut input, mut output) = (empty.clone(), empty);
        let mut window = Window::default();
        let mut results = Vec::with_capacity(rows.len() / self.inputs * self.outputs);
        for batch in rows.chunks(BATCH * self.inputs) {
            let width = batch.len() / self.inputs;
            (input.width, output.width, input.depth) = (width, width, self.inputs);
            batch.clone_into(&mut input.data);
            for layer in &self.layers {
                output.depth = layer.depth();
                output.data.resize(width * output.depth, 0.0);
                layer.write_cells(&input, 0, &mut output.data, &mut window);
                std::mem::swap(&mut input, &mut output);
            }
            results.extend(input.data.chunks(input.depth).flat_map(|row| &row[..self.outputs]));
        }
        results
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn two_layers_give_a_scaled_absolute_difference() {
        let network = Perceptron::from(vec![
            Layer { weights: vec![1.0, -1.0, -1.0, 1.0], bias: vec![0.0; 2] },
            Layer { weights: vec![2.0, 2.0], bias: vec![-5.0] },
        ]);
        let rows: Vec<f32> = (0..2 * (BATCH + 7)).map(|i| (i * i % 11) as f32).collect();
        let expected: Vec<_> = rows.chunks(2).map(|r| 2.0 * (r[0] - r[1]).abs() - 5.0).collect();
        assert_eq!(network.apply(&rows), expected);
    }
}
