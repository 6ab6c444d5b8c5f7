//! The network's layers and their order; training/network/model.py is the original.

use pulp::Arch;

use crate::{
    Grid, Inference,
    arithmetic::Arithmetic,
    buffers::Buffers,
    dense::Dense,
    depthwise::Depthwise,
    filter::{
        Activation::{self, Linear, Relu},
        Weights,
    },
    head::Head,
    resample::enlarge,
    stem::{IMAGE_DEPTH, Stem},
};

/// An encoder and a top-down decoder. Each stage is named by its stride.
pub struct Network {
    stem: Stem,
    down8: [Dense; 2],
    down16: Stage,
    down32: Stage,
    merge16: Merge,
    up16: Vec<Block>,
    merge8: Merge,
    up8: Vec<Block>,
    merge4: Merge,
    up4: Dense,
    embed: Merge,
    head: Head,
}

impl Network {
    pub fn load(arithmetic: Arithmetic) -> Self {
        let arch = Arch::new();
        let from = Loader { weights: Weights::embedded(), arithmetic, arch };
        let pair = |name| {
            [(0, 2), (1, 1)].map(|(i, stride)| from.dense(&format!("{name}.{i}"), stride, Relu))
        };
        Self {
            stem: Stem {
                mean: from.weights.tensor("input.mean").1,
                std: from.weights.tensor("input.std").1,
                down2: Dense::new(
                    from.weights.filter("down2", 2, Relu).with_inputs(IMAGE_DEPTH),
                    arithmetic,
                ),
                down4: pair("down4"),
                skip: from.dense("merge2.fine", 1, Linear),
                arch,
            },
            down8: pair("down8"),
            down16: from.stage("down16"),
            down32: from.stage("down32"),
            merge16: from.merge("merge16.", Relu),
            up16: from.residual_blocks("up16", 0),
            merge8: from.merge("merge8.", Relu),
            up8: from.residual_blocks("up8", 0),
            merge4: from.merge("merge4.", Relu),
            up4: from.dense("up4", 1, Relu),
            embed: from.merge("embed_", Linear),
            head: Head {
                coarse: from.dense("merge2.coarse", 1, Linear),
                up2: from.dense("up2", 1, Relu),
                edges: from.dense("edges", 1, Linear),
                arch,
            },
        }
    }

    pub fn run(
        &self,
        rgb: [&[f32]; 3],
        width: usize,
        height: usize,
        buffers: &mut Buffers,
    ) -> Inference {
        let [skip, down4] = self.stem.apply(rgb, width, height, buffers);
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
        let edges = self.head.apply(&up4, &skip, (width, height), buffers);

        for spent in [skip, down4, down8, up16, merged4, up4] {
            buffers.recycle(spent);
        }
        Inference { edges, embedding, features, encoded: [down16, down32] }
    }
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
