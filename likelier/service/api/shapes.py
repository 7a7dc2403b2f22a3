"""The JSON of requests and answers, from which /openapi.json is made.

A field marked `Checked` is only described here. The library checks it, so that its error reads as it does in Python.
"""

from datetime import datetime
from typing import Annotated, Any, Literal

from fastapi import Query
from pydantic import BaseModel, ConfigDict, Field
from pydantic import SkipValidation as Checked

from likelier.bo.record import State
from likelier.service import limits

type Scalar = str | float | bool | None
type Direction = Literal["minimize", "maximize"]
type Number = float | Literal["NaN", "Infinity", "-Infinity"]
type Sampler = Literal["gp", "tpe", "random"]

Offset = Annotated[int, Query(ge=0, description="How many to skip.")]
Limit = Annotated[int, Query(ge=1, le=limits.MAX_PAGE, description="The most to return.")]


class Body(BaseModel):
    model_config = ConfigDict(extra="forbid", strict=True, use_attribute_docstrings=True)


class Answer(BaseModel):
    model_config = ConfigDict(use_attribute_docstrings=True)


class Error(Answer):
    error: str
    """The kind: InputError, NotFoundError, ConflictError, SpaceExhausted, QueueFull, AccessError or StoreError."""
    detail: str
    """What is at fault, and what to do."""


ERRORS: dict[int | str, dict[str, Any]] = {
    status: {"model": Error, "description": description}
    for status, description in {
        400: "The body is not JSON, or the Host is not one of this server's.",
        401: "The token is missing or wrong.",
        403: "The request comes from another site's page.",
        404: "Nothing has this name or number.",
        409: "The request contradicts what is on record, or there is nothing left to ask.",
        413: "The body is past the limit of size.",
        422: "A field is at fault.",
        503: "The database is away. Send the same request again.",
    }.items()
}


# Studies


class Range(Body):
    type: Literal["float", "int"]
    low: float
    high: float
    log: bool = False
    step: float | None = None
    when: dict[str, Scalar | list[Scalar]] | None = None
    """The parameter applies only when these others have these values."""


class Choice(Body):
    type: Literal["choice"]
    values: list[Scalar]
    when: dict[str, Scalar | list[Scalar]] | None = None


class Given(Body):
    """A setting that is left out means the stored one, else the default."""

    space: Checked[dict[str, Range | Choice]] = Field(examples=[{"x": {"type": "float", "low": 0, "high": 1}}])
    direction: Checked[Direction | dict[str, Direction] | None] = None
    """"minimize" by default. An object names several objectives."""
    sampler: Checked[Sampler | None] = None
    seed: Checked[int | None] = None
    require: Checked[str | list[str] | None] = None
    """Linear limits, such as "a + b <= 100"."""
    noisy: Checked[bool | None] = None
    """Allows repeats, and ranks trials by the model."""


class NewStudy(Given):
    name: Checked[str] = Field(examples=["example"])


class Settings(Answer):
    space: dict[str, Range | Choice]
    direction: Direction | dict[str, Direction]
    sampler: str
    seed: int
    require: list[str]
    noisy: bool


class Trial(Answer):
    number: int
    attempt: int
    """How often it has been handed out. Send it back with the result."""
    state: State
    params: dict[str, Scalar]
    why: str
    value: float | dict[str, float] | None
    stderr: float | dict[str, float] | None
    constraints: list[float] | None
    notes: Any
    analysis: str | None
    reason: str | None
    """Why it failed."""
    earlier: list[dict[str, Any]]
    """What it held before each correction, and results that came second."""
    asked_at: datetime | None
    told_at: datetime | None


class Report(Answer):
    step: int
    value: float | None
    """Null if it was not finite."""


class TrialWithReports(Trial):
    reports: list[Report]


class Study(Settings):
    name: str
    counts: dict[State, int]
    best: Trial | None
    pareto: list[Trial] = []
    """With several objectives, the trials that no other beats on all."""


class ListedStudy(Answer):
    name: str
    created_at: datetime
    settings: Settings
    counts: dict[State, int]


class Page(Answer):
    total: int
    next_offset: int | None
    """Null on the last page."""


class StudyPage(Page):
    studies: list[ListedStudy]


class TrialPage(Page):
    trials: list[Trial]


def page_of(kind: str, items: list[Any], offset: int, limit: int, shown: Any) -> dict[str, Any]:
    following = offset + limit if offset + limit < len(items) else None
    return {kind: [shown(each) for each in items[offset:following]], "total": len(items), "next_offset": following}


# Trials


class Ask(Body):
    lease: Checked[float | None] = None
    """Seconds. The trial is handed out again unless it is renewed, or reports, within each such time."""
    budget: Checked[int | None] = None
    """Ask only while the study's finished and leased trials are fewer than this."""


class AskBatch(Ask):
    count: Annotated[Checked[int], Field(json_schema_extra={"minimum": 1, "maximum": limits.MAX_BATCH})]


class Batch(Answer):
    trials: list[Trial]
    """Fewer than were asked for if the budget or the space runs out."""


class Held(Body):
    attempt: Checked[int | None] = None
    """The attempt that `ask` gave. With it, a late result is kept on record without an error."""


class Details(Body):
    stderr: Checked[float | dict[str, float] | None] = None
    constraints: Checked[list[Number] | None] = None
    """Feasible when all are 0 or below."""
    notes: Any = None
    analysis: Checked[str | None] = None
    """The name of the saved analysis that measured it."""


class Tell(Held, Details):
    value: Checked[Number | dict[str, Number]]
    """A number, or one for each objective. One that is not finite records a failure."""


class Fail(Held):
    reason: str = "no reason was given"
    notes: Any = None


class Correct(Details):
    value: Checked[Number | dict[str, Number] | None] = None
    params: Checked[dict[str, Scalar] | None] = None
    """Those that were really run."""


class Add(Details):
    params: Checked[dict[str, Scalar]]
    value: Checked[Number | dict[str, Number] | None] = None
    """Without one, `params` are the next thing to try."""


class NewReport(Held):
    step: Checked[int]
    value: Checked[Number]


class Verdict(Answer):
    should_stop: bool
    """After true, the trial's result is recorded as pruned."""


class Renewal(Answer):
    held: bool
    """False if the trial has ended, or has gone to another worker."""


class Imported(Answer):
    told: int
    added: int
    open: int
    """Running trials whose result is still empty."""
