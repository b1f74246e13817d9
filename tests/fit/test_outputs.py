"""What the command writes and prints, and how the page looks in a browser."""

import os
import re
import shutil
import subprocess
from pathlib import Path

import numpy as np
import pytest

import ergodrift
from ergodrift.bundled import ROOT
from ergodrift.errors import InputError
from fit_cases import command, ou, summary_in, write_csv

NAMES = ["<img src=x onerror=document.title='run'>", "$\\bad{$ & _\x1b[2J"]


@pytest.fixture(scope="module")
def line(tmp_path_factory):
    """A fit of OU(0.5, 0.75): its folder and what it printed."""
    folder = tmp_path_factory.mktemp("line")
    data = write_csv(folder / "ou.csv", t=0.02 * np.arange(100_000), x=ou(100_000, 0.02, 0.5, 0.75))
    return folder / "fit", command(data, "--lags", "1,2", "--out", folder / "fit")


@pytest.fixture(scope="module")
def plane(tmp_path_factory, line):
    """A fit with awkward names and no time, written over an earlier one and beside a user's files."""
    folder = tmp_path_factory.mktemp("plane")
    shutil.copytree(line[0], folder / "fit")
    (folder / "fit/figures/mine.png").write_text("mine")
    (folder / "fit/figures/checks-7.png").write_text("stale")
    with (folder / "fit/.ergodrift-fit").open("a") as manifest:
        manifest.write("\nfigures/checks-7.png")
    data = write_csv(folder / "a.csv", **{name: ou(3000, 0.1, seed=k) for k, name in enumerate(NAMES)})
    return folder / "fit", command(data, "--out", folder / "fit", "--learner", "spectral", "--set", "modes=4")


def test_the_summary_has_the_fit(line):
    summary = summary_in(line[0])
    assert [summary[key] for key in ("variables", "dt", "increments", "stationary")] == [
        ["x"],
        0.02,
        99_999,
        True,
    ]
    assert (summary["verdict"]["grade"], summary["warnings"]) == ("good", [])
    (point,) = summary["model"]["fixed_points"]
    assert point["stable"]
    assert point["slope"] == pytest.approx(-0.5, abs=3 * np.sqrt(2 * 0.5 / 2000))
    for rows in summary["statistics"], summary["time_averages"]:
        assert [row["value"] for row in rows if row["lag"]] == pytest.approx(np.exp([-0.5, -1]), abs=0.06)


def test_every_output_says_that_it_shows_the_square_of_sigma(line):
    folder, printed = line
    diffusion = summary_in(folder)["model"]["diffusion"]
    assert diffusion["convention"].startswith("σσᵀ")
    assert diffusion["mean"][0][0] == pytest.approx(0.75**2, rel=0.03)
    assert ergodrift.load(folder / "model.nc").diffusion([[0.0]]).item() == pytest.approx(0.75**2, rel=0.03)
    for text in printed, (folder / "report.html").read_text(encoding="utf-8"):
        square, root = re.search(
            r"σσᵀ is ([\d.]+) per time unit, so σ is (0\.\d+)", " ".join(text.split())
        ).groups()
        assert [float(square), float(root)] == pytest.approx([0.75**2, 0.75], rel=0.03)


def test_without_a_time_rates_are_per_sample(plane):
    folder, printed = plane
    summary = summary_in(folder)
    assert (summary["time_unit"], summary["dt"], summary["model"]["learner"]["modes"]) == ("sample", 1, 4)
    assert "per sample" in " ".join(printed.split())
    assert "per sample" in (folder / "report.html").read_text(encoding="utf-8")


def test_names_stay_text(plane):
    assert summary_in(plane[0])["variables"] == NAMES
    assert "\x1b" not in plane[1]
    assert "<img src=x" not in (plane[0] / "report.html").read_text(encoding="utf-8")


def test_a_new_fit_replaces_only_an_earlier_fit(plane):
    figures = {path.name for path in (plane[0] / "figures").iterdir()}
    drawn = {
        f"{name}.{kind}" for name in ("model", "checks-1", "checks-2", "record") for kind in ("png", "pdf")
    }
    assert figures == drawn | {"mine.png", "captions.json"}
    assert {path.name for path in plane[0].iterdir()} == {
        "model.nc",
        "summary.json",
        "report.html",
        "figures",
        ".ergodrift-fit",
    }


@pytest.mark.parametrize("name", ["report.html", "figures", "figures/model.png"])
def test_a_users_file_is_never_overwritten(tmp_path, name):
    (tmp_path / name).parent.mkdir(exist_ok=True)
    (tmp_path / name).write_text("mine")
    data = write_csv(tmp_path / "a.csv", x=ou(200, 0.1))
    with pytest.raises(InputError, match="not from an earlier fit"):
        command(data, "--out", tmp_path, "--learner", "linear")
    assert (tmp_path / name).read_text() == "mine"
    assert not (tmp_path / "model.nc").exists()


def test_the_tutorial_finds_the_year(tmp_path):
    command(ROOT / "resources/elnino.csv", "--out", tmp_path)
    summary = summary_in(tmp_path)
    assert (summary["variables"], summary["time_unit"], summary["increments"]) == (["sst"], "month", 731)
    assert summary["model"]["season"]["period"] == pytest.approx(12, abs=0.02)
    assert summary["record"]["total_variance"] == pytest.approx([5.04], abs=0.01)
    assert summary["time_averages"][1]["value"] == pytest.approx(1.17, abs=0.02)


def test_the_yield_gets_a_report_without_statistics(tmp_path):
    if not (data := os.environ.get("ERGODRIFT_TEST_DATA")):
        pytest.skip("ERGODRIFT_TEST_DATA is not set")
    assert "withheld" in command(Path(data, "10yrCMrate.csv"), "--out", tmp_path)
    assert summary_in(tmp_path)["statistics"] is None


PROBE = """<script>addEventListener("load", () => document.body.dataset.seen = [
  document.title == "run",
  document.images.length,
  [...document.images].every(image => image.naturalWidth > 0),
  document.documentElement.scrollWidth <= innerWidth
    && [...document.querySelectorAll("pre")].every(text => text.scrollWidth <= text.clientWidth),
  document.querySelector("#verdict").offsetTop < 300,
  document.querySelector("h1").textContent.includes("<img src=x"),
  performance.getEntriesByType("resource").length
].join(" "))</script>"""


def test_the_page_works_in_a_browser(plane, tmp_path):
    if not (browser := shutil.which("chromium") or shutil.which("chromium-browser")):
        pytest.skip("chromium is not on PATH")
    page = tmp_path / "alone.html"
    page.write_text((plane[0] / "report.html").read_text(encoding="utf-8") + PROBE, encoding="utf-8")
    flags = "--headless --disable-gpu --disable-quic --no-first-run --disable-background-networking "
    flags += "--disable-component-update --disable-sync --window-size=500,900 --dump-dom"
    flags += " --no-sandbox" * (hasattr(os, "geteuid") and os.geteuid() == 0)
    arguments = [browser, *flags.split(), f"--user-data-dir={tmp_path / 'profile'}", page.as_uri()]
    shown = subprocess.run(arguments, capture_output=True, encoding="utf-8", timeout=120, check=True).stdout
    # No name ran, four figures load, nothing overflows, the verdict leads, and nothing is fetched.
    assert re.search(r'data-seen="(.*?)"', shown)[1] == "false 4 true true true true 0"
