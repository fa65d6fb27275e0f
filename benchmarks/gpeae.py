"""GPE-AE's speed, memory and accuracy, beside scikit-learn, gplearn and pyoperon."""

import json
import tempfile
import time
import warnings
from itertools import islice
from random import Random

import numpy as np
from common import fastest, header, in_fresh_process, main, on_all_cores, row, timed
from joblib import cpu_count
from scipy.stats import skew
from sklearn.datasets import load_digits
from sklearn.decomposition import PCA
from sklearn.exceptions import ConvergenceWarning
from sklearn.neural_network import MLPRegressor
from sklearn.preprocessing import minmax_scale, scale
from threadpoolctl import threadpool_limits

from symbed import GPEAE
from symbed.evolution.genome import Genome
from symbed.evolution.loop import evolve
from symbed.evolution.thesis import FUNCTIONS, thesis_genome, thesis_settings
from symbed.formula.operators import OPERATORS
from symbed.kernels.evaluate import Inputs
from symbed.kernels.genes import fold_outputs
from symbed.methods.gpeae.trained import EPOCHS, NeuralReconstruction
from symbed.runtime.run import Run
from symbed.studies import thesis
from symbed.studies.thesis_tables import OPENML_NAMES

warnings.simplefilter("ignore", ConvergenceWarning)
SETTINGS = thesis_settings(100, 1000)


def embeddings(scaled, count):
    """Outputs of random encoders, except huge ones, whose error says nothing of the trainer."""
    genome, inputs = thesis_genome(scaled.shape[1], 2), Inputs(scaled.T)
    drawn = (genome.genes(genome.create(Random(slot), slot)) for slot in range(10_000))
    moderate = (z for z in map(inputs.evaluate, drawn) if np.abs(z).max() < 10)
    return [np.ascontiguousarray(z.T) for z in islice(moderate, count)]


def peer_rmse(embedding, scaled, seed):
    peer = MLPRegressor(
        hidden_layer_sizes=(128,), alpha=0, max_iter=100, n_iter_no_change=100, random_state=seed
    )
    with threadpool_limits(1):
        seconds, output = timed(lambda: peer.fit(embedding, scaled).predict(embedding))
    return seconds, np.sqrt(np.mean((output - scaled) ** 2))


def decoder(load):
    """One decoder on one core: median times and mean RMSE over 20 encoders."""
    header("Table", "symbed, ms", "`MLPRegressor`, ms", "Ratio", "RMSE ratio")
    for name in ("wine", "dermatology", "segmentation", "clean1"):
        scaled = minmax_scale(load(name)[0])
        objective = NeuralReconstruction(scaled, [128], np.zeros(1, np.uint8))
        ours, theirs = [], []
        for seed, embedding in enumerate(embeddings(scaled, 20)):
            seconds, score = timed(objective.decode, embedding.astype("f4"), seed)
            ours.append((seconds, score.loss))
            theirs.append(peer_rmse(embedding, scaled, seed))
        our_time, their_time = np.median(ours, axis=0)[0], np.median(theirs, axis=0)[0]
        errors = np.mean(ours, axis=0)[1] / np.mean(theirs, axis=0)[1]
        row(name, 1e3 * our_time, 1e3 * their_time, their_time / our_time, f"{errors:.3f}")


def generations(scaled, n_threads, count):
    """Per generation after the first: seconds, the share of time outside training, and decoders."""
    training = []

    class Timed(NeuralReconstruction):
        def decode(self, embedding, seed):
            seconds, score = timed(super().decode, embedding, seed)
            training.append(seconds)
            return score

    with Run(n_threads) as run:
        genome = thesis_genome(scaled.shape[1], 2)
        steps = evolve(genome, Timed(scaled, [128], run.stop), SETTINGS, 0, run)
        next(steps)
        training.clear()
        start = time.perf_counter()
        for _ in islice(steps, count):
            pass
        seconds = time.perf_counter() - start
    return seconds / count, 1 - sum(training) / (seconds * n_threads), len(training) / count


def decoder_flops(n_rows, n_columns):
    """Of one decoder's matrix products, without their padding. Adam's arithmetic is left out."""
    forward = 3 * 128 + 129 * n_columns
    # An epoch goes forward, finds each weight's gradient, and passes the errors back one layer.
    return 2 * n_rows * (EPOCHS * (2 * forward + 128 * n_columns) + forward)


def sgemm_rate():
    """Flops a second in BLAS's best product of two large float32 matrices, on two cores."""
    square = np.random.default_rng(0).random((2048, 2048), "f4")
    out = np.empty_like(square)
    with threadpool_limits(2):
        return 2 * 2048**3 / fastest(lambda: np.matmul(square, square, out=out), 10)


def generation(load):
    """A generation (mean of 20, best of 3 tries), against 90 `MLPRegressor` fits on one core."""
    header(
        "Table",
        "Two cores, ms",
        "Against 90 fits",
        "Against one core",
        "Outside training",
        "GFLOPS",
        "Share of `sgemm`'s",
    )
    for name in ("wine", "dermatology"):
        scaled = minmax_scale(load(name)[0])
        peer = sum(peer_rmse(z, scaled, 0)[0] for z in embeddings(scaled, 90))
        trials = [[generations(scaled, n_threads, 20) for n_threads in (1, 2)] for _ in range(3)]
        (one_core, *_), (two_cores, outside, decoders) = map(min, zip(*trials, strict=True))
        rate = decoders * decoder_flops(*scaled.shape) / two_cores
        share = f"{rate / sgemm_rate():.0%}"
        speedups = peer / two_cores, one_core / two_cores
        row(name, 1e3 * two_cores, *speedups, f"{outside:.1%}", round(rate / 1e9), share)


def fold(tree, leaf, apply):
    """`leaf` gets an input's index as an int, or a constant as a float."""
    return fold_outputs(tree, leaf, leaf, apply)[0]


def gplearn_runner(trees, table):
    from gplearn._program import _Program
    from gplearn.functions import _Function

    functions = {op: _Function(op.compute, op.name, op.arity) for op in OPERATORS.values()}
    programs = [object.__new__(_Program) for _ in trees]
    for program, tree in zip(programs, trees, strict=True):
        program.program = fold(
            tree,
            lambda value: [value],
            lambda op, parts: [functions[op], *(node for part in parts for node in part)],
        )
    table = np.asfortranarray(table)
    return lambda: [program.execute(table) for program in programs]


def operon_runner(trees, table):
    import pyoperon

    def spell(op, parts):
        return (
            f"({f' {op.symbol} '.join(parts)})" if op.symbol else f"{op.name}({', '.join(parts)})"
        )

    singles = np.asfortranarray(table, dtype="f4")
    data = pyoperon.Dataset(singles)
    variables = sorted(data.Variables, key=lambda variable: variable.Index)
    hashes = {variable.Name: variable.Hash for variable in variables}

    def leaf(value):
        return variables[value].Name if isinstance(value, int) else f"({value})"

    parsed = [pyoperon.InfixParser.Parse(fold(tree, leaf, spell), hashes) for tree in trees]
    rows, out = pyoperon.Range(0, len(table)), np.empty(len(trees) * len(table), "f4")

    # The data set is a view, so the array must outlive it.
    def run(_=singles):
        pyoperon.EvaluateTrees(parsed, data, rows, out, 1)
        return out.reshape(len(trees), -1)

    return run


def evaluator(_):
    """Node-rows per second on one core, on the same 200 trees. pyoperon works in float32."""
    header("Operators", "Rows", "symbed, billions", "Against gplearn", "Against pyoperon")
    shared = ("add", "sub", "mul", "quotient", "abs")
    for title, operators, runners in (
        ("The thesis's", FUNCTIONS, [gplearn_runner]),
        ("+ - * / abs", shared, [gplearn_runner, operon_runner]),
    ):
        genome = Genome(operators, thesis_genome(13, 1).leaf, (2, 8), lambda _: True)
        trees = [genome.genes(genome.create(Random(slot), slot)) for slot in range(200)]
        genes = np.concatenate(trees)
        for n_rows in (200, 2000):
            table = np.random.default_rng(0).random((n_rows, 13))
            inputs = Inputs(table.T)
            ours, ratios = fastest(lambda: inputs.evaluate(genes), 20), []  # noqa: B023
            for runner in runners:
                with np.errstate(all="ignore"):
                    peer = runner(trees, table)
                    assert (
                        np.isclose(peer(), inputs.evaluate(genes), 1e-3, 1e-5, True).mean() > 0.95
                    )
                    ratios.append(fastest(peer, 20) / ours)
            row(title, n_rows, len(genes) * n_rows / ours / 1e9, *[*ratios, ""][:2])


FULL_RUN = """
import sys, time, pandas, symbed
from common import peak_megabytes
from symbed.runtime.run import Run
peaks = []
Run.show = lambda _, done, *__: done == 100 and peaks.append(peak_megabytes())
start = time.perf_counter()
symbed.GPEAE(random_state=0).fit(pandas.read_csv(sys.argv[1]))
print([time.perf_counter() - start, *peaks])
"""


def full_run(load):
    """The thesis's 1000 generations on wine, on two cores, in a process of its own."""
    with tempfile.NamedTemporaryFile(suffix=".csv") as file:
        load("wine")[0].to_csv(file.name, index=False)
        printed, peak = in_fresh_process(FULL_RUN, file.name)
    header("Seconds", "Peak MB at generation 100", "Peak MB at the end")
    row(*json.loads(printed), peak)


def accuracy(load):
    """Ten-fold random-forest accuracy in two dimensions on wine, after 100 generations."""
    table, labels = load("wine")
    scores = []
    for seed in range(5):
        embedding = GPEAE(n_generations=100, random_state=seed).fit_transform(table)
        scores.append(thesis.accuracy(embedding, labels, seed=0))
    header("Mean of five seeds", "Lowest", "Published, after 1000")
    row(np.mean(scores), min(scores), 0.938)


def _solved_run(X, y, seed, prior_weight=0):
    model = GPEAE(decoder="solved", prior_weight=prior_weight, random_state=seed, n_jobs=1).fit(X)
    small, points = model.choose(total_nodes=100), model.transform(X)
    return (
        thesis.accuracy(points, y, seed),
        thesis.accuracy(small.transform(X), y, seed),
        sum(formula.n_nodes for formula in model.formulas_),
        np.abs(skew(points)).mean(),
        abs(np.corrcoef(points.T)[0, 1]),
        thesis.accuracy(PCA(2, svd_solver="full").fit_transform(scale(X)), y, seed),
    )


def _solved_table(tables, prior_weight=0):
    header("Table", "Accuracy", "Within 100 nodes", "Nodes", "Skewness", "Correlation", "PCA")
    means = []
    for name, (X, y) in tables.items():
        runs = on_all_cores(_solved_run, [(X, y, seed, prior_weight) for seed in range(4)])
        means.append(np.mean(runs, axis=0).tolist())
        row(name, *means[-1])
    row("Mean", *np.mean(means, axis=0).tolist())


def solved(load):
    """The solved decoder at two dimensions, on the thesis's tables: means of four seeds."""
    _solved_table({name: load(name) for name in OPENML_NAMES})


def prior(load):
    """The same with prior_weight=0.5."""
    _solved_table({name: load(name) for name in OPENML_NAMES}, prior_weight=0.5)


def solved_elsewhere(load):
    """The same on tables that played no part in tuning."""
    digits = load_digits(return_X_y=True)
    _solved_table({"digits": digits, "coil20": load("coil20"), "pbmc": load("pbmc")})


def solved_speed(load):
    """A whole solved fit on all cores, against 1000 generations at the trained decoder's pace."""
    header("Table", "Solved, seconds", "Trained, seconds", "Ratio")
    for name in ("wine", "dermatology", "clean1"):
        X = load(name)[0]
        ours = fastest(lambda: GPEAE(decoder="solved", random_state=0).fit(X), 3)  # noqa: B023
        theirs = 1000 * generations(minmax_scale(X), cpu_count(), 20)[0]
        row(name, ours, round(theirs), round(theirs / ours))


if __name__ == "__main__":
    main(
        *(decoder, generation, evaluator, full_run, accuracy),
        *(solved, prior, solved_elsewhere, solved_speed),
    )
