"""A 3-D U-Net, trained from scratch on the CPU: one network for all labels of a set."""

from functools import partial
from itertools import pairwise

import numpy as np
import torch
from scipy import ndimage
from torch import Tensor, nn
from torch.nn import functional

from benchmarks.peers.volume_exchange import Segmenter, serve

WIDTHS, BATCH = (16, 32, 48, 64), 2
PLANS = {"hippocampus": ((32, 48, 32), 600), "abdomen": ((32, 96, 96), 500)}
"""The network's (z, y, x) size, and its steps, for each set."""


def block(n_in: int, n_out: int) -> nn.Sequential:
    layers: list[nn.Module] = []
    for width in (n_in, n_out):
        layers += [nn.Conv3d(width, n_out, 3, padding=1, bias=False), nn.BatchNorm3d(n_out), nn.ReLU(inplace=True)]
    return nn.Sequential(*layers)


class UNet(nn.Module):
    """One map of logits for each label."""

    def __init__(self, n_labels: int) -> None:
        super().__init__()
        self.down = nn.ModuleList(block(*pair) for pair in pairwise((1, *WIDTHS)))
        self.up = nn.ModuleList(block(coarse + fine, fine) for coarse, fine in pairwise(WIDTHS[::-1]))
        self.head = nn.Conv3d(WIDTHS[0], n_labels, 1)
        self.bfloat16 = torch.ops.mkldnn._is_mkldnn_bf16_supported()
        self.to(memory_format=torch.channels_last_3d)

    def forward(self, volumes: Tensor) -> Tensor:
        with torch.autocast("cpu", torch.bfloat16, enabled=self.bfloat16):
            maps = [self.down[0](volumes.contiguous(memory_format=torch.channels_last_3d))]
            for layer in self.down[1:]:
                maps.append(layer(functional.max_pool3d(maps[-1], 2)))
            merged = maps.pop()
            for layer in self.up:
                merged = layer(torch.cat([functional.interpolate(merged, scale_factor=2), maps.pop()], 1))
            return self.head(merged).float()


def resized(channels: np.ndarray | Tensor, size: tuple[int, ...]) -> Tensor:
    return functional.interpolate(torch.as_tensor(channels, dtype=torch.float32)[None], size, mode="trilinear")[0]


def as_input(volume: np.ndarray, size: tuple[int, ...]) -> Tensor:
    small = resized(volume[None].astype(np.float32), size)
    return (small - small.mean()) / small.std()


def augmented(both: Tensor) -> tuple[Tensor, Tensor]:
    """The volumes (channel 0) and their targets under a random affine map, gain and offset."""

    def spread(limit: float, *shape: int) -> Tensor:
        return limit * (2 * torch.rand(len(both), *shape) - 1)

    linear = torch.eye(3) * spread(0.15, 1, 1).exp() + spread(0.1, 3, 3)
    grid = functional.affine_grid(torch.cat([linear, spread(0.1, 3, 1)], 2), list(both.shape), align_corners=False)
    moved = functional.grid_sample(both, grid, padding_mode="border", align_corners=False)
    return moved[:, :1] * spread(0.25, 1, 1, 1, 1).exp() + spread(0.25, 1, 1, 1, 1), moved[:, 1:]


def loss(logits: Tensor, targets: Tensor) -> Tensor:
    found, axes = logits.sigmoid(), (0, 2, 3, 4)
    dice = (2 * (found * targets).sum(axes) + 1) / ((found + targets).sum(axes) + 1)
    return functional.binary_cross_entropy_with_logits(logits, targets) + 1 - dice.mean()


@torch.inference_mode()
def segment(network: UNet, size: tuple[int, ...], volume: np.ndarray, spacing: np.ndarray) -> np.ndarray:
    """The largest piece of each label."""
    labels = np.zeros(volume.shape, np.uint8)
    for label, logits in enumerate(resized(network(as_input(volume, size)[None])[0], volume.shape).numpy(), 1):
        pieces, count = ndimage.label(logits > 0)
        if count:
            labels[pieces == 1 + np.bincount(pieces.ravel())[1:].argmax()] = label
    return labels


def train(name: str, examples: list[tuple[np.ndarray, ...]], share: float) -> Segmenter:
    torch.manual_seed(0)
    torch.set_flush_denormal(True)
    (size, n_steps), labels = PLANS[name], np.arange(1, examples[0][1].max() + 1)[:, None, None, None]
    both = torch.stack([torch.cat([as_input(v, size), resized(truth == labels, size)]) for v, truth, _ in examples])
    network, n_steps = UNet(len(labels)), max(round(share * n_steps), 1)
    optimiser = torch.optim.AdamW(network.parameters(), fused=True)
    schedule = torch.optim.lr_scheduler.OneCycleLR(optimiser, 0.005, total_steps=max(n_steps, 20))
    for _ in range(n_steps):
        inputs, wanted = augmented(both[torch.randint(len(both), (BATCH,))])
        optimiser.zero_grad()
        loss(network(inputs), wanted).backward()
        optimiser.step()
        schedule.step()
    return partial(segment, network.eval(), size)


if __name__ == "__main__":
    serve(train, warm=True)
