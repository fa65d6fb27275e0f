"""How the baselines are run. Those of each kind of target are in `symbed.outcomes.baselines`."""

from functools import cache
from typing import Any

from threadpoolctl import ThreadpoolController

from symbed.outcomes.baselines import BOOSTING, TunedPLS

__all__ = ["BOOSTING", "TunedPLS", "one_thread"]
# Finding the loaded libraries is slow, so it is done once.
_controller = cache(ThreadpoolController)


def one_thread() -> Any:
    """The trials have a thread each already. OpenMP's limit holds for the calling thread only."""
    return _controller().limit(limits=1, user_api="openmp")
