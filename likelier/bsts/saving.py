"""Saved analyses. The figures themselves are kept, so a later release with another sampler still shows them.

The store gets a JSON document, and an archive with a Parquet file for each table that the document refers to.
"""

import io
import zipfile
from collections.abc import Mapping
from dataclasses import asdict
from datetime import date
from typing import Any

import numpy as np
import pandas as pd

from likelier import __version__
from likelier.bsts.backtest import Backtest
from likelier.bsts.forecast import Forecast, forecast
from likelier.bsts.impact import Impact, causal_impact
from likelier.bsts.model import Model
from likelier.bsts.moved import Finding, MovedControls
from likelier.bsts.placebos import Placebos
from likelier.bsts.series import count, in_order, numbers, resolve, with_time_index
from likelier.bsts.timeline import show
from likelier.bsts.workings import Workings, workings
from likelier.errors import InputError, StoreError
from likelier.estimate import Estimate
from likelier.storage.analyses import load_analysis, save_analysis
from likelier.storage.store import Store

FORMAT = 1
_CLASSES = {
    kind.__name__: kind for kind in (Impact, Forecast, Estimate, Workings, Placebos, MovedControls, Finding, Backtest)
}


def save(result: Impact | Forecast, name: str, store: Any = None) -> int:
    """Keep a result and the evidence computed for it so far, as the latest version under `name`, which is returned."""
    workings(result)
    with zipfile.ZipFile(tables := io.BytesIO(), "w") as archive:
        encoded = _encode(result, archive)
    document = {"format": FORMAT, "release": __version__, "response": result.response, "headline": result.headline}
    if isinstance(result, Impact):
        document |= {"significant": result.significant, "effect": asdict(result.effect)}
    kind = type(result).__name__.lower()
    return save_analysis(Store.at(store), name, kind, document | {"result": encoded}, tables.getvalue())


def load(name: str, store: Any = None, version: int | None = None) -> Any:
    """The Impact or Forecast saved under `name`, by default its latest version. Nothing is fitted again."""
    saved = load_analysis(Store.at(store), name, version)
    if saved.document["format"] > FORMAT:
        raise StoreError(f"{name!r} was saved by Likelier {saved.document['release']}. Upgrade Likelier to open it.")
    return _decode(saved.document["result"], zipfile.ZipFile(io.BytesIO(saved.data)))


def rerun[Result: (Impact, Forecast)](result: Result, rows: pd.DataFrame) -> Result:
    """The same analysis with these rows added. Where they give a period again, their values replace the old ones."""
    old, frame = result.data, with_time_index(rows)
    if not len(frame) or isinstance(frame.index, pd.DatetimeIndex) != isinstance(old.index, pd.DatetimeIndex):
        raise InputError("A rerun needs at least one row, with the same kind of index as the data that was analysed.")
    names = old.columns.tolist()
    values, index, _ = in_order(numbers(frame, [resolve(name, frame.columns) for name in names]), frame.index, names)
    if isinstance(index, pd.DatetimeIndex):
        index = (
            index.tz_convert(old.index.tz)
            if index.tz and old.index.tz
            else index.tz_localize(None).tz_localize(old.index.tz)
        )
    new = pd.DataFrame(values, index.rename(old.index.name), old.columns)
    data = new.combine_first(old)[names]
    data.attrs = dict(rows.attrs)
    again: Any = (causal_impact if isinstance(result, Impact) else forecast)(data, **result.settings)
    revised = old.index[((data.loc[old.index] != old) & old.notna()).any(axis=1)]
    if len(revised):
        again.warnings.append(
            f"The new rows changed the values of {count(len(revised), result.period)} that had been analysed before, "
            f"from {show(revised[0])} on."
        )
    return again


def _encode(value: Any, archive: zipfile.ZipFile) -> Any:
    """As JSON. Every object in it has one key, which names its type."""

    def encode(each: Any) -> Any:
        return _encode(each, archive)

    match value:
        case np.datetime64():
            return encode(pd.Timestamp(value))
        case np.generic():
            return encode(value.item())
        case None | int() | str():
            return value
        case float():
            return value if np.isfinite(value) else {"float": repr(value)}
        case list():
            return list(map(encode, value))
        case tuple():
            return {"tuple": list(map(encode, value))}
        case Mapping():  # as pairs, since the name of a column need not be text
            return {"dict": [[encode(key), encode(each)] for key, each in value.items()]}
        case pd.Timestamp():
            return {"time": value.isoformat()}
        case date() | pd.Period():
            return value.isoformat() if isinstance(value, date) else {"period": [str(value.start_time), value.freqstr]}
        case pd.Series():
            return {"series": encode([value.tolist(), value.index.tolist(), value.name])}
        case pd.DataFrame():
            member = f"{len(archive.namelist())}.parquet"
            plain = value.set_axis(map(str, range(value.shape[1])), axis=1).rename_axis(None)
            archive.writestr(member, plain.to_parquet(compression="zstd"))
            return {"frame": encode([member, value.columns.tolist(), value.index.name])}
        case Model():
            return {"model": encode(value.to_dict())}
    if type(value).__name__ not in _CLASSES:
        raise InputError(f"Cannot save {value!r}: name columns with text or numbers.")
    return {type(value).__name__: encode(_state(value))}


def _state(value: Any) -> dict[str, Any]:
    if isinstance(value, Estimate):
        return asdict(value)
    if not isinstance(value, Impact | Forecast):
        return vars(value)
    state = {name: each for name, each in vars(value).items() if name not in ("fit", "each")}
    state |= {name: getattr(value, name) for name in ("data", "series", "inclusion")}
    if isinstance(value, Impact) and isinstance(value.settings["response"], list):
        state["each"] = value.each
    return state


def _decode(value: Any, archive: zipfile.ZipFile) -> Any:
    if isinstance(value, list):
        return [_decode(each, archive) for each in value]
    if not isinstance(value, dict):
        return value
    ((kind, content),) = value.items()
    content = _decode(content, archive)
    match kind:
        case "float":
            return float(content)
        case "tuple":
            return tuple(content)
        case "dict":
            return dict(content)
        case "time":
            return pd.Timestamp(content)
        case "period":
            return pd.Period(*content)
        case "series":
            return pd.Series(content[0], content[1], float, content[2])
        case "frame":
            member, columns, index_name = content
            return pd.read_parquet(io.BytesIO(archive.read(member))).set_axis(columns, axis=1).rename_axis(index_name)
        case "model":
            return Model.from_dict(content)
    # What a result would compute on first use is set as well, so it is built without its constructor.
    restored: Any = object.__new__(_CLASSES[kind])
    for name, each in content.items():
        object.__setattr__(restored, name, each)
    return restored
