"""Turns a template into a page, and values into the text that a page shows."""

import json
from datetime import UTC, datetime
from functools import cache
from hashlib import sha256
from pathlib import Path
from typing import Any
from urllib.parse import quote, urlencode

from jinja2 import Environment, FileSystemLoader, StrictUndefined
from markupsafe import Markup
from starlette.responses import HTMLResponse, RedirectResponse, Response

from likelier.service.limits import MAX_BODY, MAX_UPLOAD

STATIC = Path(__file__).with_name("static")


def page(template: str, status: int = 200, /, **context: Any) -> Response:
    return html(_templates.get_template(f"{template}.html").render(context), status)


def html(text: str, status: int = 200) -> Response:
    return HTMLResponse(text.encode(errors="replace"), status)  # JSON can carry half of a surrogate pair


def link(*parts: object, **query: object) -> str:
    given = {name: value for name, value in query.items() if value is not None}
    path = "/".join(quote(str(part), safe="", errors="replace") for part in parts)
    return f"/{path}?{urlencode(given, errors='replace')}" if given else f"/{path}"


def go_to(address: str) -> Response:
    return RedirectResponse(address, 303)


def shown(value: Any) -> str:
    if isinstance(value, dict):
        return ", ".join(f"{name} {shown(each)}" for name, each in value.items())
    if isinstance(value, list):
        return ", ".join(map(shown, value))
    if isinstance(value, float):
        return f"{value:.0f}" if 1e5 <= abs(value) < 1e15 else f"{value:.6g}"
    return str(value)


def exact(value: Any) -> str:
    """As it goes into a field: text as it is, and a number with all its digits."""
    if value is None or isinstance(value, str):
        return value or ""
    return repr(value).removesuffix(".0") if isinstance(value, float) else json.dumps(value, ensure_ascii=False)


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


def _moment(when: float | datetime) -> Markup:
    at = when if isinstance(when, datetime) else datetime.fromtimestamp(when, UTC)
    return Markup('<time datetime="{}">{}</time>').format(at.isoformat(timespec="seconds"), f"{at:%Y-%m-%d %H:%M} UTC")


@cache
def _static(name: str) -> str:
    return link("static", name, v=sha256((STATIC / name).read_bytes()).hexdigest()[:10])


_templates = Environment(
    loader=FileSystemLoader(Path(__file__).with_name("templates")),
    autoescape=True,
    undefined=StrictUndefined,
    trim_blocks=True,
    lstrip_blocks=True,
    auto_reload=False,
)
_templates.globals |= {"link": link, "static": _static, "max_body": MAX_BODY, "max_upload": MAX_UPLOAD}
_templates.filters |= {"shown": shown, "exact": exact, "counted": counted, "moment": _moment}
