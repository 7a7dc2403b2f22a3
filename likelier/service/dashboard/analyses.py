"""From a file to a report: upload it, see it, say what to measure, wait, and read."""

import secrets
from pathlib import PurePath
from typing import Annotated, Any, Literal

from fastapi import APIRouter, Query, Request, Response

from likelier.errors import InputError, NotFoundError
from likelier.service import analyses, series_tasks
from likelier.service.answers import download, strict_json
from likelier.service.dashboard.forms import WHOLE_FORM, Form, Posted
from likelier.service.dashboard.rendering import go_to, html, link, page
from likelier.service.limits import MAX_HORIZON
from likelier.service.routing import backend
from likelier.storage import jobs
from likelier.storage.analyses import latest_version
from likelier.storage.schema import check_name

router = APIRouter(include_in_schema=False)

LEVELS = ("0.95", "0.9", "0.8", "0.99")
CONTROLS_SHOWN = 500


@router.get("/series")
def upload_form(request: Request) -> Response:
    backend(request).drawer.start(
        series_tasks.warm_up, "likelier.service.preview"
    )  # while somebody looks for their file
    return page("upload", form=Form())


@router.post("/series")
def upload(request: Request, form: Posted) -> Response:
    options: dict[str, Any] = {name: form.text(name) or None for name in ("time", "by", "sheet", "decimal")}
    options["day_first"] = {"day": True, "month": False}.get(form.text("order"))
    with form.blaming("file"):
        title, content = form.file("file")
        return go_to(link("series", analyses.upload(backend(request), content, title[:200], options)["id"]))
    return page("upload", 422, form=form)


@router.get("/series/{upload_id:text}")
def series_page(request: Request, upload_id: str, like: str | None = None) -> Response:
    """`like` is a job whose settings fill the form."""
    store = backend(request).store
    series = jobs.upload_document(store, upload_id)
    fields = {"kind": "impact", "response": series["columns"][0], "name": PurePath(series["title"]).stem}
    controls = series["columns"]
    if like is not None:
        job = jobs.load_job(store, like)
        fields |= {name: str(value) for name, value in job.settings.items()} | {"kind": job.kind, "name": job.name}
        controls = job.settings.get("controls", controls)
    return _series_page(series, Form(fields), controls)


@router.get("/series/{upload_id:text}/chart")
def series_chart(request: Request, upload_id: str, response: str, start: str = "", narrow: bool = False) -> Response:
    return html(backend(request).drawer.run(series_tasks.preview, upload_id, response, start[:100], narrow))


@router.post("/series/{upload_id:text}")
def analyse(request: Request, upload_id: str, form: Posted) -> Response:
    server = backend(request)
    series, kind = jobs.upload_document(server.store, upload_id), form.text("kind")
    # By their places, since a browser would change the line breaks in a name.
    chosen = set(form.texts("control"))
    controls = [name for place, name in enumerate(series["columns"]) if str(place) in chosen]
    settings = _settings(form, series, controls)
    with form.blaming("name"):
        check_name(form.text("name"), "an analysis")
    form.errors |= server.drawer.run(series_tasks.faults, upload_id, settings)
    if not form.errors:
        try:
            kind = "impact" if kind == "impact" else "forecast"
            job = analyses.submit(server, kind, form.text("name"), upload_id, settings, form.text("key") or None)
            return go_to(link("jobs", job.id))
        except jobs.QueueFull as error:
            form.errors[WHOLE_FORM] = str(error)
    return _series_page(series, form, controls)


@router.get("/jobs/{job_id:text}")
def job_page(request: Request, job_id: str) -> Response:
    job = jobs.load_job(backend(request).store, job_id)
    if job.state == "running":
        backend(request).reporter.start(series_tasks.warm_up, "likelier.reports.pages")
    return go_to(link("analyses", job.name, version=job.version)) if job.state == "done" else page("job", job=job)


@router.post("/jobs/{job_id:text}/cancel")
def cancel(request: Request, job_id: str) -> Response:
    return go_to(link("jobs", jobs.cancel(backend(request).store, job_id).id))


@router.get("/analyses/{name:text}")
def analysis_page(request: Request, name: str, version: int | None = None) -> Response:
    latest = latest_version(backend(request).store, name)
    if version is not None and not 1 <= version <= latest:
        raise NotFoundError(f"The analysis {name!r} has versions 1 to {latest}.")
    return page("analysis", name=name, version=version or latest, latest=latest)


@router.get("/analyses/{name:text}/report")
def report(request: Request, name: str, version: int) -> Response:
    return html(backend(request).reporter.run(series_tasks.report, name, version))


@router.get("/analyses/{name:text}/download")
def download_analysis(
    request: Request, name: str, version: int, kind: Annotated[Literal["html", "json"], Query(alias="format")]
) -> Response:
    server = backend(request)
    if kind == "html":
        return download(server.reporter.run(series_tasks.report, name, version), name, kind)
    return download(strict_json(server.drawer.run(series_tasks.analysis, name, version)["result"]), name, kind)


def _settings(form: Form, series: dict[str, Any], controls: list[str]) -> dict[str, Any]:
    level = float(form.text("level") if form.text("level") in LEVELS else LEVELS[0])
    settings: dict[str, Any] = {"response": form.text("response"), "level": level, "draws": 1000, "seed": 0}
    if form.text("kind") != "impact":
        horizon = form.number("horizon", needed=True)
        if not isinstance(horizon, int) or not 1 <= horizon <= MAX_HORIZON:
            form.errors["horizon"] = f"Type a whole number from 1 to {MAX_HORIZON:,}."
        return settings | {"horizon": horizon}
    with form.blaming("start"):
        if not form.text("start"):
            raise InputError("Say when the change began.")
    settings |= {name: form.text(name)[:100] for name in ("start", "end", "fit_end") if form.text(name)}
    if len(series["columns"]) <= CONTROLS_SHOWN:
        settings["controls"] = [name for name in controls if name != settings["response"]]
    return settings


def _series_page(series: dict[str, Any], form: Form, controls: list[str]) -> Response:
    return page(
        "series",
        422 if form.errors else 200,
        series=series,
        form=form,
        controls=set(controls),
        choosable=len(series["columns"]) <= CONTROLS_SHOWN,
        levels=[(level, f"{float(level):.0%}") for level in LEVELS],
        key=secrets.token_urlsafe(9),
    )
