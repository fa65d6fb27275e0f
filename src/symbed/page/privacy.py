"""Which columns' cells a page may hold, so that it can be shared."""

from collections.abc import Collection, Iterable

from symbed.errors import SymbedError, suggestion
from symbed.model.model import Fitted


def shown_columns(fitted: Fitted, keep: Iterable[object] = ()) -> list[str]:
    """A predictor's columns or a map's inputs, and those that the user asks to `keep`."""
    names = [column.name for column in fitted.columns]
    kept = list(map(str, [keep] if isinstance(keep, str) else keep))
    check_kept(kept, names)
    is_map = not fitted.model.glm and fitted.estimator != "ZSet"
    inputs = [column.name for column in fitted.columns if column.is_usable] if is_map else []
    return list(dict.fromkeys([*fitted.model.columns, *inputs, *kept]))


def check_kept(keep: Iterable[str], names: Collection[str]) -> None:
    for name in keep:
        if name not in names:
            raise SymbedError(
                f"The page can keep only input columns, and {name!r} is none."
                + suggestion(name, names)
            )
