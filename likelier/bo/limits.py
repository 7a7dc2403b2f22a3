"""Reads linear limits such as "a + 2 * b <= 100". The text is parsed, never run."""

import ast
import re
from collections.abc import Mapping, Sequence
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from likelier.bo.parameters import Choice, Parameter
from likelier.bo.space import Array
from likelier.errors import InputError, suggest

MAX_LIMITS = 200
MAX_LENGTH = 10_000


class Limit(NamedTuple):
    """lower <= weights @ positions <= upper"""

    weights: Array
    lower: float
    upper: float
    text: str


def parse_limits(texts: Sequence[str], parameters: Mapping[str, Parameter]) -> list[Limit]:
    if len(texts) > MAX_LIMITS or any(len(text) > MAX_LENGTH for text in texts):
        raise InputError(f"A study takes at most {MAX_LIMITS} limits, of {MAX_LENGTH:,} characters each.")
    limits = []
    for text in texts:
        try:
            with np.errstate(all="raise", under="ignore"):
                limits += _parse(text, parameters)
        except InputError as error:
            raise InputError(f"In the limit {text!r:.200}: {error}") from None
        except SyntaxError, ValueError, ArithmeticError, RecursionError, MemoryError:
            raise InputError(f'Cannot read the limit {text!r:.200}. Write it like "a + 2 * b <= 100".') from None
    return limits


def _parse(text: str, parameters: Mapping[str, Parameter]) -> list[Limit]:
    names = list(parameters)
    # Names such as "sugar (g)" or "lambda" are not Python's, so each is swapped for one that is.
    any_name = "|".join(map(re.escape, sorted(names, key=len, reverse=True)))
    source = re.sub(rf"(?<![\w.])(?:{any_name})(?![\w.])", lambda match: f"_{names.index(match[0])}_", text)
    tree = ast.parse(source.strip().replace("≤", "<=").replace("≥", ">="), mode="eval").body
    if not isinstance(tree, ast.Compare) or not all(isinstance(op, ast.LtE | ast.GtE | ast.Eq) for op in tree.ops):
        raise InputError("compare two sums with <=, >= or ==.")

    limits = []
    sides = [_linear(side, names) for side in [tree.left, *tree.comparators]]
    for operator, (left, right) in zip(tree.ops, pairwise(sides), strict=True):
        weights, bound = (left - right)[:-1], (right - left)[-1]
        if not weights.any() or not np.abs(left - right).max() < 1e100:
            raise InputError("it must name a parameter, and its numbers must be finite.")
        for name in np.array(names, object)[weights != 0]:
            if isinstance(parameters[name], Choice) or parameters[name].when:
                raise InputError(f"{name!r} must be a Float or an Int that is always active.")
        lower = -np.inf if isinstance(operator, ast.LtE) else bound
        upper = np.inf if isinstance(operator, ast.GtE) else bound
        limits.append(Limit(weights, lower, upper, text))
    return limits


def _linear(node: ast.expr, names: list[str]) -> Array:
    """The expression's weight on each parameter, and then its constant."""
    terms = np.zeros(len(names) + 1)
    match node:
        case ast.Constant(value=int() | float() as number):
            terms[-1] = number
        case ast.Name(id=name):
            if not (index := re.fullmatch(r"_(\d+)_", name)) or int(index[1]) >= len(names):
                raise InputError(f"there is no parameter {name!r}. {suggest(name, names)}")
            terms[int(index[1])] = 1
        case ast.UnaryOp(op=ast.UAdd() | ast.USub() as sign):
            terms = _linear(node.operand, names) * (-1 if isinstance(sign, ast.USub) else 1)
        case ast.BinOp(op=ast.Add() | ast.Sub() | ast.Mult() | ast.Div() as operator):
            left, right = _linear(node.left, names), _linear(node.right, names)
            if isinstance(operator, ast.Add | ast.Sub):
                terms = left + right if isinstance(operator, ast.Add) else left - right
            elif not right[:-1].any():
                terms = left * right[-1] if isinstance(operator, ast.Mult) else left / right[-1]
            elif isinstance(operator, ast.Mult) and not left[:-1].any():
                terms = right * left[-1]
            else:
                raise InputError("it must be linear. Tell any other condition as one of the trial's `constraints`.")
        case _:
            raise InputError("use only parameters, numbers, brackets and + - * /.")
    return terms
