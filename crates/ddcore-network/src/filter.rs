//! A convolution's geometry and weights, as training/network/export.py stores them.

use half::{f16, slice::HalfFloatSliceExt};
use safetensors::{Dtype, SafeTensors};

use crate::{Grid, buffers::Buffers};

/// What follows a convolution.
#[derive(Clone, Copy, PartialEq)]
pub enum Activation {
    Linear,
    Relu,
}

impl Activation {
    /// The value below which outputs are clamped.
    pub fn floor(self) -> f32 {
        match self {
            Self::Linear => f32::NEG_INFINITY,
            Self::Relu => 0.0,
        }
    }
}

/// A square filter of odd size. Output cell `i` is centred on input cell `i * stride`, and the
/// input's border cells repeat outwards.
#[derive(Clone)]
pub struct Filter {
    pub size: usize,
    pub stride: usize,
    /// Input channels per output channel: 1 for a depthwise filter.
    pub inputs: usize,
    /// `size` x `size` x `inputs` x outputs.
    pub weights: Vec<f32>,
    /// One per output.
    pub bias: Vec<f32>,
    pub activation: Activation,
}

impl Filter {
    /// The input coordinate under one tap, along an axis of `extent` cells.
    #[inline(always)]
    pub fn source(&self, output: usize, tap: usize, extent: usize) -> usize {
        (output * self.stride + tap).saturating_sub(self.size / 2).min(extent - 1)
    }

    /// The same filter for more input channels, of which it ignores the new ones.
    pub fn with_inputs(self, inputs: usize) -> Self {
        let outputs = self.bias.len();
        let mut weights = vec![0.0; self.size * self.size * inputs * outputs];
        for (tap, given) in
            weights.chunks_mut(inputs * outputs).zip(self.weights.chunks(self.inputs * outputs))
        {
            tap[..given.len()].copy_from_slice(given);
        }
        Self { inputs, weights, ..self }
    }

    /// Room for the filter's response to `input`.
    pub fn output_for(&self, input: &Grid, buffers: &mut Buffers) -> Grid {
        let [width, height] = [input.width, input.height].map(|side| side.div_ceil(self.stride));
        buffers.grid(input.stride * self.stride, width, height, self.bias.len())
    }
}

/// The weights that ship in the crate.
pub struct Weights(SafeTensors<'static>);

impl Weights {
    pub fn embedded() -> Self {
        let bytes = include_bytes!("../weights.safetensors");
        Self(SafeTensors::deserialize(bytes).expect("the embedded weights are valid"))
    }

    /// Whether there is a filter of this name.
    pub fn has(&self, name: &str) -> bool {
        self.0.tensor(&format!("{name}.weight")).is_ok()
    }

    pub fn filter(&self, name: &str, stride: usize, activation: Activation) -> Filter {
        let (shape, weights) = self.tensor(&format!("{name}.weight"));
        let (_, bias) = self.tensor(&format!("{name}.bias"));
        Filter { size: shape[0], stride, inputs: shape[2], weights, bias, activation }
    }

    /// A tensor's shape and values.
    pub fn tensor(&self, name: &str) -> (Vec<usize>, Vec<f32>) {
        let tensor = self.0.tensor(name).expect("the embedded weights match the model");
        let bytes = tensor.data();
        let values = if tensor.dtype() == Dtype::F16 {
            let halves: Vec<_> =
                bytes.as_chunks().0.iter().map(|&b| f16::from_le_bytes(b)).collect();
            let mut values = vec![0.0; halves.len()];
            halves.convert_to_f32_slice(&mut values);
            values
        } else {
            bytes.as_chunks().0.iter().map(|&b| f32::from_le_bytes(b)).collect()
        };
        (tensor.shape().to_vec(), values)
    }
}
