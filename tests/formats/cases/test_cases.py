import csv
import gzip
import io
from unittest.mock import patch

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from bninfer import BninferError, FormatError, Network, read_cases
from bninfer.formats.cases.columns import Column
from bninfer.formats.cases.csv_writer import header_line, lines, numbers_column
from bninfer.formats.cases.grid import Reading
from bninfer.formats.cases.read import read_sheets

CLEAN = "Rain,Pain,Dose\nTrue,None,1\nFalse,NA,2\n,Très fort,1\nTrue,None,\n"

VARIANTS = {
    "semicolons": CLEAN.replace(",", ";"),
    "tabs": CLEAN.replace(",", "\t"),
    "bars": CLEAN.replace(",", "|"),
    "byte-order mark": "\ufeff" + CLEAN,
    "mark and quotes": '\ufeff"Rain"' + CLEAN[4:],
    "Windows line ends": CLEAN.replace("\n", "\r\n"),
    "old Mac line ends": CLEAN.replace("\n", "\r"),
    "no last line end": CLEAN[:-1],
    "stray spaces": CLEAN.replace(",", " , ").replace("\n", "\xa0\n"),
    "empty rows": "\n" + CLEAN.replace("\n", "\n\n  \n") + ",,\n , ,\n",
    "title": "Trial 7\n\n" + CLEAN,
    "padded title": "Trial, second arm;;\n;;\n" + CLEAN.replace(",", ";"),
    "Excel's separator line": "sep=;\n" + CLEAN.replace(",", ";"),
    "capitals": CLEAN.replace("True", "TRUE").replace("False", "FALSE"),
    "decimal point": CLEAN.replace("1", "1.0", 1),
    "decimal comma": CLEAN.replace(",", ";").replace("1", "1,0", 1),
    "margins": "".join(f",{line},\n" for line in CLEAN.splitlines()),
    "row labels": "".join(f"{n or ''},{line}\n" for n, line in enumerate(CLEAN.splitlines())),
    "short last row": CLEAN[:-2],
}


def trial():
    net = Network()
    net.add("Rain", 0.5)
    net.add("Pain", [0.2, 0.3, 0.5], states=["NA", "None", "Très fort"])
    net.add("Dose", [0.5, 0.5], states=[1, 2])
    return net


def read(text, *network, **options):
    return read_cases(io.BytesIO(text.encode()), *network, **options)


def cells(frame):
    return frame.astype(object).where(frame.notna(), None).to_dict("list")


EXPECTED = {
    "Rain": [True, False, None, True],
    "Pain": ["None", "NA", "Très fort", "None"],
    "Dose": [1, 2, 1, None],
}


@pytest.mark.parametrize("network", [None, trial()])
@pytest.mark.parametrize("variant", VARIANTS)
def test_a_file_as_people_save_it_reads_like_the_clean_one(variant, network):
    frame = read(VARIANTS[variant], network)
    pain = EXPECTED["Pain"] if network else ["None", None, "Très fort", "None"]
    assert cells(frame) == EXPECTED | {"Pain": pain}
    pd.testing.assert_frame_equal(frame.reset_index(drop=True), read(CLEAN, network))


def test_a_network_settles_letter_case_and_marks_for_empty_cells():
    assert cells(read(CLEAN.upper(), trial())) == EXPECTED
    marked = CLEAN.replace("\n,", "\nNA,").replace(",\n", ",?\n")
    assert cells(read(marked, trial())) == EXPECTED
    assert cells(read(marked))["Rain"] == EXPECTED["Rain"]
    assert cells(read(marked, missing=["NA", "?"]))["Rain"] == EXPECTED["Rain"]


def test_paths_gzip_text_streams_and_encodings(tmp_path):
    (tmp_path / "a.csv.gz").write_bytes(gzip.compress(CLEAN.encode()))
    assert cells(read_cases(tmp_path / "a.csv.gz", trial())) == EXPECTED
    for stream in (io.StringIO(CLEAN), io.BytesIO(CLEAN.encode())):
        assert cells(read_cases(stream, trial())) == EXPECTED
        assert not stream.closed
    for encoding in ("cp1252", "utf-16"):
        (tmp_path / "b.csv").write_text(CLEAN, encoding)
        with pytest.raises(FormatError, match=r"b\.csv: it is not utf-8 text.*encoding"):
            read_cases(tmp_path / "b.csv", encoding="utf-8")
        assert cells(read_cases(tmp_path / "b.csv", trial())) == EXPECTED


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("", "no header"),
        ("Title\n\n" + CLEAN + "Maybe,NA,1\n", "row 8, column 'Rain': Rain has no state 'Maybe'"),
        (CLEAN + "True,Très, fort,1\n", "row 6 has 4 cells, and the header 3"),
        (CLEAN + 'True,"NA,1\nTrue,NA,1\n', "row 6.*double quotes"),
        (CLEAN.replace("Dose", "rain"), "Two columns stand for Rain"),
        (CLEAN.split("\n", 1)[1], "No column is named after a variable"),
    ],
)
def test_a_fault_names_its_place(text, message):
    with pytest.raises(FormatError, match=message):
        read(text, trial())


def test_what_is_no_file(tmp_path):
    for file in (tmp_path / "absent.csv", tmp_path, [[1, 2]]):
        with pytest.raises(BninferError):
            read_cases(file)


def test_letter_case_that_may_matter_is_left_as_text():
    frame = read("Gene,Id\nAA,1\nAa,2\naa,3\n", ignore="Id")
    assert cells(frame) == {"Gene": ["AA", "Aa", "aa"]} and frame["Gene"].dtype != "category"


def test_parts_hold_every_row_once():
    text = "A,B\n" + "".join(f"{n},{n % 3}\n" for n in range(1000))
    parts = list(read_sheets(io.StringIO(text), Reading([], 400)))
    assert max(len(part.rows) for part in parts) == 200
    found = [p.column(0).labels[code] for p in parts for code in p.column(0).codes]
    assert found == list(map(str, range(1000)))


@given(st.text(",;\t\"' \n\r\x00\ufeffRainTue1.=", max_size=40), st.booleans())
def test_any_text_is_read_or_refused(text, with_network):
    try:
        frame = read("Rain" * with_network + text, trial() if with_network else None)
    except BninferError as error:
        assert str(error).startswith("<file>")
    else:
        assert frame.columns.is_unique


awkward = st.text("=+-@' \t\r\n,;\"|aA1.é高\ufeff", max_size=4)


@given(
    st.lists(awkward.filter(str.strip), min_size=2, max_size=3, unique=True),
    st.lists(awkward, min_size=1, max_size=5, unique=True),
)
def test_names_and_states_stay_text_and_read_back(names, states):
    net = Network()
    for name in names:
        net.add(name, np.full(len(states), 1 / len(states)), states=states)
    written = header_line(names) + lines([Column(np.arange(len(states)), states)] * len(names))
    assert cells(read_cases(io.BytesIO(written), net)) == dict.fromkeys(names, states)
    for row in csv.reader(io.StringIO(written.decode(), newline="")):
        for cell in row:
            if cell.lstrip().startswith(("=", "+", "-", "@")):
                float(cell)


def test_numbers_keep_every_digit_and_long_labels_every_byte():
    numbers = numbers_column(np.array([1 / 3, np.nan, -np.inf]))
    written = lines([numbers, Column(np.array([1, 0, -1]), ["x" * 50, "=1+1"])])
    assert bytes(written).decode() == f"{1 / 3},'=1+1\n,{'x' * 50}\n-inf,\n"


@given(st.lists(st.floats()), st.sampled_from(",\t"))
def test_any_number_reads_back_to_the_same_bits(numbers, separator):
    values = np.array([numbers, numbers[::-1]]).T  # so that no column is contiguous
    written = bytes(lines(list(map(numbers_column, values.T)), separator)).decode()
    rows = [line.split(separator) for line in written.splitlines()]
    assert [[repr(float(x)) if x else "" for x in row] for row in rows] == [
        ["" if np.isnan(x) else repr(x) for x in row] for row in values.tolist()
    ]


@given(
    st.lists(st.sampled_from(["", "x" * 7, "x" * 15, "x" * 23]), min_size=1, max_size=4),
    st.lists(st.text("abé", max_size=3), min_size=1, max_size=5),
    st.sampled_from(["object", "string[python]", "string[pyarrow]"]),
    st.sampled_from([0, 5, 200]),
    st.booleans(),
)
def test_a_long_column_of_text_is_coded_exactly(stems, ends, dtype, others, masked):
    if "pyarrow" in dtype:
        pytest.importorskip("pyarrow")
    labels = [stem + end for stem in stems for end in ends] + list(map(str, range(others)))
    rng = np.random.default_rng(0)
    series = pd.Series([labels[i] for i in rng.integers(0, len(labels), 11_000)], dtype=dtype)
    series = series.mask(rng.random(len(series)) < 0.2 * masked)[3:]
    column = Column.of(series)
    expected = series.astype(object).where(series.notna(), None).tolist()
    assert column.recoded(column.labels, None, object).tolist() == expected


@pytest.mark.parametrize("header", ["A", "A,B"])
@pytest.mark.parametrize("odd", ["", " ", '""', '"x\ny"', "```", "[2, 5]", ",", "é"])
def test_an_odd_row_reads_alike_wherever_a_batch_ends(header, odd, monkeypatch):
    def read(rows_at_once):
        monkeypatch.setattr("bninfer.formats.cases.grid._ROWS_AT_ONCE", rows_at_once)
        monkeypatch.setattr("bninfer.formats.cases.grid._CELLS_AT_ONCE", 4 * rows_at_once)
        (sheet,) = read_sheets(io.StringIO(text), Reading(["A"]))
        codes, labels, _ = sheet.column(0)
        return sheet.rows.tolist(), [labels[code] if code >= 0 else None for code in codes]

    rows = [f"{n}{',b' * (header != 'A')}" for n in range(130)]
    text = "\n".join([header, *rows, odd, *rows[:5], odd, odd, ""])
    whole = read(1000)  # One batch, which holds the header and so is read row by row.
    assert len(whole[0]) >= 135
    assert all(read(size) == whole for size in (1, 2, 3, 7))


CELLS = ["", " ", "a", " a", '"a"', '""', "é", "\0", "x" * 7, "x" * 15, "x" * 15 + "y", "x" * 40]
ODD_CELLS = ['"a,a"', '"a\na"', '"a\r\n"', '"a""a"', 'a"a', '"a', "[2, 5]", "a\r", "a,a", "```"]


@given(
    st.lists(st.sampled_from(CELLS), min_size=1, max_size=4),
    st.lists(st.tuples(st.integers(0, 899), st.sampled_from(ODD_CELLS)), max_size=2),
    st.integers(1, 3),
    st.sampled_from(["\n", "\r\n"]),
    st.sampled_from([np.inf, 130]),
    st.booleans(),
)
def test_repeated_cells_read_as_they_do_one_by_one(usual, odd, width, end, most_cells, are_steps):
    def read():
        reading = Reading(["A"], most_cells, rows_are_steps=are_steps)
        try:
            return [
                (x.rows.tolist(), [x.column(p).values().tolist() for p in range(len(x.names))])
                for x in read_sheets(io.StringIO(text), reading)
            ]
        except FormatError as error:
            return str(error)

    picked = [usual[i] for i in np.random.default_rng(0).integers(0, len(usual), 900)]
    for place, cell in odd:
        picked[place] = cell
    rows = [",".join(picked[i : i + width]) for i in range(0, 900, width)]
    text = end.join([",".join("ABC"[:width]), *rows, ""])
    with (
        patch("bninfer.formats.cases.grid._CELLS_AT_ONCE", 100),
        patch("bninfer.formats.cases.grid._ROWS_AT_ONCE", 2),
        patch("bninfer.formats.cases.distinct._MOST_DISTINCT", 1),
    ):
        coded = read()
        with patch("bninfer.formats.cases.csv_reader.split_rows", return_value=None):
            assert repr(coded) == repr(read())
