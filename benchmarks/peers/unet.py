"""A small U-Net, trained from scratch on the CPU."""

import os
import time
from collections.abc import Callable
from functools import partial
from itertools import pairwise

import cv2
import numpy as np
import torch
from scipy import ndimage
from torch import Tensor, nn
from torch.nn import functional

from benchmarks.peers.exchange import Fitter, Task, serve

WIDTHS, BATCH = (16, 16, 32, 64, 96), 4
SIZES = {"lungs": (128, 128), "callosum": (256, 256), "head": (128, 192), "houses": (208, 208)}
"""The network's (rows, cols) for each set."""
SIZES["faint_houses"] = SIZES["houses"]


def block(n_in: int, n_out: int) -> nn.Sequential:
    layers: list[nn.Module] = []
    for width in (n_in, n_out):
        layers += [nn.Conv2d(width, n_out, 3, padding=1, bias=False), nn.BatchNorm2d(n_out), nn.ReLU(inplace=True)]
    return nn.Sequential(*layers)


class UNet(nn.Module):
    """One map of logits for each part."""

    def __init__(self, n_parts: int, bfloat16: bool) -> None:
        super().__init__()
        self.down = nn.ModuleList(block(*pair) for pair in pairwise((1, *WIDTHS)))
        self.up = nn.ModuleList(block(coarse + fine, fine) for coarse, fine in pairwise(WIDTHS[::-1]))
        self.head = nn.Conv2d(WIDTHS[0], n_parts, 1)
        self.bfloat16 = bfloat16
        self.to(memory_format=torch.channels_last)

    def forward(self, images: Tensor) -> Tensor:
        with torch.autocast("cpu", torch.bfloat16, enabled=self.bfloat16):
            maps = [self.down[0](images.contiguous(memory_format=torch.channels_last))]
            for layer in self.down[1:]:
                maps.append(layer(functional.max_pool2d(maps[-1], 2)))
            merged = maps.pop()
            for layer in self.up:
                merged = layer(torch.cat([functional.interpolate(merged, scale_factor=2), maps.pop()], 1))
            return self.head(merged).float()


def as_input(image: np.ndarray, size: tuple[int, int]) -> Tensor:
    small = cv2.resize(image.astype(np.float32), size[::-1], interpolation=cv2.INTER_AREA)
    return torch.from_numpy((small - small.mean()) / small.std())[None]


def as_target(task: Task, shape: np.ndarray) -> Tensor:
    """The share of each pixel that each part covers."""
    size = SIZES[task.name]
    fine = np.array(size) * 4
    masks = []
    for part in np.split((shape + 0.5) * fine / task.images.shape[1:] - 0.5, np.cumsum(task.part_sizes)[:-1]):
        mask = cv2.fillPoly(np.zeros(fine, np.float32), [np.round(part[:, ::-1] * 16).astype(np.int32)], 1, shift=4)
        masks.append(cv2.resize(mask, size[::-1], interpolation=cv2.INTER_AREA))
    return torch.from_numpy(np.stack(masks))


def augmented(images: Tensor, targets: Tensor) -> tuple[Tensor, Tensor]:
    """Under a random affine map, gain and offset."""

    def spread(limit: float, *shape: int) -> Tensor:
        return limit * (2 * torch.rand(len(images), *shape) - 1)

    angle, scale, aspect = spread(0.2), spread(0.15).exp(), images.shape[2] / images.shape[3]
    cos, sin = scale * angle.cos(), scale * angle.sin()
    linear = torch.stack([cos, -sin * aspect, sin / aspect, cos], 1).view(-1, 2, 2) + spread(0.05, 2, 2)
    grid = functional.affine_grid(torch.cat([linear, spread(0.1, 2, 1)], 2), list(images.shape), align_corners=False)
    moved = functional.grid_sample(torch.cat([images, targets], 1), grid, padding_mode="border", align_corners=False)
    return moved[:, :1] * spread(0.25, 1, 1, 1).exp() + spread(0.25, 1, 1, 1), moved[:, 1:]


def loss(logits: Tensor, targets: Tensor) -> Tensor:
    found, axes = logits.sigmoid(), (0, 2, 3)
    dice = (2 * (found * targets).sum(axes) + 1) / ((found + targets).sum(axes) + 1)
    return functional.binary_cross_entropy_with_logits(logits, targets) + 1 - dice.mean()


def largest_filled(mask: np.ndarray) -> np.ndarray:
    _, labels, stats, _ = cv2.connectedComponentsWithStats(mask.astype(np.uint8), connectivity=4)
    return ndimage.binary_fill_holes(labels == 1 + stats[1:, cv2.CC_STAT_AREA].argmax()) if mask.any() else mask


@torch.inference_mode()
def segment(network: UNet, size: tuple[int, int], image: np.ndarray) -> np.ndarray:
    logits = network(as_input(image, size)[None])[0].contiguous().numpy()
    return np.stack([largest_filled(cv2.resize(part, image.shape[::-1]) > 0) for part in logits])


def train(task: Task, n_steps: int, bfloat16: bool) -> Fitter:
    torch.manual_seed(0)
    images = torch.stack([as_input(image, SIZES[task.name]) for image in task.images])
    targets = torch.stack([as_target(task, shape) for shape in task.shapes])
    network = UNet(len(task.part_sizes), bfloat16)
    optimiser = torch.optim.AdamW(network.parameters(), fused=True)
    schedule = torch.optim.lr_scheduler.OneCycleLR(optimiser, 0.005, total_steps=n_steps)
    for _ in range(n_steps):
        chosen = torch.randperm(len(images))[:BATCH]
        inputs, wanted = augmented(images[chosen], targets[chosen])
        optimiser.zero_grad()
        loss(network(inputs), wanted).backward()
        optimiser.step()
        schedule.step()
    return partial(segment, network.eval(), SIZES[task.name])


def step_seconds(bfloat16: bool) -> float:
    """A warm training step at one precision. bfloat16 is faster only on a CPU that has a unit for it."""
    network, images = UNet(1, bfloat16), torch.randn(BATCH, 1, 64, 64)
    times = []
    for _ in range(3):
        began = time.perf_counter()
        network(images).sum().backward()
        times.append(time.perf_counter() - began)
    return min(times)


def prepare(task: Task) -> Callable[[], Fitter]:
    torch.set_num_threads(len(os.sched_getaffinity(0)))
    torch.set_flush_denormal(True)
    bfloat16 = min((False, True), key=step_seconds)
    train(task, 2, bfloat16)
    return partial(train, task, 2 if task.quick else int(task.unet_steps), bfloat16)


if __name__ == "__main__":
    serve(prepare)
