"""JSON and files on their way out."""

import json
import math
import re
from collections.abc import Mapping
from datetime import UTC, datetime
from typing import Any
from urllib.parse import quote

from starlette.responses import Response

FILE_TYPES = {
    "csv": "text/csv",
    "xlsx": "application/vnd.openxmlformats-officedocument.spreadsheetml.sheet",
    "html": "text/html",
    "json": "application/json",
}

_exact = json.JSONEncoder(separators=(",", ":")).encode
_strict = json.JSONEncoder(separators=(",", ":"), allow_nan=False).encode


def json_answer(content: Any, status: int = 200, headers: Mapping[str, str] | None = None) -> Response:
    return Response(strict_json(content), status, headers, "application/json")


def exact_answer(content: Any) -> Response:
    """With NaN and Infinity as Python writes them, which a replica needs and most other parsers refuse."""
    return Response(_exact(content), media_type="application/json")


def strict_json(content: Any) -> str:
    """What any language can parse: a number that is not finite becomes null."""
    try:
        return _strict(content)
    except ValueError:
        return _strict(_finite(content))


def _finite(value: Any) -> Any:
    if isinstance(value, dict):
        return {name: _finite(each) for name, each in value.items()}
    if isinstance(value, list | tuple):
        return [_finite(each) for each in value]
    return None if isinstance(value, float) and not math.isfinite(value) else value


def download(content: bytes | str, name: str, kind: str) -> Response:
    stem = re.sub(r'[\\/:*?"<>|]', "_", name).strip(" .")
    plain = re.sub(r"[^\w .-]", "_", stem, flags=re.ASCII)
    disposition = f"attachment; filename=\"{plain}.{kind}\"; filename*=UTF-8''{quote(stem, safe='')}.{kind}"
    body = content.encode(errors="replace") if isinstance(content, str) else content
    return Response(body, headers={"Content-Disposition": disposition}, media_type=FILE_TYPES[kind])


def iso(seconds: float) -> str:
    return datetime.fromtimestamp(seconds, UTC).isoformat()
