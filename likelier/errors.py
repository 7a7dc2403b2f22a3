"""Every error that a user can cause. A message names what is at fault and what to do."""

from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from difflib import get_close_matches


class LikelierError(Exception):
    """The base of every error that Likelier raises on purpose."""


class InputError(LikelierError, ValueError):
    """An argument or a file is at fault."""


class NotFoundError(InputError):
    """No study, trial or analysis has this name or number."""


class ConflictError(InputError):
    """The request contradicts what is on record."""


class SpaceExhausted(LikelierError):
    """Every point of a finite space has been tried or is running."""


class StoreError(LikelierError):
    """The store cannot be read or written. What it held is whole."""


def suggest(name: object, known: Iterable[object]) -> str:
    """A sentence for the end of an error about an unknown name: the nearest known one, or the first few."""
    names = [str(each) for each in known]
    if nearest := get_close_matches(str(name)[:200], names, n=1):
        return f"Did you mean {nearest[0]!r}?"
    if not names:
        return "There are none."
    more = f" and {len(names) - 10:,} more" if len(names) > 10 else ""
    return f"There are: {', '.join(map(repr, names[:10]))}{more}."


@contextmanager
def needs_extra(extra: str) -> Iterator[None]:
    """Turn a failed import of an optional library into a message with the command that installs it."""
    try:
        yield
    except ModuleNotFoundError as error:
        raise LikelierError(
            f"This needs {error.name}, which comes with the extra {extra!r}: pip install 'likelier[{extra}]' "
            f"(in a checkout, pip install '.[{extra}]')."
        ) from error
