"""GPE-AE's decoders on a Dask cluster and on a GPU, beside two local threads."""

import numpy as np
from common import fastest, header, main, row, timed
from sklearn.neural_network import MLPRegressor
from sklearn.preprocessing import minmax_scale
from threadpoolctl import threadpool_limits

from symbed import GPEAE
from symbed.kernels.genes import INPUT
from symbed.methods.gpeae.gpu import AcceleratedReconstruction, require_cuda
from symbed.methods.gpeae.trained import NeuralReconstruction
from symbed.runtime.run import Run


def cluster(load):
    """Six generations on segmentation: two one-thread workers on this machine, and two threads."""
    from distributed import LocalCluster

    X, model = load("segmentation")[0], GPEAE(n_generations=5, n_jobs=2, random_state=0)
    options = {"host": "127.0.0.1", "dashboard_address": None}
    with LocalCluster(n_workers=2, threads_per_worker=1, **options) as workers:
        address = workers.scheduler_address
        GPEAE(n_generations=0, population_size=8, scheduler=address).fit(X)
        here = timed(model.fit, X)[0]
        there = timed(model.set_params(scheduler=address).fit, X)[0]
    header("Threads, s", "Workers, s", "The workers' share of the threads' speed")
    row(here, there, here / there)


def gpu(load):
    """A generation of 90 decoders on a GPU. MLPRegressor trains ten, and its time is scaled."""
    require_cuda("cuda")
    header(
        "Table",
        "GPU, s",
        "Times MLPRegressor's speed",
        "Times two cores' speed",
        "RMSE over MLPRegressor's",
    )
    for name in ("wine", "segmentation"):
        row(name, *_on_device(minmax_scale(load(name)[0]), "cuda"))


def _on_device(scaled, device):
    pairs = np.random.default_rng(0).integers(scaled.shape[1], size=(90, 2))
    population = [np.array([[INPUT, column, 1] for column in pair], float) for pair in pairs]
    with Run(2) as run:
        batched = AcceleratedReconstruction(scaled, [128], run.stop, device, (100, 2))
        losses = [score.loss for score in batched.many(population)]
        ours = fastest(lambda: batched.many(population), 2)
        cores = timed(run.map, NeuralReconstruction(scaled, [128], run.stop), population)[0]

    def peer(pair):
        network = MLPRegressor(
            hidden_layer_sizes=(128,), alpha=0, max_iter=100, n_iter_no_change=100, random_state=0
        )
        residuals = scaled - network.fit(scaled[:, pair], scaled).predict(scaled[:, pair])
        return np.sqrt(np.mean(residuals**2))

    with threadpool_limits(1):
        seconds, errors = timed(lambda: list(map(peer, pairs[:10])))
    return ours, 9 * seconds / ours, cores / ours, np.mean(losses[:10]) / np.mean(errors)


if __name__ == "__main__":
    main(cluster, gpu)
