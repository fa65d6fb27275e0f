"""Saves a finished model before anything else can go wrong, and says what a failure left."""

import shutil
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from symbed.errors import notes
from symbed.model import file
from symbed.model.atomic import replacing
from symbed.model.model import Fitted

_NAMES = ("model.json", "features.csv", "constants.csv", "report.html")


def outputs_in(out: Path) -> list[Path]:
    """Every file that a fit may replace."""
    return [own for name in _NAMES for own in (out / name, _earlier(out / name))]


def files_in(out: Path) -> str:
    """Those of a fit that are there, in words."""
    return _joined([name for name in _NAMES if (out / name).is_file()])


def _earlier(path: Path) -> Path:
    return path.with_stem(f"{path.stem}-earlier")


@contextmanager
def keeping(fitted: Fitted, out: Path) -> Iterator[None]:
    """The block writes the other files. An earlier fit's are deleted only if it succeeds."""
    content, paths = file.encode(fitted), [(out / name).resolve() for name in _NAMES]
    moved: list[Path] = []
    try:
        out.mkdir(parents=True, exist_ok=True)
        with replacing(paths[0]) as draft:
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
        before = f" The fit before it is in {_joined([p.name for p in earlier])}." * bool(earlier)
        notes.warning("Kept this fit's %s in %s.%s", files_in(out), out, before)
        raise
    finally:
        for path in filter(Path.is_file, moved):
            shutil.copymode(_earlier(path), path)
    for path in earlier:
        path.unlink()


def _rescue(content: bytes, out: Path) -> None:
    """The folder for temporary files is often on another disk."""
    where = "only on the screen"
    with suppress(OSError), replacing(Path(tempfile.mkdtemp(), "model.json")) as draft:
        draft.write_bytes(content)
        where = f"in {draft.with_name('model.json')}"
    notes.warning("Nothing in %s was changed. This fit's model is %s.", out, where)


def _joined(names: list[str]) -> str:
    return " and ".join(filter(None, [", ".join(names[:-1]), *names[-1:]]))
