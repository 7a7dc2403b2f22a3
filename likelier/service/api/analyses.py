"""Time series: upload a file, queue an analysis of it, follow the job, and fetch what it saved."""

from contextlib import suppress
from datetime import datetime
from typing import Annotated, Any, Literal

from anyio import to_thread
from fastapi import APIRouter, Query, Request, Response
from pydantic import Field
from pydantic import SkipValidation as Checked

from likelier.errors import InputError, NotFoundError
from likelier.service import analyses, limits, series_tasks
from likelier.service.answers import download, iso, json_answer
from likelier.service.api import shapes
from likelier.service.api.shapes import Limit, Offset, page_of
from likelier.service.api.studies import FILE_BODY
from likelier.service.routing import KEYED, JsonRoute, backend, idempotency_key
from likelier.storage import jobs
from likelier.storage.analyses import latest_version, list_analyses
from likelier.storage.schema import check_name

router = APIRouter(route_class=JsonRoute, responses=shapes.ERRORS, tags=["analyses"], prefix="/api")

_BUSY: dict[int | str, dict[str, Any]] = {429: {"model": shapes.Error, "description": "Too many jobs are waiting."}}

Moment = Annotated[str, Field(max_length=100)] | Annotated[int, Field(gt=-(2**53), lt=2**53)]
Version = Annotated[int | None, Query(ge=1, description="By default the latest.")]


class Series(shapes.Answer):
    id: str
    title: str
    columns: list[str]
    rows: int
    period: str
    first: str
    last: str
    notes: list[str]
    """What had to be assumed."""


class Model(shapes.Body):
    """What is left out is chosen from the data."""

    components: Annotated[list[dict[str, Any]], Field(max_length=20)] | None = None
    """Such as {"type": "Seasonal", "period": 7}: a component's name and its arguments, as in Python."""
    family: Literal["auto", "gaussian", "student", "poisson", "negative_binomial", "binomial"] = "auto"
    scale: Literal["auto", "linear", "log"] = "auto"
    exposure: str | None = None


class NewJob(shapes.Body):
    name: Checked[str]
    """The result is saved under it, as a new version if it is taken."""
    series: str
    """The id of an upload."""
    controls: list[str] | None = None
    model: Model | None = None
    level: float = Field(0.95, gt=0, lt=1)
    draws: int = Field(1000, le=limits.MAX_DRAWS)
    seed: int = Field(0, ge=0, lt=2**63)


class NewImpact(NewJob):
    response: str | list[str]
    start: Moment
    """The first affected period, as YYYY-MM-DD or, where the index is of integers, as one of those."""
    end: Moment | None = None
    fit_end: Moment | None = None
    chains: int = Field(4, ge=1, le=limits.MAX_CHAINS)


class NewForecast(NewJob):
    response: str
    horizon: int = Field(ge=1, le=limits.MAX_HORIZON)


class Job(shapes.Answer):
    id: str
    kind: Literal["impact", "forecast"]
    name: str
    series: str
    settings: dict[str, Any]
    state: Literal["queued", "running", "done", "failed", "cancelled"]
    progress: float
    """From 0 to 1."""
    message: str
    """What it is doing, or why it failed."""
    version: int | None
    """Of the analysis that it saved."""
    created_at: datetime


class JobPage(shapes.Page):
    jobs: list[Job]


class ListedAnalysis(shapes.Answer):
    name: str
    version: int
    kind: str
    saved_at: datetime


class AnalysisPage(shapes.Page):
    analyses: list[ListedAnalysis]


class Analysis(ListedAnalysis):
    result: dict[str, Any]
    """What `likelier impact --json` or `likelier forecast --json` prints."""


@router.post("/series", response_model=Series, status_code=201, openapi_extra=FILE_BODY)
async def upload_series(
    request: Request,
    title: Annotated[str, Query(max_length=200, description="What the dashboard calls it.")] = "series",
    time: Annotated[str | None, Query(description="The column of dates.")] = None,
    by: Annotated[str | None, Query(description="The column that names the series, in long form.")] = None,
    sheet: str | None = None,
    day_first: bool | None = None,
    decimal: Literal[".", ","] | None = None,
) -> Response:
    """Read a CSV, TSV, Excel or Parquet file, sent as the body. The options are needed only where it is ambiguous."""
    options = {"time": time, "by": by, "sheet": sheet, "day_first": day_first, "decimal": decimal}
    content = await request.body()
    return json_answer(await to_thread.run_sync(analyses.upload, backend(request), content, title, options), 201)


@router.get("/series/{series_id:text}", response_model=Series)
def get_series(request: Request, series_id: str) -> Response:
    """What was read from an upload."""
    return json_answer(jobs.upload_document(backend(request).store, series_id))


@router.post("/jobs/impact", response_model=Job, status_code=202, responses=_BUSY, openapi_extra=KEYED)
def queue_impact(request: Request, body: NewImpact) -> Response:
    """Measure what an intervention did. The fields are the arguments of `causal_impact`."""
    return _queue(request, "impact", body)


@router.post("/jobs/forecast", response_model=Job, status_code=202, responses=_BUSY, openapi_extra=KEYED)
def queue_forecast(request: Request, body: NewForecast) -> Response:
    """Predict the periods after the last known response. The fields are the arguments of `forecast`."""
    return _queue(request, "forecast", body)


@router.get("/jobs", response_model=JobPage)
def list_jobs(request: Request, offset: Offset = 0, limit: Limit = 100) -> Response:
    """The jobs, oldest first."""
    return json_answer(page_of("jobs", jobs.list_jobs(backend(request).store), offset, limit, _shown))


@router.get("/jobs/{job_id:text}", response_model=Job)
def get_job(request: Request, job_id: str) -> Response:
    """A job's state and progress."""
    return json_answer(_shown(jobs.load_job(backend(request).store, job_id)))


@router.post("/jobs/{job_id:text}/cancel", response_model=Job)
def cancel_job(request: Request, job_id: str) -> Response:
    """Stop a job, unless it has ended."""
    return json_answer(_shown(jobs.cancel(backend(request).store, job_id)))


@router.get("/analyses", response_model=AnalysisPage)
def list_saved_analyses(request: Request, offset: Offset = 0, limit: Limit = 100) -> Response:
    """The latest version of each saved analysis, by name."""
    found = list_analyses(backend(request).store)
    return json_answer(page_of("analyses", found, offset, limit, lambda a: a._asdict() | {"saved_at": iso(a.saved_at)}))


@router.get("/analyses/{name:text}", response_model=Analysis)
def get_analysis(request: Request, name: str, version: Version = None) -> Response:
    """A saved analysis, as figures."""
    server = backend(request)
    saved = server.drawer.run(series_tasks.analysis, name, version or latest_version(server.store, name))
    return json_answer(saved | {"saved_at": iso(saved["saved_at"])})


@router.get(
    "/analyses/{name:text}/report",
    response_class=Response,
    responses={200: {"content": {"text/html": {"schema": {"type": "string"}}}}},
)
def get_report(request: Request, name: str, version: Version = None) -> Response:
    """A saved analysis, as one HTML file that works offline."""
    server = backend(request)
    return download(
        server.reporter.run(series_tasks.report, name, version or latest_version(server.store, name)), name, "html"
    )


def _queue(request: Request, kind: str, body: NewJob) -> Response:
    key = idempotency_key(request, "job")
    server, settings = backend(request), body.model_dump(exclude={"name", "series"}, exclude_none=True)
    with suppress(NotFoundError):  # a repeat gets its job even when the upload is no longer kept
        return json_answer(_shown(jobs.load_job(server.store, analyses.job_id(key))), 202)
    check_name(body.name, "an analysis")
    if faults := server.drawer.run(series_tasks.faults, body.series, settings):
        raise InputError(" ".join(faults.values()))
    return json_answer(_shown(analyses.submit(server, kind, body.name, body.series, settings, key)), 202)


def _shown(job: jobs.Job) -> dict[str, Any]:
    fields = job._asdict() | {"series": job.upload_id, "created_at": iso(job.created_at)}
    return {name: fields[name] for name in Job.model_fields}
