"""What was typed into a form, read field by field, with each fault kept for the field that caused it."""

import re
from collections.abc import AsyncIterator, Iterator, Mapping
from contextlib import contextmanager
from typing import Annotated, Any

from fastapi import Depends, Request
from starlette.datastructures import FormData, UploadFile

from likelier.errors import InputError, SpaceExhausted

MAX_FIELDS = 10_000
WHOLE_FORM = ""  # the field of a fault that belongs to none


class Form:
    def __init__(self, data: FormData | Mapping[str, str] | None = None) -> None:
        self.data = FormData(data or {})
        self.errors: dict[str, str] = {}

    def text(self, field: str) -> str:
        typed = self.data.get(field, "")
        return typed.replace("\r\n", "\n").strip() if isinstance(typed, str) else ""

    def texts(self, field: str) -> list[str]:
        return [each for each in self.data.getlist(field) if isinstance(each, str)]

    def rows(self, prefix: str) -> list[str]:
        """The N of each field named `prefix`-N, in the form's order."""
        return [found[1] for field in self.data if (found := re.fullmatch(rf"{prefix}-([0-9]{{1,9}})", field))]

    def number(self, field: str, *, needed: bool = False) -> Any:
        """None if it is empty, or at fault."""
        with self.blaming(field):
            if self.text(field) or needed:
                return typed_number(self.text(field))
        return None

    def file(self, field: str) -> tuple[str, bytes]:
        if not isinstance(upload := self.data.get(field), UploadFile) or not upload.filename:
            raise InputError("Choose a file.")
        return upload.filename, upload.file.read()

    @contextmanager
    def blaming(self, field: str) -> Iterator[None]:
        try:
            yield
        except (InputError, SpaceExhausted) as error:
            self.errors.setdefault(field, str(error))


def typed_number(text: str) -> float:
    """A number with a decimal point or comma, or with spaces between its thousands."""
    plain = re.sub(r"(?<=\d)[ \u00a0\u202f](?=\d{3}\b)", "", text.replace("−", "-"))
    if re.fullmatch(r"[-+]?[1-9]\d{0,2},\d{3}", plain):
        raise InputError(f"{text} could be {plain.replace(',', '')} or {plain.replace(',', '.')}. Type one of those.")
    plain = plain.replace(",", "" if re.fullmatch(r"[-+]?[1-9]\d{0,2}(,\d{3})+(\.\d*)?", plain) else ".")
    if not re.fullmatch(r"[-+]?(\d+\.?\d*|\.\d+)([eE][-+]?\d+)?", plain[:100]) or len(plain) > 100:
        raise InputError("Type a number, such as 12.5 or 1e-3." if text else "Type a number.")
    return int(plain) if plain.lstrip("-+").isdecimal() else float(plain)


async def _posted(request: Request) -> AsyncIterator[Form]:
    async with request.form(max_files=1, max_fields=MAX_FIELDS) as data:
        yield Form(data)


Posted = Annotated[Form, Depends(_posted)]
