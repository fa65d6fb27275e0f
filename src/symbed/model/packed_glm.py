"""A GLM in the model file. The steps hold its formulas, and a `PackedGLM` its family and link."""

from dataclasses import fields, replace
from itertools import pairwise

import msgspec

from symbed.formula.tree import Variable
from symbed.model.glm import (
    GLM,
    Baseline,
    Family,
    Link,
    MultiTarget,
    ProportionalHazards,
    ProportionalOdds,
)
from symbed.model.outputs import Choice, Output
from symbed.model.schema import PackedGLM

_KINDS: dict[tuple[Family, Link], type[GLM]] = {
    ("gaussian", "identity"): GLM,
    ("gaussian", "log"): GLM,
    ("poisson", "log"): GLM,
    ("tweedie", "log"): GLM,
    ("proportion", "logit"): GLM,
    ("binomial", "logit"): GLM,
    ("multinomial", "softmax"): GLM,
    ("ordinal", "cumulative"): ProportionalOdds,
    ("cox", "hazard"): ProportionalHazards,
    ("several", "each"): MultiTarget,
}
# It stands in for a linear predictor, to show where one lies inside its clip and inverse link.
_PLACEHOLDER = Variable("")


def pack_glm(glm: GLM) -> PackedGLM:
    names = (name for name in PackedGLM.__struct_fields__ if hasattr(glm, name))
    return PackedGLM(**{name: getattr(glm, name) for name in names})


def unpack_glm(packed: PackedGLM, results: tuple[Output, ...], n_features: int) -> GLM:
    """Cut the linear predictors out of the steps, and check that they give those steps back."""
    mismatch = ValueError("the prediction does not match its link")
    kind = _KINDS.get((packed.family, packed.link))
    classes = next((step.labels for step in results if isinstance(step, Choice)), ())
    n_predictors = len(packed.targets) or (1 if packed.cuts else len(classes) or 1)
    if not (kind and _is_consistent(packed, len(classes), n_predictors, n_features)):
        raise mismatch
    stored = msgspec.structs.asdict(packed)
    arguments = {field.name: stored[field.name] for field in fields(kind) if field.name in stored}
    template = kind(((_PLACEHOLDER,),) * n_predictors, classes=classes, **arguments)
    trees = [tree for result in results for tree in result.trees]
    predictors = []
    for frame, tree in zip(template.trees, trees, strict=False):
        n_before = frame.index(_PLACEHOLDER)
        n_after = len(frame) - n_before - 1
        predictors.append(tree[n_before : len(tree) - n_after])
    if len(predictors) < n_predictors or not all(predictors):
        raise mismatch
    glm = replace(template, linear_predictors=tuple(predictors))
    if glm.outputs != results[: len(glm.outputs)] or pack_glm(glm) != packed:
        raise mismatch
    return glm


def _is_consistent(packed: PackedGLM, n_classes: int, n_predictors: int, n_features: int) -> bool:
    """Whether it has just the classes, limits, cuts and so on that its family can have."""
    baseline = packed.baseline or Baseline()
    has_baseline = packed.baseline is not None and len(baseline.hazards) == len(baseline.times)
    suits_family = {
        "binomial": n_classes == 2,
        "multinomial": n_classes not in (0, 2),
        "ordinal": n_classes == len(packed.cuts) + 1 > 1,
        "cox": not n_classes and has_baseline,
        "several": not n_classes and len(set(packed.targets)) == len(packed.targets) > 1,
    }.get(packed.family, not n_classes)
    n_limits = 0 if n_classes else 2 * n_predictors
    exposure = n_features if packed.family in ("poisson", "tweedie") else 0
    return (
        suits_family
        and len(packed.limits) in (0, n_limits)
        and packed.exposure in (0, exposure)
        and all(a < b for steps in (packed.cuts, baseline.times) for a, b in pairwise(steps))
        and all(1 <= number <= n_features for number in baseline.unsteady)
    )
