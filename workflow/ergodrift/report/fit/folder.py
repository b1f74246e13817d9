"""Writes a fit's folder, without touching any file that an earlier fit did not write."""

import json
import warnings
from collections.abc import Sequence
from pathlib import Path
from tempfile import TemporaryDirectory

import xarray as xr

from ergodrift.errors import InputError
from ergodrift.files.atomic import replacing
from ergodrift.models.dynamics import Dynamics
from ergodrift.report.fit.figures import plates
from ergodrift.report.fit.page import fit_page
from ergodrift.report.fit.summary import summarise
from ergodrift.report.fit.verdict import judged
from ergodrift.report.page import embedded_figures
from ergodrift.report.style import save
from ergodrift.storage.artifacts import save_model

MAIN_FILES = ("model.nc", "report.html", "summary.json")
# Lists the files in the folder that are ours to replace.
MANIFEST = ".ergodrift-fit"


def write_fit(model: Dynamics, assessment: xr.Dataset, folder: Path) -> None:
    """model.nc, summary.json, report.html and figures/. All are made before the first is put in place."""
    check_folder(folder)
    folder.mkdir(parents=True, exist_ok=True)
    with TemporaryDirectory(prefix=".partial-", dir=folder) as name:
        draft, summary = Path(name), summarise(model, assessment)
        save_model(judged(model, assessment), draft / "model.nc")
        text = json.dumps(summary, indent=2, ensure_ascii=False, allow_nan=False)
        (draft / "summary.json").write_text(text + "\n", encoding="utf-8")
        with warnings.catch_warnings():
            # The font lacks some scripts. Captions and tables still show such a name.
            warnings.filterwarnings("ignore", "Glyph .* missing from font")
            save(plates(model, assessment), draft / "figures")
        page = fit_page(summary, embedded_figures(draft / "figures"))
        (draft / "report.html").write_text(page, encoding="utf-8")

        figures = sorted(f"figures/{path.name}" for path in (draft / "figures").iterdir())
        check_folder(folder, figures)
        earlier = _earlier(folder)
        _record(folder, {*earlier, *figures, *MAIN_FILES})
        (folder / "figures").mkdir(exist_ok=True)
        for path in (folder / "figures").iterdir():
            if f"figures/{path.name}" in earlier - set(figures):
                path.unlink()
        for file in *figures, *MAIN_FILES:
            (draft / file).replace(folder / file)
        _record(folder, {*figures, *MAIN_FILES})


def check_folder(folder: Path, files: Sequence[str] = MAIN_FILES) -> None:
    """Refuse a folder that cannot be written, or in which one of `files` is somebody else's."""
    try:
        with TemporaryDirectory(dir=next(path for path in (folder, *folder.parents) if path.exists())):
            earlier = _earlier(folder)
    except OSError as error:
        raise InputError(f"{folder}: cannot write there ({error.strerror}). Choose another --out.") from None
    taken = [file for file in files if (folder / file).exists() and file not in earlier]
    for file in taken + ["figures"] * (folder / "figures").is_file():
        raise InputError(
            f"{folder / file} is not from an earlier fit, and would be lost. Move it, or change --out."
        )


def _earlier(folder: Path) -> set[str]:
    manifest = folder / MANIFEST
    return set(manifest.read_text(encoding="utf-8").splitlines()) if manifest.exists() else set()


def _record(folder: Path, files: set[str]) -> None:
    with replacing(folder / MANIFEST) as partial:
        partial.write_text("\n".join(sorted(files)), encoding="utf-8")
