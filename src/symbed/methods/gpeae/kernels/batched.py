"""Trains many decoders at once in PyTorch, for a GPU. `decoder` does the same on one CPU core.

Every product is batched over decoders, and nothing is summed across them, so none can affect
another. All share one fixed sequence of shuffles, which lets one CUDA graph replay each epoch.
"""

from collections.abc import Callable
from itertools import pairwise
from typing import Any

import numpy as np
import torch

from symbed.formula.operators import Ints
from symbed.kernels.primitives import Singles, StopFlag

# PyTorch's manual runs three steps before it captures a graph.
_WARM_UPS = 3
# The estimate of a decoder's memory is rough, so half of the card is left free.
_SHARE_OF_MEMORY = 0.5


class BatchedTrainer:
    """Up to `capacity` decoders of these `widths` go at a time; fewer if the card is too small."""

    def __init__(
        self,
        targets: Singles,
        widths: Ints,
        settings: tuple[int, int, float],
        device: str,
        capacity: int,
    ) -> None:
        (self._epochs, self._batch, rate), self._widths = settings, widths.tolist()
        self._device, self._n_rows = torch.device(device), len(targets)
        size = sum(n_out * (n_in + 1) for n_in, n_out in pairwise(self._widths))
        if self._device.type == "cuda":
            # Copies of the weights for Adam, the activations and deltas, and the inputs.
            floats = 6 * size + 6 * self._batch * sum(self._widths) + self._n_rows * self._widths[0]
            free = _SHARE_OF_MEMORY * torch.cuda.mem_get_info(self._device)[0]
            capacity = max(1, min(capacity, int(free / 4 / floats)))
        self.capacity = capacity
        self._targets = torch.tensor(targets, device=self._device)
        self._inputs = torch.zeros(capacity, self._n_rows, self._widths[0], device=self._device)
        self._order = torch.arange(self._n_rows, device=self._device)
        # The weights lie end to end as `decoder` has them, so Adam is one fused step.
        self._weights = torch.zeros(capacity, size, device=self._device)
        self._weights.grad = torch.zeros_like(self._weights)
        self._adam = torch.optim.Adam(
            [self._weights], rate, fused=True, capturable=self._device.type == "cuda"
        )
        self._run_epoch: Callable[[], None] = self._epoch
        self._shuffles = torch.Generator(self._device)
        if self._device.type == "cuda":
            self._capture()

    def _layers(self, flat: Any) -> list[Any]:
        shapes = [(n_out, n_in + 1) for n_in, n_out in pairwise(self._widths)]
        parts = flat.split([rows * columns for rows, columns in shapes], dim=1)
        return [part.unflatten(1, shape) for part, shape in zip(parts, shapes, strict=True)]

    def _forward(self, rows: Any) -> list[Any]:
        """Each layer's inputs, and then the residuals."""
        levels = [self._inputs.index_select(1, rows)]
        for layer in self._layers(self._weights):
            if len(levels) > 1:
                levels[-1].relu_()
            levels.append(torch.baddbmm(layer[:, None, :, -1], levels[-1], layer[..., :-1].mT))
        levels[-1] -= self._targets.index_select(0, rows)
        return levels

    def _epoch(self) -> None:
        layers, gradients = self._layers(self._weights), self._layers(self._weights.grad)
        for rows in self._order.split(self._batch):
            *levels, delta = self._forward(rows)
            delta /= len(rows)
            for depth in reversed(range(len(layers))):
                gradients[depth][..., :-1] = torch.bmm(delta.mT, levels[depth])
                gradients[depth][..., -1] = delta.sum(dim=1)
                if depth:
                    delta = torch.bmm(delta, layers[depth][..., :-1]) * (levels[depth] > 0)
            self._adam.step()

    def _capture(self) -> None:
        with torch.cuda.device(self._device):
            # PyTorch asks for some runs on a side stream before a capture.
            side = torch.cuda.Stream()
            side.wait_stream(torch.cuda.current_stream())
            with torch.cuda.stream(side):
                for _ in range(_WARM_UPS):
                    self._epoch()
            torch.cuda.current_stream().wait_stream(side)
            graph = torch.cuda.CUDAGraph()
            # Its default stream stays on the device of the first capture.
            with torch.cuda.graph(graph, stream=side):
                self._epoch()
        self._run_epoch = graph.replay

    def train(self, inputs: Singles, weights: Singles, stop: StopFlag) -> tuple[Singles, Singles]:
        """Each decoder's RMSE and trained weights. `inputs` are decoders by rows by dimensions."""
        count = len(inputs)
        # Spare slots are trained too, so that shapes, and with them rounding, never change.
        for buffer, values in ((self._inputs, inputs), (self._weights, weights)):
            buffer.zero_()
            buffer[:count] = torch.from_numpy(values).to(self._device)
        for moment in self._adam.state[self._weights].values():
            moment.zero_()
        self._shuffles.manual_seed(0)
        for _ in range(self._epochs):
            if stop[0]:
                break
            if self._n_rows > self._batch:
                torch.randperm(self._n_rows, generator=self._shuffles, out=self._order)
            self._run_epoch()
        batches = torch.arange(self._n_rows, device=self._device).split(self._batch)
        # In float32, the rounding of a sum would depend on the decoder's position in the batch.
        squares = [self._forward(rows)[-1].double().square().sum(dim=(1, 2)) for rows in batches]
        errors = (torch.stack(squares).sum(dim=0) / self._targets.numel()).sqrt().float()
        return errors[:count].cpu().numpy(), np.array(self._weights[:count].cpu().numpy())
