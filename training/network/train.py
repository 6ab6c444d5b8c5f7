"""Train the cue network on BSDS500 train and generated scenes."""

import argparse
import math
import time
from collections import Counter
from pathlib import Path

import cv2
import numpy as np
import torch
from torch.nn import functional
from torch.optim.swa_utils import AveragedModel, get_ema_multi_avg_fn

from . import data
from .batches import LATE_LAYOUTS, LAYOUTS, Batches
from .losses import WEIGHTS, drift_loss, region_losses
from .model import CueNetwork
from .teacher import teacher_features

STEPS = 14_400
ENCODER_RATE, DECODER_RATE = 5e-4, 3e-3
WARM_UP = 0.03
# From this share of the run on, views are larger, the drift loss applies, and batch normalisation
# uses the statistics that will be shipped.
LATE_PHASE = 0.62
REPORT_EVERY = 500


def learning_rate_factor(progress: float) -> float:
    """A linear warm-up, then a cosine decay to zero."""
    return min(1.0, 0.02 + progress / WARM_UP) * (1 + math.cos(math.pi * progress)) / 2


def make_optimiser(network: CueNetwork) -> torch.optim.Optimizer:
    """AdamW, slower on the pretrained encoder, with decay on the filters only."""
    pretrained = set(network.encoder().parameters())
    groups = [
        {
            "params": [
                p for p in network.parameters() if (p in pretrained, p.ndim > 1) == (encoder, decay)
            ],
            "peak": ENCODER_RATE if encoder else DECODER_RATE,
            "weight_decay": 0.03 * decay,
        }
        for encoder in (True, False)
        for decay in (True, False)
    ]
    return torch.optim.AdamW(groups, betas=(0.9, 0.99), fused=True)


@torch.no_grad()
def held_out_losses(network: CueNetwork, photographs: list[data.Photograph]) -> Counter:
    """Summed losses on whole photographs."""
    rng, totals = np.random.default_rng(0), Counter()
    for photograph in photographs:
        image = data.normalise(photograph.pixels.astype(np.float32), grey=False)
        outputs = network(torch.from_numpy(image)[None].permute(0, 3, 1, 2))
        totals.update(region_losses(outputs, photograph.labels[None], rng))
    return totals


def describe(totals: Counter, count: int) -> str:
    """Mean losses on one line."""
    return " ".join(f"{name} {total / count:.4f}" for name, total in totals.items())


def train(folder: Path, work: Path, steps: int, minutes: float) -> None:
    """Keep the running average of the weights in `work`/checkpoint.pt."""
    torch.manual_seed(0)
    seen, held_out = ([data.load(folder, name) for name in ids] for ids in data.split_ids(folder))
    work.mkdir(parents=True, exist_ok=True)
    if not (work / "teacher.pt").exists():
        torch.save(teacher_features(seen), work / "teacher.pt")
    batches = Batches(seen, torch.load(work / "teacher.pt"), seed=0)

    network = CueNetwork()
    network.load_pretrained_encoder()
    network.to(memory_format=torch.channels_last)
    average = AveragedModel(
        network, multi_avg_fn=get_ema_multi_avg_fn(0.98), use_buffers=True
    ).eval()
    optimiser = make_optimiser(network)

    start, step, progress, totals = time.monotonic(), 0, 0.0, Counter()
    while progress < 1:
        for group in optimiser.param_groups:
            group["lr"] = group["peak"] * learning_rate_factor(progress)
        if late := progress >= LATE_PHASE:
            for module in network.modules():
                if isinstance(module, torch.nn.BatchNorm2d):
                    module.eval()
        batch = batches.draw(LATE_LAYOUTS if late else LAYOUTS)
        photographs = len(batch.teacher)
        with torch.autocast("cpu", torch.bfloat16):
            outputs = network(batch.images)
            imitation = network.imitate(outputs.features[:photographs])
        losses = region_losses(outputs, batch.labels, batches.rng)
        losses["teacher"] = functional.mse_loss(imitation.float(), batch.teacher)
        if late:
            scenes = outputs.embedding[photographs:], batch.labels[photographs:]
            losses["drift"] = drift_loss(*scenes, batches.rng)
        optimiser.zero_grad()
        sum(WEIGHTS[name] * loss for name, loss in losses.items()).backward()
        torch.nn.utils.clip_grad_norm_(network.parameters(), 3.0, error_if_nonfinite=True)
        optimiser.step()

        step += 1
        elapsed = (time.monotonic() - start) / 60
        progress = max(step / steps, elapsed / minutes)
        totals.update({name: loss.item() for name, loss in losses.items()})
        if step % 10 == 0:
            average.update_parameters(network)
        if step % REPORT_EVERY == 0 or progress >= 1:
            torch.save(average.module.state_dict(), work / "checkpoint.pt")
            recent = describe(totals, (step - 1) % REPORT_EVERY + 1)
            unseen = describe(held_out_losses(average.module, held_out), len(held_out))
            print(f"step {step}, {elapsed:.1f} min: {recent} | held out: {unseen}", flush=True)
            totals.clear()


def main() -> None:
    """The command line."""
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path, help="BSDS500's train folder")
    parser.add_argument("work", type=Path, help="a folder for the checkpoint and teacher features")
    parser.add_argument("--steps", type=int, default=STEPS)
    parser.add_argument("--minutes", type=float, default=math.inf, help="end the schedule by then")
    parser.add_argument("--threads", type=int, default=1)
    arguments = parser.parse_args()
    torch.set_num_threads(arguments.threads)
    torch.set_flush_denormal(True)
    cv2.setNumThreads(1)
    train(arguments.folder, arguments.work, arguments.steps, arguments.minutes)


if __name__ == "__main__":
    main()
