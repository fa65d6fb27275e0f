"""A head in the model file. The steps hold its sums, and this says what stands around them."""

from dataclasses import fields, replace
from itertools import pairwise

import msgspec

from symbed.formula.tree import Variable
from symbed.model.head import Family, Head, Link
from symbed.model.heads import Hazards, Ordered, Several
from symbed.model.outputs import Choice, Output
from symbed.model.schema import PackedHead

_KINDS: dict[tuple[Family, Link], type[Head]] = {
    ("gaussian", "identity"): Head,
    ("gaussian", "log"): Head,
    ("poisson", "log"): Head,
    ("tweedie", "log"): Head,
    ("proportion", "logit"): Head,
    ("binomial", "logit"): Head,
    ("multinomial", "softmax"): Head,
    ("ordinal", "cumulative"): Ordered,
    ("cox", "hazard"): Hazards,
    ("several", "each"): Several,
}
_GAP = Variable("")


def packed_head(head: Head) -> PackedHead:
    names = (name for name in PackedHead.__struct_fields__ if hasattr(head, name))
    return PackedHead(**{name: getattr(head, name) for name in names})


def unpacked_head(packed: PackedHead, results: tuple[Output, ...], n_features: int) -> Head:
    kind = _KINDS.get((packed.family, packed.link))
    classes = next((step.labels for step in results if isinstance(step, Choice)), ())
    count = len(packed.targets) or (1 if packed.cuts else len(classes) or 1)
    if kind and _is_whole(packed, len(classes), count, n_features):
        parts = msgspec.structs.asdict(packed)
        known = {field.name: parts[field.name] for field in fields(kind) if field.name in parts}
        head = kind(((_GAP,),) * count, classes=classes, **known)
        sums = []
        for frame, tree in zip(head.trees, (t for r in results for t in r.trees), strict=False):
            start = frame.index(_GAP)
            sums.append(tree[start : len(tree) - len(frame) + start + 1])
        if len(sums) == count and all(sums):
            head = replace(head, sums=tuple(sums))
            if head.outputs == results[: len(head.outputs)] and packed_head(head) == packed:
                return head
    raise ValueError("the prediction does not match its link")


def _is_whole(packed: PackedHead, n_classes: int, n_sums: int, n_features: int) -> bool:
    family, baseline = packed.family, packed.baseline
    steps = () if baseline is None else baseline.times
    suits = {
        "binomial": n_classes == 2,
        "multinomial": n_classes not in (0, 2),
        "ordinal": n_classes == len(packed.cuts) + 1 > 1,
        "cox": not n_classes and baseline is not None and len(baseline.hazards) == len(steps),
        "several": not n_classes and len(set(packed.targets)) == len(packed.targets) > 1,
    }
    unsteady = () if baseline is None else baseline.unsteady
    return (
        suits.get(family, not n_classes)
        and len(packed.limits) in (0, 2 * n_sums * (not n_classes))
        and packed.exposure in (0, n_features * (family in ("poisson", "tweedie")))
        and all(a < b for rising in (packed.cuts, steps) for a, b in pairwise(rising))
        and all(1 <= number <= n_features for number in unsteady)
    )
