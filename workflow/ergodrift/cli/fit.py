"""`ergodrift fit`."""

from functools import partial
from pathlib import Path
from typing import Annotated, Any

from typer import Argument, Option, echo

from ergodrift.cli.questions import Accuracy, Forcings, Metastability, Observables, Passages, questions
from ergodrift.cli.values import grouped, listed, number, times
from ergodrift.errors import InputError

_reading = partial(grouped, "Reading the data")
_learning = partial(grouped, "Learning", show_default=True)


def fit(
    files: Annotated[
        list[Path], Argument(metavar="FILE...", help="The series. Each file is a separate track.")
    ],
    lags: Annotated[
        str | None, Option(metavar="T1,T2", help="Times at which to give autocorrelations.")
    ] = None,
    out: Annotated[
        Path | None, Option(metavar="DIR", help="The output folder. Default: the file's name + _fit.")
    ] = None,
    columns: Annotated[
        str | None, _reading("--columns", "A,B", "The variables, by name or by position from 1.")
    ] = None,
    time: Annotated[
        str | None, _reading("--time", "COLUMN", "The time column, several joined by commas, or none.")
    ] = None,
    dt: Annotated[
        str | None,
        _reading("--dt", "STEP", "The time between samples, such as 0.1 or 1/12. Overrides --time."),
    ] = None,
    time_unit: Annotated[
        str | None, _reading("--time-unit", "UNIT", "The unit of time. Dates are converted to it.")
    ] = None,
    track: Annotated[
        str | None, _reading("--track", "COLUMN", "The column or dimension that tells tracks apart.")
    ] = None,
    missing: Annotated[
        str | None, _reading("--missing", "CODES", "Codes for a missing value, such as -999, or nan.")
    ] = None,
    date_order: Annotated[
        str | None, _reading("--date-order", "ORDER", "dmy, mdy or ymd, for dates such as 01/02/2024.")
    ] = None,
    decimal: Annotated[str | None, _reading("--decimal", "MARK", "The decimal mark of a text file.")] = None,
    sheet: Annotated[str | None, _reading("--sheet", "SHEET", "The sheet of a workbook.")] = None,
    learner: Annotated[
        str | None,
        _learning("--learner", "NAME", "auto, linear, terms, spectral, relu or ball. Default: auto."),
    ] = None,
    model_file: Annotated[
        Path | None, _learning("--model", "FILE", "Your own equation, written like a system in a config.")
    ] = None,
    fixed: Annotated[
        str | None, _learning("--fixed", "A,B", "Parameters of --model that keep their values.")
    ] = None,
    measurement_noise: Annotated[
        str | None, _learning("--measurement-noise", "SD", "The size of the measurement error, or auto.")
    ] = None,
    exposure: Annotated[
        str | None,
        _learning("--exposure", "SHARE", "The share of its step over which a sample is a mean."),
    ] = None,
    bounds: Annotated[
        list[str] | None,
        _learning(
            "--bounds", "NAME=LOW:HIGH", "Limits that the model keeps: x=0:1, or x=0: for no upper one."
        ),
    ] = None,
    settings: Annotated[
        list[str] | None,
        _learning(
            "--set", "NAME=VALUE", "Any setting of the learner, as in season=12 or detrend=true. Repeatable."
        ),
    ] = None,
    seed: Annotated[int, _learning("--seed", "N", "Seeds the learner and the checks.")] = 0,
    forcings: Forcings = None,
    passages: Passages = None,
    observables: Observables = None,
    accuracy: Accuracy = "0.05",
    metastability: Metastability = None,
) -> None:
    """Learn an SDE from a measured series, check it against the data, and write a report."""
    from ergodrift.fitting import configure, learn_series, read_for
    from ergodrift.learn.samples import Samples
    from ergodrift.report.fit.folder import check_folder, write_fit
    from ergodrift.report.fit.summary import summarise
    from ergodrift.report.fit.terminal import brief
    from ergodrift.validation.assess import assess

    options: dict[str, Any] = {
        "columns": listed(columns),
        "time": time,
        "dt": None if dt is None else number("--dt", dt),
        "time_unit": time_unit,
        "track": track,
        "missing": listed(missing),
        "date_order": date_order,
        "decimal": decimal,
        "sheet": sheet,
    }
    learning = {
        "model": model_file and _equation(model_file),
        "fixed": listed(fixed),
        "measurement_noise": measurement_noise and _setting(f"measurement_noise={measurement_noise}")[1],
        "exposure": exposure and number("--exposure", exposure),
    }
    options |= {name: value for name, value in learning.items() if value is not None}
    if bounds:
        options["bounds"] = dict(map(_bound, bounds))
    reading, chosen = configure(learner, options | dict(map(_setting, settings or [])))
    delays, asked = times(lags), questions(forcings, passages, observables, accuracy, metastability)

    series = read_for(chosen, list(files), reading)
    folder = out or Path(f"{files[0].stem}_fit")
    check_folder(folder)
    model = learn_series(Samples.from_series(series), chosen, seed)
    assessment = assess(model, series, delays, seed, questions=asked)
    write_fit(model, assessment, folder)
    echo(f"{brief(summarise(model, assessment))}\n\nReport: {folder / 'report.html'}")


def _equation(path: Path) -> Any:
    from ergodrift.files.settings import read_settings, read_text

    return read_text(path) if path.suffix == ".txt" else read_settings(path)


def _bound(text: str) -> tuple[str, tuple[float | None, ...]]:
    name, _, sides = text.rpartition("=")
    if not name or sides.count(":") != 1:
        raise InputError(
            f"--bounds: write NAME=LOW:HIGH, as in x=0:1, or x=0: for an open side, not {text!r}."
        )
    open_sides = "", "inf", "-inf"
    return name, tuple(
        None if side.strip() in open_sides else number("--bounds", side) for side in sides.split(":")
    )


def _setting(text: str) -> tuple[str, Any]:
    """Lists and mappings are written as in a config. Words stay text, for the learner to interpret."""
    import yaml

    def with_nulls(value: Any) -> Any:
        if isinstance(value, dict):
            return {key: with_nulls(entry) for key, entry in value.items()}
        if isinstance(value, list):
            return list(map(with_nulls, value))
        return None if value == "null" else value

    name, equals, value = text.partition("=")
    try:
        parsed = yaml.load(value if equals else "true", yaml.BaseLoader)
        return name.strip().replace("-", "_"), with_nulls(parsed)
    except (yaml.YAMLError, RecursionError):
        raise InputError(
            f"--set {name}: cannot read {value!r}. Write a list as [a, b], a mapping as {{x: 1}}."
        ) from None
