//! The network's layers and their order; training/network/model.py is the original, name for name.

use ddcore_host::{checkpoint, checkpoint_at};
use pulp::Arch;
use rayon::prelude::*;

use crate::{
    Grid, Inference,
    arithmetic::Arithmetic,
    buffers::Buffers,
    dense::{Dense, JOB_ROWS, Window},
    depthwise::Depthwise,
    filter::{
        Activation::{self, Linear, Relu},
        Weights,
    },
    resample::enlarge,
};

/// Red, green, blue and a zero, since integers are multiplied in pairs.
const IMAGE_DEPTH: usize = 4;

/// An encoder and a top-down decoder. Each stage is named by its stride.
pub struct Network {
    mean: Vec<f32>,
    std: Vec<f32>,
    down2: Dense,
    down4: [Dense; 2],
    down8: [Dense; 2],
    down16: Stage,
    down32: Stage,
    merge16: Merge,
    up16: Vec<Block>,
    merge8: Merge,
    up8: Vec<Block>,
    merge4: Merge,
    up4: Dense,
    merge2: Merge,
    up2: Dense,
    edges: Dense,
    embed: Merge,
    arch: Arch,
}

impl Network {
    pub fn load(arithmetic: Arithmetic) -> Self {
        let arch = Arch::new();
        let from = Loader { weights: Weights::embedded(), arithmetic, arch };
        let pair = |name| {
            [(0, 2), (1, 1)].map(|(i, stride)| from.dense(&format!("{name}.{i}"), stride, Relu))
        };
        Self {
            mean: from.weights.tensor("input.mean").1,
            std: from.weights.tensor("input.std").1,
            down2: Dense::new(
                from.weights.filter("down2", 2, Relu).with_inputs(IMAGE_DEPTH),
                arithmetic,
            ),
            down4: pair("down4"),
            down8: pair("down8"),
            down16: from.stage("down16"),
            down32: from.stage("down32"),
            merge16: from.merge("merge16.", Relu),
            up16: from.residual_blocks("up16", 0),
            merge8: from.merge("merge8.", Relu),
            up8: from.residual_blocks("up8", 0),
            merge4: from.merge("merge4.", Relu),
            up4: from.dense("up4", 1, Relu),
            merge2: from.merge("merge2.", Relu),
            up2: from.dense("up2", 1, Relu),
            edges: from.dense("edges", 1, Linear),
            embed: from.merge("embed_", Linear),
            arch,
        }
    }

    pub fn run(
        &self,
        rgb: [&[f32]; 3],
        width: usize,
        height: usize,
        buffers: &mut Buffers,
    ) -> Inference {
        let image = self.standardise(rgb, width, height, buffers);
        let down2 = self.down2.apply(&image, buffers);
        buffers.recycle(image);
        let down4 = apply_pair(&self.down4, &down2, buffers);
        let down8 = apply_pair(&self.down8, &down4, buffers);
        let down16 = self.down16.apply(&down8, buffers);
        let down32 = self.down32.apply(&down16, buffers);

        let mut up16 = self.merge16.apply(&down32, &down16, buffers);
        refine(&self.up16, &mut up16, buffers);
        let mut features = self.merge8.apply(&up16, &down8, buffers);
        refine(&self.up8, &mut features, buffers);
        let merged4 = self.merge4.apply(&features, &down4, buffers);
        let up4 = self.up4.apply(&merged4, buffers);
        let embedding = self.embed.apply(&features, &up4, buffers);
        let merged2 = self.merge2.apply(&up4, &down2, buffers);
        let edges = self.edge_probabilities(&merged2, width, height);

        for spent in [down2, down4, down8, up16, merged4, up4, merged2] {
            buffers.recycle(spent);
        }
        Inference { edges, embedding, features, encoded: [down16, down32] }
    }

    fn standardise(
        &self,
        rgb: [&[f32]; 3],
        width: usize,
        height: usize,
        buffers: &mut Buffers,
    ) -> Grid {
        let mut image = buffers.grid(1, width, height, IMAGE_DEPTH);
        image.data.par_chunks_mut(IMAGE_DEPTH * width).enumerate().for_each(|(row, pixels)| {
            checkpoint_at(row);
            let [red, green, blue] = rgb.map(|plane| &plane[row * width..][..width]);
            let scales = [0, 1, 2].map(|channel| (self.mean[channel], self.std[channel].recip()));
            let standard = |value: f32, (mean, scale): (f32, f32)| {
                (if value > 0.0 { value.min(1.0) } else { 0.0 } - mean) * scale
            };
            self.arch.dispatch(
                #[inline(always)]
                || {
                    let pixels = pixels.as_chunks_mut().0.iter_mut();
                    for (((pixel, &red), &green), &blue) in pixels.zip(red).zip(green).zip(blue) {
                        *pixel = [
                            standard(red, scales[0]),
                            standard(green, scales[1]),
                            standard(blue, scales[2]),
                            0.0,
                        ];
                    }
                },
            );
        });
        image
    }

    /// The last two layers, a few rows at a time so that their activations stay in cache. Each cell
    /// gives the logits of its two by two pixels.
    fn edge_probabilities(&self, merged: &Grid, width: usize, height: usize) -> Vec<f32> {
        let band_of = |layer: &Dense| Grid {
            stride: merged.stride,
            width: merged.width,
            height: JOB_ROWS,
            depth: layer.depth(),
            data: vec![0.0; JOB_ROWS * merged.width * layer.depth()],
        };
        let mut edges = vec![0.0; width * height];
        edges.par_chunks_mut(2 * JOB_ROWS * width).enumerate().for_each_init(
            || (band_of(&self.up2), band_of(&self.edges), Window::default()),
            |(hidden, logits, window), (band, pixels)| {
                checkpoint();
                let (first, cells) = (
                    band * JOB_ROWS * merged.width,
                    pixels.len().div_ceil(2 * width) * merged.width,
                );
                self.up2.write_cells(
                    merged,
                    first,
                    &mut hidden.data[..cells * hidden.depth],
                    window,
                );
                self.edges.write_cells(hidden, 0, &mut logits.data[..cells * logits.depth], window);
                for (y, pixels) in pixels.chunks_mut(width).enumerate() {
                    let (cells, (pairs, odd)) = (logits.row(y / 2), pixels.as_chunks_mut());
                    let pair_of = |cell: &[f32]| cell.as_chunks::<2>().0[y % 2];
                    for (pair, cell) in pairs.iter_mut().zip(cells.chunks_exact(logits.depth)) {
                        *pair = pair_of(cell);
                    }
                    odd.fill(pair_of(&cells[cells.len() - logits.depth..])[0]);
                }
                self.arch.dispatch(
                    #[inline(always)]
                    || pixels.iter_mut().for_each(|pixel| *pixel = sigmoid(*pixel)),
                );
            },
        );
        edges
    }
}

/// The logistic function to within 1e-5, in arithmetic that vectorises, unlike a call to `exp`.
#[inline(always)]
fn sigmoid(logit: f32) -> f32 {
    let x = logit.clamp(-30.0, 30.0) / -32.0;
    let root = [5.0, 4.0, 3.0, 2.0, 1.0].iter().fold(1.0, |sum, n: &f32| 1.0 + sum * x * n.recip());
    1.0 / (1.0 + (0..5).fold(root, |power, _| power * power))
}

fn apply_pair([first, second]: &[Dense; 2], input: &Grid, buffers: &mut Buffers) -> Grid {
    let hidden = first.apply(input, buffers);
    let output = second.apply(&hidden, buffers);
    buffers.recycle(hidden);
    output
}

/// An inverted bottleneck with optional depthwise filters.
struct Block {
    before: Option<Depthwise>,
    expand: Dense,
    inside: Option<Depthwise>,
    project: Dense,
}

impl Block {
    /// All but the projection.
    fn hidden(&self, input: &Grid, buffers: &mut Buffers) -> Grid {
        let filtered = self.before.as_ref().map(|layer| layer.apply(input, buffers));
        let expanded = self.expand.apply(filtered.as_ref().unwrap_or(input), buffers);
        if let Some(filtered) = filtered {
            buffers.recycle(filtered);
        }
        let Some(inside) = &self.inside else {
            return expanded;
        };
        let hidden = inside.apply(&expanded, buffers);
        buffers.recycle(expanded);
        hidden
    }
}

/// Adds each residual block's response to `map` in turn.
fn refine(blocks: &[Block], map: &mut Grid, buffers: &mut Buffers) {
    for block in blocks {
        let hidden = block.hidden(map, buffers);
        block.project.add_to(&hidden, map);
        buffers.recycle(hidden);
    }
}

/// A block that halves the resolution, then residual ones.
struct Stage {
    entry: Block,
    residual: Vec<Block>,
}

impl Stage {
    fn apply(&self, input: &Grid, buffers: &mut Buffers) -> Grid {
        let hidden = self.entry.hidden(input, buffers);
        let mut output = self.entry.project.apply(&hidden, buffers);
        buffers.recycle(hidden);
        refine(&self.residual, &mut output, buffers);
        output
    }
}

/// Joins a coarse map with one of twice its resolution.
struct Merge {
    coarse: Dense,
    fine: Dense,
}

impl Merge {
    fn apply(&self, coarse: &Grid, fine: &Grid, buffers: &mut Buffers) -> Grid {
        let mut output = enlarge(self.coarse.apply(coarse, buffers), fine, buffers);
        self.fine.add_to(fine, &mut output);
        output
    }
}

/// Builds layers from the weights of the same name.
struct Loader {
    weights: Weights,
    arithmetic: Arithmetic,
    arch: Arch,
}

impl Loader {
    fn dense(&self, name: &str, stride: usize, activation: Activation) -> Dense {
        Dense::new(self.weights.filter(name, stride, activation), self.arithmetic)
    }

    fn depthwise(&self, name: &str, stride: usize, activation: Activation) -> Option<Depthwise> {
        let load = || Depthwise::new(self.weights.filter(name, stride, activation), self.arch);
        self.weights.has(name).then(load)
    }

    fn block(&self, name: &str, stride: usize) -> Block {
        Block {
            before: self.depthwise(&format!("{name}.before"), 1, Linear),
            expand: self.dense(&format!("{name}.expand"), 1, Relu),
            inside: self.depthwise(&format!("{name}.inside"), stride, Relu),
            project: self.dense(&format!("{name}.project"), 1, Linear),
        }
    }

    fn residual_blocks(&self, stage: &str, first: usize) -> Vec<Block> {
        (first..)
            .map(|index| format!("{stage}.{index}"))
            .take_while(|name| self.weights.has(&format!("{name}.expand")))
            .map(|name| self.block(&name, 1))
            .collect()
    }

    fn stage(&self, name: &str) -> Stage {
        Stage {
            entry: self.block(&format!("{name}.0"), 2),
            residual: self.residual_blocks(name, 1),
        }
    }

    fn merge(&self, prefix: &str, activation: Activation) -> Merge {
        Merge {
            coarse: self.dense(&format!("{prefix}coarse"), 1, Linear),
            fine: self.dense(&format!("{prefix}fine"), 1, activation),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::sigmoid;

    #[test]
    fn sigmoid_is_accurate_and_rises() {
        let logits: Vec<_> = (-400..=400).map(|step| step as f32 / 8.0).collect();
        for &logit in &logits {
            assert!((sigmoid(logit) - 1.0 / (1.0 + (-logit).exp())).abs() < 1e-5, "{logit}");
        }
        assert!(logits.iter().map(|&logit| sigmoid(logit)).is_sorted());
    }
}
