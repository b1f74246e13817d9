"""The options that settle what a file leaves open. `fit` and a config's `data` entries share them."""

from typing import Any, Literal

import numpy as np
from pydantic import BaseModel, ConfigDict, Field, field_validator

Column = int | str


class ReadOptions(BaseModel):
    """How to read a measured series. Columns are given by name, or by position counted from 1."""

    model_config = ConfigDict(frozen=True, extra="forbid")

    columns: tuple[Column, ...] | None = Field(
        default=None,
        min_length=1,
        description="The variables. Default: every numeric column but time and track.",
    )
    time: Column | None = Field(
        default=None,
        description="The time column, or several joined by commas (year,month,day), or 'none'. "
        "Default: found from names and contents.",
    )
    dt: float | None = Field(
        default=None,
        gt=0,
        allow_inf_nan=False,
        description="The time between samples. Overrides a time column's step.",
    )
    time_unit: str | None = Field(
        default=None,
        description="The name of the unit of dt or of numeric times. Dates are converted to it: "
        "second, minute, hour, day, week, month or year.",
    )
    track: Column | None = Field(
        default=None, description="The column or NetCDF dimension that tells independent tracks apart."
    )
    missing: tuple[float, ...] | None = Field(
        default=None,
        description="Codes that stand for a missing value, such as -999. Give nan if there are none.",
    )
    date_order: Literal["dmy", "mdy", "ymd"] | None = Field(
        default=None, description="The order of day, month and year in dates such as 01/02/2024."
    )
    decimal: Literal[".", ","] | None = Field(
        default=None, description="The decimal mark of a text file. Default: found from the numbers."
    )
    sheet: Column | None = Field(
        default=None, description="The sheet of a workbook that has several with data."
    )

    @field_validator("columns", "missing", mode="before")
    @classmethod
    def _one_or_several(cls, value: Any) -> Any:
        return None if value is None else np.atleast_1d(np.array(value, dtype=object)).tolist()

    @field_validator("time", mode="before")
    @classmethod
    def _parts_of_a_date(cls, value: Any) -> Any:
        return ",".join(map(str, value)) if isinstance(value, list | tuple) and len(value) <= 6 else value


def option(name: str) -> str:
    """An option as messages name it, for users of the command and of a config alike."""
    return f"--{name.replace('_', '-')} ({name} in a config)"
