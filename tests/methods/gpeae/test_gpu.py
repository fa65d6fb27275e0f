"""The PyTorch trainer, against the numba one. The same code runs on the CPU and on a GPU."""

import sys
import time
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from programs import package
from quick import fitted
from sklearn.preprocessing import minmax_scale

import symbed
from symbed.evolution.loop import Batched
from symbed.kernels.genes import INPUT
from symbed.methods.gpeae.gpu import AcceleratedReconstruction
from symbed.methods.gpeae.trained import NeuralReconstruction

NO_STOP = np.zeros(1, np.uint8)


@pytest.fixture(params=["cpu", "cuda"])
def device(request):
    torch = package("torch")
    torch.set_num_threads(1)
    if request.param == "cuda" and not torch.cuda.is_available():
        pytest.skip("needs a CUDA GPU")
    return request.param


def encoders(count):
    return [np.array([[INPUT, n, 1], [INPUT, n + 5, 1]], dtype=float) for n in range(count)]


@pytest.mark.parametrize("hidden", [(128,), (64, 128), (32, 64, 128)])
def test_it_trains_as_the_compiled_trainer_does(device, wine, hidden):
    scaled, population = minmax_scale(wine), encoders(3)
    scores = AcceleratedReconstruction(scaled, hidden, NO_STOP, device, (3, 2)).many(population)
    expected = map(NeuralReconstruction(scaled, hidden, NO_STOP), population)
    np.testing.assert_allclose([s.loss for s in scores], [s.loss for s in expected], rtol=0.005)


def test_it_does_as_well_with_shuffled_batches(device, wine):
    scaled, population = np.tile(minmax_scale(wine), (3, 1)), encoders(4)
    scores = AcceleratedReconstruction(scaled, [32], NO_STOP, device, (4, 2)).many(population)
    expected = map(NeuralReconstruction(scaled, [32], NO_STOP), population)
    np.testing.assert_allclose([s.loss for s in scores], [s.loss for s in expected], rtol=0.03)


def test_a_score_depends_on_its_own_encoder_alone_even_in_parts(device, wine):
    scaled, population = np.tile(minmax_scale(wine), (2, 1)), encoders(5)
    fitness = AcceleratedReconstruction(scaled, [16], NO_STOP, device, (2, 2))
    together = [score.loss for score in fitness.many(population)]
    assert together == [score.loss for score in fitness.many(population[::-1])][::-1]
    # In another place of the batch, PyTorch 2.5 on a CPU rounds the last bit differently.
    assert together[3] == pytest.approx(fitness(population[3]).loss, rel=1e-6)


def test_a_decoder_that_overflows_spoils_no_other(device, wine):
    from symbed.methods.gpeae.kernels.batched import BatchedTrainer

    rng, targets = np.random.default_rng(0), minmax_scale(wine).astype(np.float32)
    trainer = BatchedTrainer(targets, np.array([2, 8, 13]), (20, 200, 0.001), device, 2)
    inputs, weights = rng.random((2, 178, 2), np.float32), rng.random((2, 141), np.float32)
    before = trainer.train(inputs, weights, NO_STOP)[0]
    inputs[0] *= np.float32(1e38)
    spoilt = trainer.train(inputs, weights, NO_STOP)[0]
    assert not np.isfinite(spoilt[0]) and spoilt[1] == before[1]
    assert trainer.train(inputs[1:], weights[1:], NO_STOP)[0][0] == before[1]


def test_a_model_from_this_path_loads_without_pytorch(device, wine, monkeypatch, tmp_path):
    def fitness(scaled, options, run):
        gpu = AcceleratedReconstruction(scaled, options.hidden, run.stop, device, (8, 2))
        return Batched(gpu, gpu.many)

    monkeypatch.setattr("symbed.methods.gpeae.fit._network_objective", fitness)
    (model := fitted("GPEAE", wine, device="cuda")).save(tmp_path / "model.json")
    monkeypatch.setitem(sys.modules, "torch", None)
    features, loaded = model.transform(wine), symbed.load(tmp_path / "model.json")
    assert np.array_equal(loaded.inverse_transform(features), model.inverse_transform(features))


def test_threads_take_turns_on_the_card(wine, monkeypatch):
    package("torch")
    users, n_users = [], []

    class Trainer:
        capacity = 1

        def train(self, *_):
            users.append(None)
            time.sleep(0.01)
            n_users.append(len(users))
            users.pop()
            return [0.0], [None]

        def __init__(self, *_):
            self.train()

        __del__ = train

    def fold(_):
        AcceleratedReconstruction(minmax_scale(wine), [4], NO_STOP, "cuda", (1, 2)).many(
            encoders(2)
        )

    monkeypatch.setattr("symbed.methods.gpeae.kernels.batched.BatchedTrainer", Trainer)
    with ThreadPoolExecutor(3) as pool:
        list(pool.map(fold, range(3)))
    assert n_users == [1] * 12


def test_folds_in_threads_score_as_they_do_alone(device, wine):
    def fold(n):
        fitness = AcceleratedReconstruction(minmax_scale(wine[n::9]), [4], NO_STOP, device, (2, 2))
        return [score.loss for score in fitness.many(encoders(2))]

    with ThreadPoolExecutor(3) as pool:
        assert list(pool.map(fold, range(3))) == list(map(fold, range(3)))


def test_a_missing_gpu_is_a_clear_error(wine):
    package("torch")
    with pytest.raises(symbed.SymbedError, match="no CUDA GPU"):
        fitted("GPEAE", wine, device="cuda:99")


def test_only_a_gpu_needs_pytorch(wine, monkeypatch):
    monkeypatch.setitem(sys.modules, "torch", None)
    with pytest.raises(symbed.SymbedError, match=r"\[gpu\]"):
        fitted("GPEAE", wine, device="cuda")
