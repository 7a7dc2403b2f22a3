"""Studies and their trials, for workers in any language."""

import secrets
from typing import Annotated, Any, Literal

from fastapi import APIRouter, Query, Request, Response

from likelier.bo import keeper, results
from likelier.bo.record import State
from likelier.bo.study import Study
from likelier.bo.summary import summary
from likelier.bo.trial import Trial
from likelier.errors import ConflictError
from likelier.service import study_tasks
from likelier.service.answers import FILE_TYPES, download, iso, json_answer
from likelier.service.api import shapes
from likelier.service.api.shapes import Limit, Offset, page_of
from likelier.service.limits import MAX_BATCH
from likelier.service.routing import KEYED, JsonRoute, backend, idempotency_key
from likelier.service.studies import Opened
from likelier.storage import studies as stored

router = APIRouter(route_class=JsonRoute, responses=shapes.ERRORS, tags=["studies"])

STUDY = "/api/studies/{name:text}"
TRIAL = STUDY + "/trials/{number}"
FILE = {"schema": {"type": "string", "format": "binary"}}
FILE_BODY = {"requestBody": {"required": True, "content": {"application/octet-stream": FILE}}}

_NOT_FINITE = ("NaN", "Infinity", "-Infinity")


@router.post(STUDY + "/ask", response_model=shapes.Trial, openapi_extra=KEYED)
async def ask(request: Request, name: str, body: shapes.Ask | None = None) -> Response:
    """A trial to run. The status is 409 when the budget or a finite space is used up."""
    if not (trials := await _ask(request, name, body or shapes.Ask(), 1)):
        raise ConflictError("The study's finished and leased trials fill the budget.")
    return json_answer(trials[0])


@router.post(TRIAL + "/tell", response_model=shapes.Trial)
async def tell(request: Request, name: str, number: int, body: shapes.Tell) -> Response:
    """Record a result. It is on disk when this answers. The same one twice is harmless, and another is a 409."""

    def work(opened: Opened) -> Trial:
        return opened.study.tell(_held(opened.study, number, body), **_result(body))

    return json_answer((await backend(request).studies.promptly(name, work)).to_dict())


@router.post(TRIAL + "/report", response_model=shapes.Verdict)
def report(request: Request, name: str, number: int, body: shapes.NewReport) -> Response:
    """Record how a trial stands at a step, renew its lease, and learn whether it is worth finishing."""

    def work(study: Study) -> dict[str, bool]:
        trial = study.trial(number, body.attempt)
        trial.report(body.step, _numbers(body.value))
        return {"should_stop": trial.should_stop()}

    return _on(request, name, work)


@router.post(TRIAL + "/renew", response_model=shapes.Renewal)
def renew(request: Request, name: str, number: int, body: shapes.Held | None = None) -> Response:
    """Start a trial's lease afresh."""
    return _on(request, name, lambda study: {"held": study.renew(_held(study, number, body))})


@router.post(TRIAL + "/fail", response_model=shapes.Trial)
def fail(request: Request, name: str, number: int, body: shapes.Fail | None = None) -> Response:
    """Record that these parameters do not work. The sampler learns to stay away."""
    told = body or shapes.Fail()
    return _on(request, name, lambda study: study.fail(_held(study, number, told), told.reason, notes=told.notes))


@router.post(TRIAL + "/correct", response_model=shapes.Trial)
def correct(request: Request, name: str, number: int, body: shapes.Correct) -> Response:
    """Mend what was told, or the parameters that were really run. What the trial held stays in its `earlier`."""
    return _on(request, name, lambda study: study.correct(number, params=body.params, **_result(body)))


@router.post(TRIAL + "/discard", response_model=shapes.Trial)
def discard(request: Request, name: str, number: int) -> Response:
    """Leave a trial out, or cancel a running one. It teaches the sampler nothing."""
    return _on(request, name, lambda study: study.discard(number))


@router.post(STUDY + "/ask-batch", response_model=shapes.Batch, openapi_extra=KEYED)
async def ask_batch(request: Request, name: str, body: shapes.AskBatch) -> Response:
    """Trials to run side by side."""
    return json_answer({"trials": await _ask(request, name, body, body.count)})


@router.post(STUDY + "/trials", response_model=shapes.Trial, openapi_extra=KEYED)
def add(request: Request, name: str, body: shapes.Add) -> Response:
    """Record a result that is known from before or, without a value, the next thing to try."""
    token = idempotency_key(request, "add") or secrets.token_urlsafe(9)

    def work(study: Study) -> Trial:
        result = results.checked_result(study._settings, **_result(body))
        return study._apply(study._addition(body.params, result, token))

    return _on(request, name, work)


@router.get(STUDY + "/trials", response_model=shapes.TrialPage)
def list_trials(
    request: Request, name: str, offset: Offset = 0, limit: Limit = 100, state: State | None = None
) -> Response:
    """The trials in order of number, or those in one state."""

    def work(study: Study) -> dict[str, Any]:
        with study._keeper.lock:
            study._keeper.read()
            records = [record for record in study._keeper.replica.records if state in (None, record.state)]
        return page_of("trials", records, offset, limit, lambda record: Trial(record, study._link).to_dict())

    return _on(request, name, work)


@router.get(TRIAL, response_model=shapes.TrialWithReports)
def get_trial(request: Request, name: str, number: int) -> Response:
    """One trial, with its reports."""

    def work(study: Study) -> dict[str, Any]:
        trial = study.trial(number)
        return trial.to_dict() | {"reports": [{"step": step, "value": value} for step, value in trial.reports.items()]}

    return _on(request, name, work)


@router.post("/api/studies", response_model=shapes.Study, status_code=201, responses={200: {"model": shapes.Study}})
def create_study(request: Request, body: shapes.NewStudy) -> Response:
    """Create a study (201), or resume the one of this name with these settings (200)."""
    studies = backend(request).studies
    created, _ = studies.create(body.name, dict(body))
    return json_answer(studies.use(body.name, summary), 201 if created else 200)


@router.get("/api/studies", response_model=shapes.StudyPage)
def list_studies(request: Request, offset: Offset = 0, limit: Limit = 100) -> Response:
    """The studies, oldest first."""
    found = stored.list_studies(backend(request).store)
    return json_answer(page_of("studies", found, offset, limit, lambda s: s._asdict() | {"created_at": iso(s[1])}))


@router.get(STUDY, response_model=shapes.Study)
def get_study(request: Request, name: str) -> Response:
    """A study's settings, its counts of trials, and its best."""
    return _on(request, name, summary)


@router.delete(STUDY, status_code=204)
def delete_study(request: Request, name: str) -> None:
    """Remove a study and all its trials, for good."""
    backend(request).studies.delete(name)


@router.get(STUDY + "/importances", response_model=dict[str, float])
def importances(request: Request, name: str, objective: str | None = None) -> Response:
    """Each parameter's share of what moves the value, largest first."""
    return json_answer(backend(request).drawer.run(study_tasks.importances, name, objective))


@router.get(
    STUDY + "/export",
    response_class=Response,
    responses={200: {"content": {FILE_TYPES["csv"]: FILE, FILE_TYPES["xlsx"]: FILE}}},
)
def export(request: Request, name: str, kind: Annotated[Literal["csv", "xlsx"], Query(alias="format")] = "csv") -> Any:
    """The trials as a sheet, in which to fill in results."""
    return download(backend(request).drawer.run(study_tasks.export, name, kind), name, kind)


@router.post(STUDY + "/import", response_model=shapes.Imported, openapi_extra=FILE_BODY)
async def import_results(request: Request, name: str, decimal: Literal[".", ","] | None = None) -> Response:
    """Take the results from an exported sheet, sent as the body: all of them, or none if a cell is wrong."""
    imported = await backend(request).drawer.wait(study_tasks.import_results, name, await request.body(), decimal)
    return json_answer(imported)


def _on(request: Request, name: str, work: Any) -> Response:
    found = backend(request).studies.use(name, work)
    return json_answer(found.to_dict() if isinstance(found, Trial) else found)


async def _ask(request: Request, name: str, body: shapes.Ask, count: object) -> list[dict[str, Any]]:
    asked = checked_request(count, body.lease, body.budget, token=idempotency_key(request, "ask"))
    trials = await backend(request).studies.promptly(name, lambda opened: opened.study._ask(asked), None, asked.count)
    return [trial.to_dict() for trial in trials]


def checked_request(count: object, lease: object, budget: object, **names: str | None) -> keeper.Request:
    return keeper.Request(
        results.whole(count, "The size of a batch", 1, MAX_BATCH),
        None if lease is None else results.seconds(lease, "lease"),
        None if budget is None else results.whole(budget, "budget", 0),
        **names,
    )


def _held(study: Study, number: int, body: shapes.Held | None) -> Trial | int:
    return number if body is None or body.attempt is None else study.trial(number, body.attempt)


def _result(body: shapes.Tell | shapes.Correct | shapes.Add) -> dict[str, Any]:
    numbers = {"value": _numbers(body.value), "constraints": _numbers(body.constraints)}
    return numbers | {"stderr": body.stderr, "notes": body.notes, "analysis": body.analysis}


def _numbers(told: Any) -> Any:
    """JSON has no NaN or infinity, so they may come as text."""
    if isinstance(told, dict):
        return {name: _numbers(each) for name, each in told.items()}
    if isinstance(told, list):
        return [_numbers(each) for each in told]
    return float(told) if told in _NOT_FINITE else told
