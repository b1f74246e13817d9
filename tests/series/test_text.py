import gzip
import io
from itertools import count

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from ergodrift.series import text
from ergodrift.series.read import read

VALUES = np.random.default_rng(0).normal(size=(30, 2)).round(4)
FRAME = pd.DataFrame({"time": np.arange(30) * 0.5, "a": VALUES[:, 0], "b": VALUES[:, 1]})
CSV = FRAME.to_csv(index=False, lineterminator="\n")
HEAD, BODY = CSV.split("\n", 1)
SPACED = BODY.replace(",", "   ")

SPELLINGS = {
    "plain": CSV,
    "byte order mark and CRLF": "\ufeff" + CSV.replace("\n", "\r\n"),
    "CR": CSV.replace("\n", "\r"),
    "doubled line ends": CSV.replace("\n", "\r\r\n"),
    "semicolons": CSV.replace(",", ";"),
    "decimal commas": CSV.replace(",", ";").replace(".", ","),
    "tabs and decimal commas": CSV.replace(",", "\t").replace(".", ","),
    "spaces and decimal commas": CSV.replace(",", " ").replace(".", ","),
    "quoted decimal commas": FRAME.to_csv(index=False, decimal=","),
    "tabs": CSV.replace(",", "\t"),
    "aligned": FRAME.to_string(index=False),
    "comma and space": CSV.replace(",", ", "),
    "quoted": FRAME.to_csv(index=False, quoting=1),
    "row numbers": FRAME.to_csv(),
    "R row names": "time a b\n" + "".join(f'"{i + 1}" {row}\n' for i, row in enumerate(SPACED.splitlines())),
    "trailing separator": CSV.replace("\n", ",\n") + ",,,\n",
    "titles": "Station 12, run 3\n\nLatitude,45.5\nLongitude,7.25\n# a comment\n\n" + CSV,
    "title of three words": "My long title\nSaved by the logger on 3 May\ntime a b\n" + SPACED,
    "units row": HEAD + "\ns,m,K\n" + BODY,
    "group row": ",sensors,\n" + CSV,
    "header in a comment": "# made by savetxt\n# time a b\n" + SPACED,
    "comments among the rows": CSV.replace("\n5.0,", "\n# checkpoint\n\n5.0,"),
    "typographic minus": CSV.replace("-", "−"),
    "time last": FRAME[["a", "b", "time"]].to_csv(index=False),
    "descending": FRAME[::-1].to_csv(index=False),
    "a text column": FRAME.assign(note="ok, #1").to_csv(index=False),
    "an empty column": FRAME.assign(note=np.nan).to_csv(index=False),
    "a step counter": FRAME.assign(step=np.arange(30) * 500)[["step", "time", "a", "b"]].to_csv(index=False),
}


@pytest.mark.parametrize("spelling", SPELLINGS)
def test_spellings_give_the_same_series(load, spelling):
    series = load(SPELLINGS[spelling])
    assert (series.variables, series.step, series.increments) == (("a", "b"), 0.5, 29)
    np.testing.assert_array_equal(series.segments[0], VALUES)


@pytest.mark.parametrize("body", [BODY, SPACED, "Run 7 of the model\n" + BODY])
def test_unnamed_columns(load, body):
    series = load(body)
    assert (series.variables, series.step) == (("x1", "x2"), 0.5)
    np.testing.assert_array_equal(series.segments[0], VALUES)
    np.testing.assert_array_equal(load(body, columns=[3], time="1").segments[0], VALUES[:, 1:])


@pytest.mark.parametrize("index", [False, True])
def test_pandas_column_numbers_are_no_sample(load, index):
    series = load(pd.DataFrame(VALUES).to_csv(index=index))
    np.testing.assert_array_equal(series.segments[0], VALUES)
    assert series.time_unit == "sample"


def test_one_column(load, refusal):
    lines = [f"{value}\n" for value in VALUES[:, 0]]
    for body, name in [("", "x"), ("sea level\n", "sea level")]:
        for rows in ("".join(lines), "".join(lines).replace(".", ",")):
            series = load(body + rows)
            assert series.variables == (name,)
            np.testing.assert_array_equal(series.segments[0], VALUES[:, :1])
    assert load("".join(["x\nnan\n", *lines])).variables == ("x",)
    assert load("".join([*lines[:10], "\n", *lines[11:]])).increments == 27
    pairs = "".join(f"{a},{b}\n" for a, b in np.random.default_rng(0).integers(10, 99, (30, 2)))
    assert "--decimal" in refusal(pairs)
    assert [len(load(pairs, decimal=mark).variables) for mark in ".,"] == [2, 1]


def test_thousands(load, refusal):
    whole = (VALUES[:, 0] * 300 + 5000).round()
    assert "--decimal" in refusal("x\ty\n" + "".join(f"{v:,.0f}\t{i % 7}\n" for i, v in enumerate(whole)))
    rows = "t;x\n" + "".join(f"{i};{v + 0.5:,.1f}\n" for i, v in enumerate(whole))
    for body in (rows, rows.translate(str.maketrans(",.", ".,"))):
        np.testing.assert_array_equal(load(body).segments[0][:, 0], whole + 0.5)


@pytest.mark.parametrize("cell", ["", "NaN", "n/a", "#N/A", ".", "inf", "9.96921e36", "-1e30"])
def test_blanks_and_fill_values_are_gaps(load, cell):
    series = load(CSV.replace(f"5.0,{VALUES[10, 0]}", f"5.0,{cell}"))
    assert [len(segment) for segment in series.segments] == [10, 19]
    assert series.whole.times[series.edges[:-1]].tolist() == [0, 5.5]


def test_a_cell_left_out_between_spaces_shifts_nothing(load):
    series = load("time a b\n" + SPACED.replace(f"{VALUES[10, 0]}", ""), columns=["a"])
    np.testing.assert_array_equal(np.concatenate(series.segments)[:, 0], np.delete(VALUES[:, 0], 10))


@pytest.mark.parametrize(
    ("body", "words"),
    [
        (CSV.replace(f"{VALUES[10, 0]}", "about 3"), ["line 12", "'about 3'", "'a'"]),
        (CSV.replace(f"{VALUES[0, 0]}", "about 3"), ["line 2", "'about 3'"]),
        (BODY.replace(f"{VALUES[0, 0]}", "(0.5)"), ["line 1", "'(0.5)'"]),
        (CSV + "Total,1,2\n", ["line 32", "'Total'"]),
        (CSV + "15.0,1,2,3,4,5\n", ["line 32"]),
        (HEAD + "\n", ["no rows of numbers"]),
        ("", ["no rows of numbers"]),
        (CSV.encode("utf-16").decode("latin-1"), ["UTF-8"]),
        (CSV.replace("a,b", "a,a"), ["several columns", "--columns"]),
        ("1 " * 600_000, ["line is over"]),
        ("1.5," * 20_000, ["transpose"]),
    ],
    ids=count(),
)
def test_faults_are_named(refusal, body, words):
    message = refusal(body)
    assert all(word in message for word in ["data.csv", *words]), message


@pytest.mark.parametrize("block", [40, text.BLOCK])
def test_a_restart_repeats_the_header(load, monkeypatch, block):
    monkeypatch.setattr(text, "BLOCK", block)
    monkeypatch.setattr(text, "TOP_ROWS", 12)
    series = load(CSV + HEAD + "\n" + BODY.split("\n", 10)[-1])
    assert [len(segment) for segment in series.segments] == [30, 20]
    assert "from 14.5 to 5" in series.warnings[0]
    untimed = FRAME[["a", "b"]].to_csv(index=False)
    assert [len(segment) for segment in load(untimed * 2).segments] == [30, 30]


def test_blocks_agree_on_a_column_that_turns_to_text(load, monkeypatch):
    monkeypatch.setattr(text, "BLOCK", 40)
    monkeypatch.setattr(text, "TOP_ROWS", 12)
    body = CSV.replace(",", ";").replace(".", ",")
    np.testing.assert_array_equal(load(body[:400] + body[400:].replace("-", "−")).segments[0], VALUES)


def test_plumed(load, refusal):
    head = "#! FIELDS time a b\n#! SET min_a -pi\n#! SET max_a pi\n#! SET min_b 0\n#! SET max_b 2*pi\n"
    series = load(head + SPACED + head + SPACED + " 15.0 0.", name="COLVAR")
    assert series.periods == {"a": (-np.pi, np.pi), "b": (0, 2 * np.pi)}
    assert (series.variables, series.time_unit, series.increments) == (("a", "b"), "ps", 58)
    assert "FIELDS change" in refusal(head + SPACED + head.replace("a b", "b a") + SPACED)


def test_xvg(load):
    head = '# gmx\n@    xaxis  label "Time (ns)"\n@    yaxis  label "(kJ/mol)"\n@TYPE xy\n'
    series = load(head + '@ s0 legend "LJ (SR)"\n@ s1 legend "Potential"\n' + SPACED + "&\n", name="e.xvg")
    assert (series.variables, series.step, series.time_unit) == (("LJ (SR)", "Potential"), 0.5, "ns")
    assert series.units == {"LJ (SR)": "kJ/mol", "Potential": "kJ/mol"}


def test_names_keep_their_text_and_give_units(load):
    series = load("time (ms)  <b>$x$</b> [µm]  =1+1\n" + SPACED)
    assert series.variables == ("<b>$x$</b> [µm]", "=1+1")
    assert (series.time_unit, series.units) == ("ms", {"<b>$x$</b> [µm]": "µm"})


def test_gzip(tmp_path):
    (tmp_path / "a.csv.gz").write_bytes(gzip.compress(CSV.encode()))
    np.testing.assert_array_equal(read(tmp_path / "a.csv.gz").segments[0], VALUES)


@settings(derandomize=True, deadline=None, max_examples=25)
@given(
    separator=st.sampled_from([",", ";", "\t", " ", " | "]),
    scale=st.integers(-25, 25),
    names=st.booleans(),
    place=st.integers(0, 2),
)
def test_saved_numbers_come_back_exactly(tmp_path_factory, separator, scale, names, place):
    values = np.random.default_rng(1).normal(size=(25, 2)) * 10.0**scale
    saved = io.StringIO()
    header = separator.join(np.insert(np.array(["u", "v"]), place, "t")) * names
    np.savetxt(saved, np.insert(values, place, np.arange(25) / 8, axis=1), delimiter=separator, header=header)
    path = tmp_path_factory.getbasetemp() / "saved.txt"
    path.write_text(saved.getvalue())
    series = read(path)
    assert (series.step, series.variables) == (0.125, ("u", "v") if names else ("x1", "x2"))
    np.testing.assert_array_equal(series.segments[0], values)
