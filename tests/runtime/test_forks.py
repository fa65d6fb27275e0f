import os
import signal
import sys
from functools import partial

import pytest

from symbed import SymbedError
from symbed.runtime import forks

pytestmark = [
    pytest.mark.skipif(sys.platform != "linux", reason="Only Linux forks."),
    pytest.mark.filterwarnings("ignore:.*fork:DeprecationWarning"),
]


def square_or_die(lives, item):
    if item == 3 and (life := next(lives.iterdir(), None)):
        life.unlink()
        os.kill(os.getpid(), signal.SIGKILL)
    return item**2


def squares(folder, n_deaths):
    for number in range(n_deaths):
        (folder / str(number)).touch()
    return sorted(forks.as_completed(partial(square_or_die, folder), range(6), 2, lambda: False))


def test_a_killed_workers_items_are_done_again(tmp_path, caplog):
    assert squares(tmp_path, 1) == [(item, item**2) for item in range(6)]
    assert "was killed" in caplog.text


def test_a_second_kill_gives_a_short_message(tmp_path):
    with pytest.raises(SymbedError, match="killed again"):
        squares(tmp_path, 2)
