"""The cue network: a MobileNetV4-Conv-Small encoder under a light top-down decoder.

crates/ddcore-network/src/model.rs mirrors this file, name for name.
"""

from typing import NamedTuple

import torch
from huggingface_hub import hf_hub_download
from safetensors.torch import load_file
from torch import Tensor, nn
from torch.nn import functional

from .depthwise import Depthwise

PRETRAINED = "timm/mobilenetv4_conv_small.e2400_r224_in1k"
IMAGENET_MEAN = (0.485, 0.456, 0.406)
IMAGENET_STD = (0.229, 0.224, 0.225)
EMBEDDING_DEPTH = 16
EMBEDDING_STRIDE = 4
FEATURE_STRIDE = 8
TEACHER_DEPTH = 64
BLOCK_DROP_RATE = 0.1


class Outputs(NamedTuple):
    """What the network makes of a batch, each as batch x depth x rows x columns."""

    edge_logits: Tensor
    embedding: Tensor
    features: Tensor


@torch.autocast("cpu", enabled=False)  # Autocast would widen to float32 and back.
def replicate(x: Tensor, margins: tuple[int, ...]) -> Tensor:
    """Repeat the border cells to the left, right, top and bottom."""
    return functional.pad(x, margins, "replicate") if any(margins) else x


class Layer(nn.Module):
    """Convolution, batch normalisation and an optional ReLU.

    Borders are replicated, so that a constant image has exactly constant activations.
    """

    def __init__(self, inputs, outputs, size=1, stride=1, *, depthwise=False, relu=True):
        super().__init__()
        groups = inputs if depthwise else 1
        self.conv = nn.Conv2d(inputs, outputs, size, stride, groups=groups, bias=False)
        self.norm = nn.BatchNorm2d(outputs, momentum=0.03)
        self.relu = relu

    def forward(self, x: Tensor) -> Tensor:
        margin = self.conv.kernel_size[0] // 2
        x = replicate(x, (margin,) * 4)
        if self.training and self.conv.groups > 1:
            x = self.norm(Depthwise.apply(x, self.conv.weight, self.conv.stride))
        else:
            x = self.norm(self.conv(x))
        return x.relu_() if self.relu else x


class Block(nn.Module):
    """An inverted bottleneck with optional depthwise filters; residual unless it has a stride."""

    def __init__(self, inputs, hidden, outputs, *, before=0, inside=0, stride=1):
        super().__init__()
        self.before = self.inside = None
        if before:
            self.before = Layer(inputs, inputs, before, depthwise=True, relu=False)
        self.expand = Layer(inputs, hidden)
        if inside:
            self.inside = Layer(hidden, hidden, inside, stride, depthwise=True)
        self.project = Layer(hidden, outputs, relu=False)
        self.residual = stride == 1

    def forward(self, x: Tensor) -> Tensor:
        y = x
        for layer in self.children():
            y = layer(y)
        if not self.residual:
            return y
        if self.training:
            y = y * functional.dropout(y.new_ones(len(y), 1, 1, 1), BLOCK_DROP_RATE)
        return x + y


def add_enlarged(coarse: Tensor, fine: Tensor) -> Tensor:
    """The sum of a map and the bilinear enlargement of one of half its resolution."""
    # A strided convolution centres coarse cell i on fine cell 2i, so corners are aligned
    # and a fine map of even size has one cell more to fill.
    size = [2 * side - 1 for side in coarse.shape[2:]]
    enlarged = functional.interpolate(coarse, size, mode="bilinear", align_corners=True)
    missing = (0, fine.shape[3] - size[1], 0, fine.shape[2] - size[0])
    return fine + replicate(enlarged, missing)


class Merge(nn.Module):
    """Joins a coarse map with one of twice its resolution."""

    def __init__(self, coarse, fine, outputs):
        super().__init__()
        self.coarse = Layer(coarse, outputs, relu=False)
        self.fine = Layer(fine, outputs, relu=False)

    def forward(self, coarse: Tensor, fine: Tensor) -> Tensor:
        return add_enlarged(self.coarse(coarse), self.fine(fine)).relu_()


class CueNetwork(nn.Module):
    """Maps RGB in 0..1 to edges, an embedding and features. Each stage is named by its stride."""

    def __init__(self):
        super().__init__()
        self.down2 = Layer(3, 32, 3, 2)
        self.down4 = nn.Sequential(Layer(32, 32, 3, 2), Layer(32, 32))
        self.down8 = nn.Sequential(Layer(32, 96, 3, 2), Layer(96, 64))
        self.down16 = nn.Sequential(
            Block(64, 192, 96, before=5, inside=5, stride=2),
            *(Block(96, 192, 96, inside=3) for _ in range(4)),
            Block(96, 384, 96, before=3),
        )
        self.down32 = nn.Sequential(
            Block(96, 576, 128, before=3, inside=3, stride=2),
            Block(128, 512, 128, before=5, inside=5),
            Block(128, 512, 128, inside=5),
            Block(128, 384, 128, inside=5),
            Block(128, 512, 128, inside=3),
            Block(128, 512, 128, inside=3),
        )
        self.merge16 = Merge(128, 96, 128)
        self.up16 = nn.Sequential(*(Block(128, 192, 128, inside=5) for _ in range(2)))
        self.merge8 = Merge(128, 64, 64)
        self.up8 = nn.Sequential(*(Block(64, 96, 64, inside=5) for _ in range(2)))
        self.merge4 = Merge(64, 32, 32)
        self.up4 = Layer(32, 32, 3)
        self.merge2 = Merge(32, 32, 16)
        self.up2 = Layer(16, 16, 3)
        self.edges = nn.Conv2d(16, 4, 1)
        self.embed_coarse = nn.Conv2d(64, EMBEDDING_DEPTH, 1)
        self.embed_fine = nn.Conv2d(32, EMBEDDING_DEPTH, 1)
        self.imitate = nn.Conv2d(64, TEACHER_DEPTH, 1)  # Used by the loss alone.
        nn.init.constant_(self.edges.bias, -3.0)
        for block in (*self.up16, *self.up8):
            nn.init.constant_(block.project.norm.weight, 0.2)

    def encoder(self) -> nn.ModuleList:
        """The stages that start from pretrained weights."""
        return nn.ModuleList([self.down2, self.down4, self.down8, self.down16, self.down32])

    def load_pretrained_encoder(self) -> None:
        """Copy the ImageNet classifier's weights into the encoder."""
        weights = load_file(hf_hub_download(PRETRAINED, "model.safetensors"))
        parts = {"before": "dw_start", "expand": "pw_exp", "inside": "dw_mid", "project": "pw_proj"}
        sources = [(self.down2, "conv_stem", "bn1")]
        for stage_index, stage in enumerate(self.encoder()[1:]):
            for index, block in enumerate(stage):
                prefix = f"blocks.{stage_index}.{index}"
                if isinstance(block, Layer):
                    sources.append((block, f"{prefix}.conv", f"{prefix}.bn1"))
                    continue
                for name, layer in block.named_children():
                    part = f"{prefix}.{parts[name]}"
                    sources.append((layer, f"{part}.conv", f"{part}.bn"))
        for layer, conv, norm in sources:
            for module, name in ((layer.conv, conv), (layer.norm, norm)):
                module.load_state_dict(
                    {key: weights[f"{name}.{key}"] for key in module.state_dict()}
                )

    def forward(self, image: Tensor) -> Outputs:
        mean, std = (image.new_tensor(v).view(3, 1, 1) for v in (IMAGENET_MEAN, IMAGENET_STD))
        at2 = self.down2((image - mean) / std)
        at4 = self.down4(at2)
        at8 = self.down8(at4)
        at16 = self.down16(at8)
        at16 = self.up16(self.merge16(self.down32(at16), at16))
        at8 = self.up8(self.merge8(at16, at8))
        at4 = self.up4(self.merge4(at8, at4))
        at2 = self.up2(self.merge2(at4, at2))
        height, width = image.shape[2:]
        edge_logits = functional.pixel_shuffle(self.edges(at2), 2)[:, :, :height, :width]
        embedding = add_enlarged(self.embed_coarse(at8), self.embed_fine(at4))
        return Outputs(edge_logits.float(), embedding.float(), at8)
