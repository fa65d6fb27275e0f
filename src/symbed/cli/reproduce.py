"""`symbed reproduce`: run a paper's experiments, and show ours beside its figures."""

from collections.abc import Collection, Iterable, Mapping
from pathlib import Path
from typing import Annotated, Any

import typer

from symbed.cli import options as o
from symbed.cli.options import Text
from symbed.cli.paths import check_writable
from symbed.errors import SymbedError, notes

reproduce = typer.Typer(
    no_args_is_help=True, help="Run a paper's experiments. A study goes on from where it stopped."
)
_NARROWING = "Narrowing the study"
# Far more than either paper made, so this only catches a slip.
_MOST_RUNS = 1000


def _list_option(text: str, default: str = "all") -> Any:
    return o.option("LIST", text, default, panel=_NARROWING)


_Runs = Annotated[int | None, o.option("N", "Of each method.", "the paper's", panel=_NARROWING)]


@reproduce.command()
def gpeae(
    data: Annotated[
        Path | None, o.option("DIR", "A folder with wine.csv and the others.", default="OpenML")
    ] = None,
    out: o.Out = Path("symbed-gpeae"),
    tables: Annotated[
        Text, _list_option("clean1, dermatology, ionosphere, segmentation, wine.")
    ] = None,
    dims: Annotated[Text, _list_option("How many dimensions.", "1,2,3,5,10")] = None,
    methods: Annotated[
        Text, _list_option("gpeae, gpeae-solved, gpmal, cae, cae-standardised, pca, formulas.")
    ] = None,
    depths: Annotated[Text, _list_option("How many hidden layers: 1, 2, 3.")] = None,
    runs: _Runs = None,
    generations: o.Generations = None,
    seed: o.Seed = 0,
    jobs: o.Jobs = -1,
    scheduler: o.Scheduler = None,
    device: o.Device = None,
) -> None:
    """The thesis: GPE-AE beside GP-MaL, an autoencoder, PCA and symbed's own formulas."""
    _check(out, runs, generations=generations, seed=seed, jobs=jobs, device=device)
    from symbed.methods.gpeae.gpu import require_cuda
    from symbed.studies import thesis, thesis_results, thesis_tables
    from symbed.studies.records import carry_out

    if device not in (None, "cpu") and not scheduler:
        require_cuda(str(device))
        jobs = 1
    settings: dict[str, Any] = {
        "dims": _parse_counts("--dims", dims, thesis.DIMS, 1, 100),
        "methods": _parse_names("--methods", methods, thesis.METHODS),
        "layers": _parse_counts("--depths", depths, thesis.HIDDEN, 1, 3),
        "runs": runs or thesis.RUNS,
        "generations": thesis.GENERATIONS if generations is None else generations,
    }
    names = _parse_names("--tables", tables, thesis_tables.OPENML_NAMES)
    loaded = {name: thesis_tables.load(name, data) for name in names}
    work = thesis.jobs_for(loaded, device=device or "cpu", seed=seed, **settings)
    records = carry_out(work, loaded, out / "runs", jobs, scheduler)
    tidy = records.drop(columns=["embedding", "formulas"])
    _write(out, tidy, thesis_results.tables_of(records), thesis_results.figures_of(records, loaded))


@reproduce.command()
def zset(
    out: o.Out = Path("symbed-zset"),
    functions: Annotated[Text, _list_option("F1, F2, F3, F4, F5.")] = None,
    columns: Annotated[Text, _list_option("How many columns.", "100,500,700,1000")] = None,
    methods: Annotated[Text, _list_option("raw, pca, zset, formulas, pls, mean.")] = None,
    runs: _Runs = None,
    generations: o.Generations = None,
    seed: o.Seed = 0,
    jobs: o.Jobs = -1,
    scheduler: o.Scheduler = None,
    data: Annotated[Path | None, typer.Option(hidden=True)] = None,
) -> None:
    """The Z-set paper: four learners on raw columns, PCA and the Z set. It makes its own tables."""
    _check(out, runs, generations=generations, seed=seed, jobs=jobs)
    from symbed.studies import zset, zset_results
    from symbed.studies.functions import FUNCTIONS
    from symbed.studies.records import carry_out

    work = zset.jobs_for(
        functions=_parse_names("--functions", functions, FUNCTIONS),
        columns=_parse_counts("--columns", columns, zset.COLUMNS, 2, 10_000),
        methods=_parse_names("--methods", methods, zset.METHODS),
        runs=runs or zset.RUNS,
        generations=zset.GENERATIONS if generations is None else generations,
        seed=seed,
    )
    records, figures = carry_out(work, None, out / "runs", jobs, scheduler), []
    if "surface" in records:
        figures = [("sphere.png", zset_results.surfaces_of(records.dropna(subset="surface")))]
        records = records[records.pop("surface").isna()]
    _write(out, records, zset_results.tables_of(records), figures)


def _check(out: Path, runs: int | None, **options: Any) -> None:
    from symbed.cli.choosing import check_flag

    check_writable(out)
    if runs is not None and not 1 <= runs <= _MOST_RUNS:
        raise SymbedError(f"--runs must be from 1 to {_MOST_RUNS:,}, not {runs}.")
    for name, value in options.items():
        if value is not None:
            check_flag(f"--{name}", value, value)


def _parse_names(flag: str, text: Text, known: Collection[str]) -> list[str]:
    """The `known` names that the comma-separated `text` asks for, or all."""
    asked = {name.strip().casefold() for name in (known if text is None else text.split(","))}
    if unknown := asked - {name.casefold() for name in known}:
        raise SymbedError(f"{flag} takes {', '.join(known)}, not {min(unknown)!r}.")
    return [name for name in known if name.casefold() in asked]


def _parse_counts(flag: str, text: Text, default: Iterable[int], low: int, high: int) -> list[int]:
    parts = list(map(str, default)) if text is None else text.split(",")
    if not all(part.strip().isdecimal() and low <= int(part) <= high for part in parts):
        raise SymbedError(f"{flag} takes whole numbers from {low} to {high:,}, not {text!r}.")
    return sorted(set(map(int, parts)))


def _write(
    out: Path, tidy: Any, tables: Mapping[str, Any], figures: Iterable[tuple[str, Any]]
) -> None:
    # What a study with other settings left would pass for this one's.
    for pattern in ("encoder-*.svg", "embeddings.png", "sphere.png"):
        for path in out.glob(pattern):
            path.unlink()
    tidy.to_csv(out / "results.csv", index=False)
    for name, table in tables.items():
        if table.empty:
            (out / f"{name}.csv").unlink(missing_ok=True)
            continue
        table.to_csv(out / f"{name}.csv", index=False)
        text = table.to_string(index=False, na_rep="", float_format=_number_text)
        print(f"{name.capitalize()}\n{text}\n", flush=True)
    for name, figure in figures:
        figure.savefig(out / name, dpi=110)
    notes.info("Wrote results.csv, the tables and the figures in %s", out)


def _number_text(value: float) -> str:
    return f"{value:.0f}" if 1000 < value < 1e6 else f"{value:.4g}"
