"""Write a checkpoint into the Rust crate, with reference outputs for its tests."""

import argparse
from pathlib import Path

import numpy as np
import torch
from safetensors.torch import save_file
from torch.nn.functional import pad
from torch.nn.utils import fuse_conv_bn_weights

from .model import IMAGENET_MEAN, IMAGENET_STD, CueNetwork, Layer
from .synthetic import Scenes

# The Rust kernel computes this many output channels at once.
OUTPUT_MULTIPLE = 16
# Between them, the sides are odd and even at every stride.
REFERENCE_SHAPES = ((33, 64), (54, 35))


def load_checkpoint(path: Path) -> CueNetwork:
    """The trained network, ready for inference."""
    network = CueNetwork()
    network.load_state_dict(torch.load(path))
    return network.eval().requires_grad_(False)


def fold_and_round(network: CueNetwork) -> dict[str, torch.Tensor]:
    """Make `network` compute exactly what ships, and return those weights.

    Batch normalisation is folded into the filters, which are rounded to float16 and stored as
    rows x columns x inputs x outputs. Biases are few, and stay float32.
    """
    convolutions = {
        name: getattr(network, name) for name in ("edges", "embed_coarse", "embed_fine")
    }
    for name, layer in list(network.named_modules()):
        if isinstance(layer, Layer):
            conv, norm = layer.conv, layer.norm
            conv.weight, conv.bias = fuse_conv_bn_weights(
                conv.weight,
                None,
                norm.running_mean,
                norm.running_var,
                norm.eps,
                norm.weight,
                norm.bias,
            )
            layer.norm = torch.nn.Identity()
            convolutions[name] = conv
    tensors = {"input.mean": torch.tensor(IMAGENET_MEAN), "input.std": torch.tensor(IMAGENET_STD)}
    for name, conv in convolutions.items():
        rounded = conv.weight.half()
        if not rounded.isfinite().all():
            raise ValueError(f"the weights of {name} do not fit float16")
        conv.weight.copy_(rounded)
        padding = (0, -len(rounded) % OUTPUT_MULTIPLE)
        tensors[f"{name}.weight"] = pad(rounded.permute(2, 3, 1, 0), padding).contiguous()
        tensors[f"{name}.bias"] = pad(conv.bias.data, padding)
    return tensors


def reference_outputs(network: CueNetwork) -> dict[str, torch.Tensor]:
    """Small generated images, as planes, and the outputs for them, as rows x columns x depth."""
    rng, tensors = np.random.default_rng(0), {}
    scenes = Scenes(rng)
    for index, (height, width) in enumerate(REFERENCE_SHAPES):
        scene = scenes.draw((96, 96), "mixed")[0][:height, :width]
        image = torch.tensor((scene + rng.normal(0, 0.02, scene.shape)).clip(0, 1)).float()
        outputs = network(image[None].permute(0, 3, 1, 2))
        maps = (outputs.edge_logits.sigmoid(), outputs.embedding, outputs.features)
        tensors[f"{index}.planes"] = image.permute(2, 0, 1).contiguous()
        for name, values in zip(("edges", "embedding", "features"), maps, strict=True):
            tensors[f"{index}.{name}"] = values[0].permute(1, 2, 0).contiguous()
    return tensors


def main() -> None:
    """The command line."""
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("checkpoint", type=Path)
    parser.add_argument("crate", type=Path, help="the folder of the crate ddcore-network")
    arguments = parser.parse_args()
    network = load_checkpoint(arguments.checkpoint)
    save_file(fold_and_round(network), arguments.crate / "weights.safetensors")
    save_file(reference_outputs(network), arguments.crate / "tests" / "reference.safetensors")


if __name__ == "__main__":
    main()
