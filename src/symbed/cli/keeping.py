"""Saves a finished model before anything else can go wrong, and says what a failure left."""

import shutil
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from symbed.errors import notes
from symbed.model import file
from symbed.model.atomic import atomic_write
from symbed.model.model import Fitted

_NAMES = ("model.json", "features.csv", "constants.csv", "report.html")


def outputs_in(out: Path) -> list[Path]:
    """Every file that a fit may replace."""
    return [path for name in _NAMES for path in (out / name, _earlier(out / name))]


def files_in(out: Path) -> str:
    """The names of the fit's files that exist, for a message."""
    return _in_words([name for name in _NAMES if (out / name).is_file()])


def _earlier(path: Path) -> Path:
    return path.with_stem(f"{path.stem}-earlier")


@contextmanager
def saving_first(fitted: Fitted, out: Path) -> Iterator[None]:
    """Save the model, and let the block write the other files.

    An earlier fit's files are moved aside, and deleted only if the block succeeds.
    """
    content, paths = file.encode(fitted), [(out / name).resolve() for name in _NAMES]
    moved: list[Path] = []
    try:
        out.mkdir(parents=True, exist_ok=True)
        with atomic_write(paths[0]) as draft:
            draft.write_bytes(content)
            for path in filter(Path.is_file, paths):
                path.replace(_earlier(path))
                moved.append(path)
    except OSError:
        for path in moved:
            _earlier(path).replace(path)
        _rescue(content, out)
        raise
    earlier = list(map(_earlier, moved))
    try:
        yield
    except BaseException:
        names = _in_words([path.name for path in earlier])
        before = f" The fit before it is in {names}." if earlier else ""
        notes.warning("Kept this fit's %s in %s.%s", files_in(out), out, before)
        raise
    finally:
        for path in filter(Path.is_file, moved):
            shutil.copymode(_earlier(path), path)
    for path in earlier:
        path.unlink()


def _rescue(content: bytes, out: Path) -> None:
    """Save the model among the temporary files, which are often on another disk."""
    where = "only on the screen"
    with suppress(OSError), atomic_write(Path(tempfile.mkdtemp(), "model.json")) as draft:
        draft.write_bytes(content)
        where = f"in {draft.with_name('model.json')}"
    notes.warning("Nothing in %s was changed. This fit's model is %s.", out, where)


def _in_words(names: list[str]) -> str:
    return " and ".join(filter(None, [", ".join(names[:-1]), *names[-1:]]))
