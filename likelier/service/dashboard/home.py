"""Signing in and out, and the list of what the store holds."""

import re
from typing import Annotated

from fastapi import APIRouter, Query, Request, Response

from likelier.service.access import SESSION_SECONDS, cookie_name
from likelier.service.dashboard.forms import Form, Posted
from likelier.service.dashboard.rendering import go_to, page
from likelier.service.guard import SIGN_IN
from likelier.service.routing import backend
from likelier.storage.analyses import list_analyses
from likelier.storage.jobs import list_jobs
from likelier.storage.studies import list_studies

router = APIRouter(include_in_schema=False)


@router.get("/")
def home(request: Request) -> Response:
    store = backend(request).store
    analyses = sorted(list_analyses(store), key=lambda each: -each.saved_at)
    latest_by_name = {job.name: job for job in list_jobs(store)}.values()
    saved_at = {each.name: each.saved_at for each in analyses}
    jobs = [
        job
        for job in latest_by_name
        if job.state not in ("done", "cancelled") and job.created_at > saved_at.get(job.name, 0)
    ]
    return page("home", studies=list_studies(store)[::-1], analyses=analyses, jobs=jobs[::-1], where=store.where)


@router.get(SIGN_IN)
async def sign_in_form(back: Annotated[str, Query(alias="next")] = "/") -> Response:
    return page("sign_in", form=Form({"next": back}))


@router.post(SIGN_IN)
async def sign_in(request: Request, form: Posted) -> Response:
    access = backend(request).access
    if not access.is_token(form.text("token")):
        form.errors["token"] = "That is not this server's token."
        return page("sign_in", 401, form=form)
    is_ours = re.fullmatch(r"(/[\w%.~-]+)+", form.text("next"), re.ASCII)
    answer = go_to(form.text("next") if is_ours else "/")
    # Behind a TLS proxy, the Origin is what says how the browser came.
    secure = request.headers.get("origin", request.scope["scheme"]).startswith("https")
    name = cookie_name(request.headers["host"])
    answer.set_cookie(name, access.new_session(), SESSION_SECONDS, secure=secure, httponly=True, samesite="lax")
    return answer


@router.post("/sign-out")
async def sign_out(request: Request) -> Response:
    answer = go_to(SIGN_IN)
    answer.delete_cookie(cookie_name(request.headers["host"]), httponly=True)
    return answer
