"""The Python examples in the docs run as they are printed."""

import re
from pathlib import Path

import pandas as pd
import pytest

import ergodrift

ROOT = Path(__file__).parents[1]
EXAMPLE = re.compile(r"```python\n(.*?)```", re.S)
# The examples of the other two pages need a GPU and a PLUMED file.
PAGES = [
    path.relative_to(ROOT).as_posix()
    for path in (ROOT / "README.md", *sorted(ROOT.glob("docs/*.md")))
    if EXAMPLE.search(path.read_text(encoding="utf-8")) and path.stem not in ("gpu", "data")
]


@pytest.mark.parametrize("page", PAGES)
def test_examples_run(page, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    data = ergodrift.SDE.catalogue("ornstein_uhlenbeck").simulate(200).values.ravel()
    pd.DataFrame({"sst" if page == "docs/fit.md" else "x": data}).to_csv("data.csv", index=False)
    if page == "docs/tutorial.md":
        ergodrift.fit(ROOT / "resources/elnino.csv").save("elnino_fit/model.nc")
    examples, names = EXAMPLE.findall((ROOT / page).read_text(encoding="utf-8")), {"data": data}
    exec("\n".join(["import ergodrift", *examples]), names)
