"""Files that appear whole or not at all."""

import errno
import os
import secrets
import shutil
import stat
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

# The errors of a full disk, which do not say which file was being written.
NO_ROOM = (errno.ENOSPC, errno.EDQUOT, errno.EFBIG)


@contextmanager
def atomic_write(path: str | os.PathLike[str]) -> Iterator[Path]:
    """Give a draft to write to, which is renamed to `path` only if the block succeeds."""
    if Path(path).exists() and not Path(path).is_file():
        # A device or a pipe must be written to, not replaced.
        yield Path(path)
        return
    target = Path(path).resolve()
    draft = target.with_name(f".{secrets.token_hex(4)}.{target.name}")
    try:
        try:
            draft.touch()
        except OSError as error:
            raise OSError(error.errno, error.strerror, os.fspath(path)) from None
        if target.exists():
            # The earlier file may be private, so the draft gets its mode while still empty.
            shutil.copymode(target, draft)
            draft.chmod(draft.stat().st_mode | stat.S_IWUSR)
        yield draft
        if target.exists():
            shutil.copymode(target, draft)
        draft.replace(target)
    except OSError as error:
        if error.errno not in NO_ROOM or error.filename not in (None, os.fspath(draft)):
            raise
        raise OSError(error.errno, os.strerror(error.errno), os.fspath(path)) from None
    finally:
        draft.unlink(missing_ok=True)
