"""What a model file holds.

A change to it needs a new `VERSION`, a migration from the old one, and a saved file of each in
`tests/saved_models`.
"""

from typing import Annotated, Any, Generic, Literal, TypeVar

import msgspec

from symbed.model.clusters import Faithfulness, Profile
from symbed.model.columns import EventCoding, TrainingColumn
from symbed.model.curve import Curve
from symbed.model.glm import Baseline, Family, Link
from symbed.model.model import History, Kind, Points, Scale, Scatter
from symbed.model.outputs import Label
from symbed.model.reading import Reading
from symbed.model.trust import Coefficient, ErrorDistribution, RecordedScore, TrainingSummary

VERSION = 4
Matrix = list[list[float]]
M = TypeVar("M")
_NOT_EMPTY = msgspec.Meta(min_length=1)


class _Strict(msgspec.Struct, forbid_unknown_fields=True, omit_defaults=True):
    pass


class Step(_Strict):
    """A name and its formula; or names and the `softmax`; or a name and the labels' `argmax`."""

    names: Annotated[list[str], _NOT_EMPTY]
    formulas: Annotated[list[str], _NOT_EMPTY]
    softmax: bool = False
    argmax: list[Label] = []


class PackedGLM(_Strict):
    family: Family
    link: Link
    limits: tuple[float, ...] = ()
    exposure: int = 0
    cuts: tuple[float, ...] = ()
    baseline: Baseline | None = None
    targets: tuple[str, ...] = ()


class CommonFields(_Strict, kw_only=True):
    """What every format has stored beside the formulas."""

    n_connections: int
    score: float | None = None
    floors: dict[str, float] = {}
    moments: list[tuple[float, float]] = []
    scatter: Scatter | None = None
    scales: list[Scale] = []
    decoder: list[Matrix] = []


class DecoderOutputs(_Strict):
    """The last step of a decoder."""

    offset: list[float]
    scale: list[float]
    basis: Matrix | None = None


class PackedModel(CommonFields):
    kind: Kind
    steps: list[Step]
    glm: PackedGLM | None = msgspec.field(default=None, name="head")
    points: Points | None = None
    profiles: list[Profile] = []
    faithfulness: Faithfulness | None = None
    curve: Curve | None = None
    spreads: list[ErrorDistribution] = []
    coefficients: list[Coefficient] = []
    promises: list[RecordedScore] = []
    variance_shares: list[float] = []
    skipping: list[str] = []
    # The last step of its decoder, where that is not the one in `File.outputs`.
    outputs: DecoderOutputs | None = None


class Header(msgspec.Struct):
    """What is read first, so that a newer file gets its own message."""

    format: Literal["symbed model"]
    version: Annotated[int, msgspec.Meta(ge=1)]


class File(Header, Generic[M], forbid_unknown_fields=True):
    estimator: str
    parameters: dict[str, Any]
    model: M
    columns: Annotated[list[TrainingColumn], _NOT_EMPTY]
    named: bool
    history: History
    # None stands for `model`.
    front: list[M | None]
    outputs: DecoderOutputs | None
    targets: list[str] = []
    is_weighted: bool = False
    usual: TrainingSummary | None = None
    event_coding: EventCoding | None = None
    reading: Reading = Reading()
