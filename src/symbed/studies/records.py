"""Carries out a study's jobs. Each result is a file of its own, so a killed study loses little."""

import hashlib
import json
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any, Protocol

import joblib
import pandas as pd

from symbed.errors import count_text, in_rough_time, mute_notes, notes
from symbed.model.atomic import atomic_write
from symbed.runtime.blas import one_blas_thread
from symbed.runtime.run import Run
from symbed.version import __version__

Record = dict[str, Any]


class Job(Protocol):
    """Its `repr` holds everything that decides its result."""

    def seconds(self) -> float:
        """A rough estimate of its time on one core."""

    def compile(self) -> None:
        """Import what it needs, so that the workers find those kernels in the cache."""

    def run(self, shared: Any) -> list[Record]: ...


def _digest(*parts: object) -> str:
    return hashlib.sha256(repr(parts).encode()).hexdigest()[:20]


def seed_from(*parts: object) -> int:
    return int(_digest(*parts), 16) % 2**31


def published(name: str) -> pd.DataFrame:
    return pd.read_csv(Path(__file__).parent / "published" / f"{name}.csv", comment="#")


def carry_out(
    jobs: Sequence[Job], shared: Any, folder: Path, n_jobs: int, scheduler: str | None
) -> pd.DataFrame:
    """The records of all `jobs`, in their order. Those already in `folder` are not run again."""
    paths = {job: folder / f"{_digest(__version__, job)}.json" for job in jobs}
    done = {job: records for job in jobs if (records := _read(paths[job]))}
    # The longest go first, so that all cores finish together.
    waiting = sorted((job for job in jobs if job not in done), key=lambda job: -job.seconds())
    with Run(verbose=True, scheduler=scheduler) as run:
        cores = run.cluster_threads or joblib.effective_n_jobs(n_jobs)
        _announce(waiting, len(done), cores)
        folder.mkdir(parents=True, exist_ok=True)
        if scheduler:
            results = run.as_completed(_run_job, shared, waiting)
        else:
            for job in waiting:
                job.compile()
            results = _in_processes(shared, waiting, cores, run)
        run.show(len(done), len(jobs), "Runs")
        for index, records in results:
            with atomic_write(paths[waiting[index]]) as draft:
                draft.write_text(json.dumps(records))
            done[waiting[index]] = records
            run.show(len(done), len(jobs), "Runs")
    if run.interrupted:
        notes.info("Interrupted. Repeat the command to go on from here.")
        raise KeyboardInterrupt
    return pd.DataFrame([record for job in jobs for record in done[job]])


def _read(path: Path) -> list[Record] | None:
    try:
        return json.loads(path.read_bytes())
    except (FileNotFoundError, ValueError):
        return None


def _announce(waiting: Sequence[Job], n_done: int, cores: int) -> None:
    costs = [job.seconds() for job in waiting]
    seconds = max(sum(costs) / cores, *costs, 1) if costs else 0
    notes.info(
        "%s to do, and %s done before. This will take roughly %s on %s.",
        count_text(len(waiting), "run"),
        f"{n_done:,}",
        in_rough_time(seconds),
        count_text(cores, "core"),
    )


def _run_job(shared: Any, job: Job) -> list[Record]:
    with mute_notes(), one_blas_thread():
        return job.run(shared)


def _run_with_index(index: int, shared: Any, job: Job) -> tuple[int, list[Record]]:
    return index, _run_job(shared, job)


def _in_processes(
    shared: Any, jobs: Sequence[Job], cores: int, run: Run
) -> Iterator[tuple[int, list[Record]]]:
    """Threads would not help, as random forests and the breeding of trees hold the GIL."""
    with run.interruptible():
        parallel = joblib.Parallel(cores, return_as="generator_unordered", batch_size=1)
        yield from parallel(
            joblib.delayed(_run_with_index)(n, shared, job) for n, job in enumerate(jobs)
        )
