"""The commands for time series: impact, forecast, backtest, power and report."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

from typer import Argument, Option

from likelier.cli.shared import JsonOption, StoreOption, print_json, say

if TYPE_CHECKING:
    import pandas as pd

    from likelier.bsts.model import Model

File = Annotated[str, Argument(metavar="FILE", help="CSV, TSV, Excel or Parquet, wide or long.")]
Response = Annotated[
    list[str], Option(metavar="COLUMN", help="The series to analyse. Repeat it for the sum of several.")
]
Horizon = Annotated[int, Option(metavar="N", help="How many periods to predict.")]
Controls = Annotated[list[str] | None, Option(metavar="COLUMN", help="Use only these controls. May be repeated.")]
NoControls = Annotated[bool, Option("--no-controls", help="Predict from the series' own past alone.")]
Level = Annotated[float, Option(help="Of the intervals.")]
Draws = Annotated[int, Option(help="From the posterior.")]
Seed = Annotated[int, Option(help="The same seed gives the same answer.")]

Family = Annotated[str, Option(help="Of the noise: gaussian, student, poisson, negative_binomial or binomial.")]
Scale = Annotated[str, Option(help="On which the parts add up: linear or log.")]
Exposure = Annotated[str | None, Option(metavar="COLUMN", help="What a count is out of.")]

type Report = Annotated[Path | None, Option(metavar="FILE", help="Write the report, with its checks, as HTML.")]
Chart = Annotated[Path | None, Option(metavar="FILE", help="Write the chart as .png, .svg or .pdf.")]
TableFile = Annotated[Path | None, Option(metavar="FILE", help="Write the table as .csv or .json.")]
Save = Annotated[str | None, Option(metavar="NAME", help="Keep it in the store. Earlier versions stay.")]
WithPlacebos = Annotated[bool, Option("--placebos", help="Also run the analysis where nothing was done.")]

Time = Annotated[str | None, Option(metavar="COLUMN", help="The file's column of dates, if it is not found.")]
By = Annotated[list[str] | None, Option(metavar="COLUMN", help="In long form, the column that names the series.")]
Sheet = Annotated[str | None, Option(metavar="NAME", help="The worksheet, if several hold tables.")]
DayFirst = Annotated[bool | None, Option("--day-first/--month-first", help="How to read 05/01/2026, if both fit.")]
Decimal = Annotated[str | None, Option(metavar="MARK", help="The decimal mark, . or , if both fit.")]


def impact(
    file: File,
    response: Response,
    start: Annotated[str, Option(metavar="DATE", help="The first affected period.")],
    end: Annotated[str | None, Option(metavar="DATE", help="The last affected period. Default: the last row.")] = None,
    fit_end: Annotated[str | None, Option(metavar="DATE", help="The last period to learn from.")] = None,
    control: Controls = None,
    no_controls: NoControls = False,
    placebos: WithPlacebos = False,
    as_json: JsonOption = False,
    report: Report = None,
    chart: Chart = None,
    table: TableFile = None,
    save: Save = None,
    store: StoreOption = None,
    level: Level = 0.95,
    family: Family = "auto",
    scale: Scale = "auto",
    exposure: Exposure = None,
    draws: Draws = 1000,
    seed: Seed = 0,
    time: Time = None,
    by: By = None,
    sheet: Sheet = None,
    day_first: DayFirst = None,
    decimal: Decimal = None,
) -> None:
    """Measure what an intervention did to a series."""
    from likelier import causal_impact

    data = _read(file, time, by, sheet, day_first, decimal)
    result = causal_impact(
        data,
        response,
        start,
        end=end,
        fit_end=fit_end,
        controls=[] if no_controls else control,
        model=_model(family, scale, exposure),
        level=level,
        draws=draws,
        seed=seed,
    )
    _add_notes(result, data)
    _deliver(result, as_json, chart, table, report=report, placebos=placebos, save=save, store=store)


def forecast(
    file: File,
    response: Annotated[str, Option(metavar="COLUMN", help="The series to predict.")],
    horizon: Horizon,
    control: Controls = None,
    no_controls: NoControls = False,
    as_json: JsonOption = False,
    report: Report = None,
    chart: Chart = None,
    table: TableFile = None,
    save: Save = None,
    store: StoreOption = None,
    level: Level = 0.95,
    family: Family = "auto",
    scale: Scale = "auto",
    exposure: Exposure = None,
    draws: Draws = 1000,
    seed: Seed = 0,
    time: Time = None,
    by: By = None,
    sheet: Sheet = None,
    day_first: DayFirst = None,
    decimal: Decimal = None,
) -> None:
    """Predict the periods after a series' last known value."""
    import likelier

    data = _read(file, time, by, sheet, day_first, decimal)
    controls, model = [] if no_controls else control, _model(family, scale, exposure)
    result = likelier.forecast(
        data, response, horizon, controls=controls, model=model, level=level, draws=draws, seed=seed
    )
    _add_notes(result, data)
    _deliver(result, as_json, chart, table, report=report, save=save, store=store)


def backtest(
    file: File,
    response: Response,
    horizon: Horizon,
    origins: Annotated[int, Option(metavar="N", help="How many past forecasts to make.")] = 10,
    compare: Annotated[bool, Option("--compare", help="Try a few simpler models too.")] = False,
    control: Controls = None,
    no_controls: NoControls = False,
    as_json: JsonOption = False,
    chart: Chart = None,
    table: TableFile = None,
    level: Level = 0.95,
    family: Family = "auto",
    scale: Scale = "auto",
    exposure: Exposure = None,
    draws: Draws = 1000,
    seed: Seed = 0,
    time: Time = None,
    by: By = None,
    sheet: Sheet = None,
    day_first: DayFirst = None,
    decimal: Decimal = None,
) -> None:
    """See how well the model would have predicted the past."""
    import likelier

    result = likelier.backtest(
        _read(file, time, by, sheet, day_first, decimal),
        response,
        horizon,
        origins=origins,
        controls=[] if no_controls else control,
        model=_model(family, scale, exposure),
        compare=compare,
        level=level,
        draws=draws,
        seed=seed,
    )
    _deliver(result, as_json, chart, table)


def power(
    file: File,
    response: Annotated[
        list[str] | None, Option(metavar="COLUMN", help="What to treat. Default: rank the markets.")
    ] = None,
    duration: Annotated[list[int] | None, Option(metavar="N", help="In periods. May be repeated.")] = None,
    market: Annotated[list[str] | None, Option(metavar="COLUMN", help="Rank only these. May be repeated.")] = None,
    chance: Annotated[float, Option("--power", help="The chance with which the effect is to be found.")] = 0.8,
    control: Controls = None,
    no_controls: NoControls = False,
    as_json: JsonOption = False,
    chart: Chart = None,
    table: TableFile = None,
    level: Level = 0.95,
    seed: Seed = 0,
    time: Time = None,
    by: By = None,
    sheet: Sheet = None,
    day_first: DayFirst = None,
    decimal: Decimal = None,
) -> None:
    """Find the smallest effect that an experiment would show, and where to run it."""
    import likelier

    data, controls = _read(file, time, by, sheet, day_first, decimal), [] if no_controls else control
    result = likelier.power(
        data, response, duration, markets=market, controls=controls, power=chance, level=level, seed=seed
    )
    _deliver(result, as_json, chart, table)


def report(
    name: Annotated[str, Argument(metavar="NAME", help="A saved analysis. `likelier list` shows them.")],
    page: Annotated[Path | None, Argument(metavar="[FILE]", help="Write the report there, as HTML.")] = None,
    version: Annotated[int | None, Option(metavar="N", help="Default: the latest.")] = None,
    rows: Annotated[str | None, Option(metavar="FILE", help="Rerun with these rows, and save a new version.")] = None,
    placebos: WithPlacebos = False,
    as_json: JsonOption = False,
    chart: Chart = None,
    table: TableFile = None,
    store: StoreOption = None,
    time: Time = None,
    by: By = None,
    sheet: Sheet = None,
    day_first: DayFirst = None,
    decimal: Decimal = None,
) -> None:
    """Show a saved analysis again, or rerun it with new rows."""
    from likelier.bsts.saving import load, rerun

    result = load(name, store, version)
    if rows:
        result = rerun(result, _read(rows, time, by, sheet, day_first, decimal))
    _deliver(result, as_json, chart, table, report=page, placebos=placebos, save=rows and name, store=store)


COMMANDS = (impact, forecast, backtest, power, report)


def _read(
    file: str, time: str | None, by: list[str] | None, sheet: str | None, day_first: bool | None, decimal: str | None
) -> pd.DataFrame:
    from likelier import read_series

    return read_series(file, time=time, by=by, sheet=sheet, day_first=day_first, decimal=decimal)


def _add_notes(result: Any, data: pd.DataFrame) -> None:
    result.assumptions += [note for note in data.attrs.get("notes", ()) if note not in result.assumptions]


def _model(family: str, scale: str, exposure: str | None) -> Model | None:
    from likelier.bsts.model import DEFAULT, Model

    model = Model(family=family, scale=scale, exposure=exposure)
    return None if model == DEFAULT else model


def _deliver(
    result: Any,
    as_json: bool,
    chart: Path | None,
    table: Path | None,
    *,
    report: Path | None = None,
    placebos: bool = False,
    save: str | None = None,
    store: str | None = None,
) -> None:
    """Write what was asked for. The result is saved last, so that a command that fails changes nothing in the store."""
    from likelier.reports.files import write_chart, write_table

    if chart:
        say(f"Wrote {write_chart(result, chart)}")
    if table:
        say(f"Wrote {write_table(result, table)}")
    if report:
        say(f"Wrote {result.report(report)}")
    evidence = result.placebos() if (placebos or (report and not as_json)) and hasattr(result, "placebos") else None
    if save:
        say(f"Saved version {result.save(save, store)} of {save!r}.")
    if as_json:
        print_json(result.to_dict() | ({"placebos": evidence.to_dict()} if evidence else {}))
    else:
        print(f"{result.summary()}\n\nChecks\n{evidence.summary()}" if evidence else result.summary())
