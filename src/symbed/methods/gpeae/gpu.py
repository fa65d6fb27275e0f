"""GPE-AE's loss with a whole generation's decoders trained at once, on a GPU."""

import threading
from collections.abc import Sequence

import numpy as np

from symbed.errors import SymbedError
from symbed.evolution.genome import fingerprint
from symbed.evolution.loop import WORST, Score
from symbed.formula.operators import Floats
from symbed.kernels.genes import Genes
from symbed.kernels.primitives import StopFlag
from symbed.methods.gpeae.kernels.decoder import initial_weights
from symbed.methods.gpeae.trained import BATCH_SIZE, EPOCHS, LEARNING_RATE, NeuralReconstruction

# Folds are fitted in threads. PyTorch allows one capture of a CUDA graph at a time, and no other
# thread may use the card meanwhile. One generation fills the card, so they take turns.
_card = threading.RLock()


def require_cuda(device: str) -> None:
    try:
        import torch
    except ImportError:
        raise SymbedError(
            'A GPU needs PyTorch. In symbed\'s folder, run: pip install ".[gpu]"'
        ) from None
    if int(device.partition(":")[2] or 0) >= torch.cuda.device_count():
        raise SymbedError(
            f"PyTorch finds no CUDA GPU for {device!r}. Check the driver and the build of PyTorch, "
            "or use the device 'cpu'."
        )


class AcceleratedReconstruction:
    """`shape` is how many decoders to train at a time, and how many inputs each has."""

    def __init__(
        self,
        scaled: Floats,
        hidden: Sequence[int],
        stop: StopFlag,
        device: str,
        shape: tuple[int, int],
        prior_weight: float = 0.0,
    ) -> None:
        from symbed.methods.gpeae.kernels.batched import BatchedTrainer

        self._on_cpu, self._stop = NeuralReconstruction(scaled, hidden, stop, prior_weight), stop
        self._widths = np.array([shape[1], *hidden, scaled.shape[1]], np.int64)
        settings = EPOCHS, BATCH_SIZE, LEARNING_RATE
        with _card:
            self._trainer = BatchedTrainer(
                scaled.astype(np.float32), self._widths, settings, device, shape[0]
            )

    def __del__(self) -> None:
        # Freeing a graph uses the card too.
        with _card:
            vars(self).pop("_trainer", None)

    def __call__(self, genes: Genes) -> Score:
        return self.many([genes])[0]

    def many(self, population: list[Genes]) -> list[Score]:
        scores, size = [WORST] * len(population), self._trainer.capacity
        embeddings = enumerate(map(self._on_cpu.embed, population))
        finite = [(slot, values) for slot, values in embeddings if values is not None]
        for start in range(0, len(finite), size):
            slots, inputs = zip(*finite[start : start + size], strict=True)
            seeds = [fingerprint(population[slot]) for slot in slots]
            initial = np.array([initial_weights(self._widths, seed) for seed in seeds])
            with _card:
                errors, weights = self._trainer.train(np.array(inputs), initial, self._stop)
            for index, slot in enumerate(slots):
                loss = float(errors[index]) + self._on_cpu.prior_penalty(inputs[index])
                scores[slot] = Score(loss, (weights[index], self._widths))
        return scores
