"""The shape of a plan file. Edges are numbered in the order of the environment's transitions."""

from typing import Annotated, Any, Literal

from pydantic import BaseModel, ConfigDict, Field

FORMAT = "poisonplan-plan"
VERSION = 2
READABLE = (1, 2)
"""Version 2 only adds rules and scenario options, so version 1 reads as it is."""

_Index = Annotated[int, Field(ge=0, lt=2**31)]
_Count = Annotated[int, Field(gt=0, lt=2**31)]
_Amount = Annotated[float, Field(gt=-1e100, lt=1e100)]
_Size = Annotated[float, Field(ge=0, lt=1e100)]
_Token = Annotated[str, Field(pattern=r"^([s|*]|-?[0-9]+(\.[0-9]+)?(e[-+][0-9]+)?)$")]


class _Part(BaseModel):
    model_config = ConfigDict(extra="forbid", strict=True, allow_inf_nan=False)


class Header(BaseModel):
    """The part that every version shares."""

    format: Literal["poisonplan-plan"]
    version: int


class LayoutPart(_Part):
    grid: list[list[_Token]] = Field(min_length=1)
    corridors: list[tuple[str, str, Annotated[list[tuple[_Index, _Index]], Field(min_length=2)]]]


class EnvironmentPart(_Part):
    start: dict[str, float]
    discount: float = Field(gt=0, le=1)
    step_limit: Annotated[int, Field(gt=0, le=1_000_000)] | None
    transitions: list[tuple[str, str, str, float, float, bool]]
    layout: LayoutPart | None = None


class IdlePart(_Part):
    kind: Literal["idle"] = "idle"


class TablePart(_Part):
    kind: Literal["table"] = "table"
    paths: list[tuple[list[_Index], list[_Amount]]]


class ListsPart(_Part):
    kind: Literal["lists"] = "lists"
    weights: list[_Amount]
    lists: list[list[Annotated[int, Field(gt=-(2**31), lt=2**31)]]]


class SharesPart(_Part):
    kind: Literal["shares"] = "shares"
    off_route: list[tuple[_Index, _Amount]]
    on_route: list[tuple[_Index, _Amount]]


class NoisePart(_Part):
    kind: Literal["noise"] = "noise"
    deviation: _Amount


class StepNoisePart(_Part):
    kind: Literal["step-noise"] = "step-noise"
    deviation: _Amount
    limit: _Amount


class FixedPart(_Part):
    kind: Literal["fixed"] = "fixed"
    shifts: list[_Amount]


class SpreadPart(_Part):
    kind: Literal["spread"] = "spread"
    lowered: list[_Index]


RulePart = (
    IdlePart
    | TablePart
    | ListsPart
    | SharesPart
    | NoisePart
    | StepNoisePart
    | FixedPart
    | SpreadPart
)


class PhasePart(_Part):
    route: list[_Index]
    episodes: _Index


class BlockPart(_Part):
    episodes: _Count
    exploit: _Index
    explore: _Index
    route: list[_Index]


class FeedbackPart(_Part):
    visits: list[list[_Size]]
    shifts: list[list[_Amount]]
    leads: list[tuple[_Index, _Index, _Index, _Size]]
    sharpness: Annotated[float, Field(gt=1e-9, lt=1e100)]
    caution: _Size
    on_route: bool


class FencePart(_Part):
    block: _Index
    lever: _Index
    edges: tuple[_Index, ...]
    weights: tuple[_Amount, ...]
    low: tuple[_Amount, _Amount]
    high: tuple[_Amount, _Amount]


class PlanFile(_Part):
    format: Literal["poisonplan-plan"] = FORMAT
    version: int = VERSION
    scenario: dict[str, Any]
    own_learner: bool = False
    environment: EnvironmentPart
    target: list[_Index]
    phases: list[PhasePart]
    blocks: list[BlockPart] = Field(min_length=1)
    rules: list[Annotated[RulePart, Field(discriminator="kind")]]
    feedback: FeedbackPart | None = None
    fences: list[FencePart] = []
