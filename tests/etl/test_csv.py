import csv
import gzip

import pandas as pd
import pytest
from pandas.testing import assert_frame_equal

from fastmcs import SMOTE, resample_file
from tests.etl.data import in_memory, payments

FRAME = payments()


def text(frame=FRAME, **options):
    return frame.to_csv(index=False, **{"lineterminator": "\n"} | options)


def with_line(line, at=5):
    lines = text().splitlines()
    return "\n".join([*lines[:at], line, *lines[at:]])


def with_cell(column, cell, row=9):
    frame = FRAME.astype({column: object})
    frame.loc[row, column] = cell
    return text(frame)


def with_amounts(spell, **options):
    return text(FRAME.assign(amount=FRAME.amount.map(spell)), **options)


@pytest.fixture
def resample(tmp_path):
    def run(content, name="in.csv", to="out.parquet", columns=None, **options):
        source = tmp_path / name
        source.write_bytes(content.encode() if isinstance(content, str) else content)
        sampler = SMOTE(random_state=0, **columns or {})
        options = {"target": "label", "overwrite": True} | options
        run.report = resample_file(sampler, source, tmp_path / to, **options)
        return pd.read_parquet(tmp_path / to) if to == "out.parquet" else tmp_path / to

    return run


SAVED = {
    "clean": (text(), {}),
    "semicolons": (text(sep=";"), {}),
    "tabs": (text(sep="\t"), {}),
    "byte-order mark": ("\ufeff" + text(), {}),
    "CRLF": (text(lineterminator="\r\n"), {}),
    "CR": (text(lineterminator="\r"), {}),
    "mixed line ends": (text().replace("\n", "\r\n", 50), {}),
    "all quoted": (text(quoting=csv.QUOTE_ALL), {}),
    "spaces after commas": (text().replace(",", ", "), {}),
    "spaces and quotes": (text(quoting=csv.QUOTE_ALL).replace(",", ", "), {}),
    "trailing delimiter": (text().replace("\n", ",\n"), {}),
    "blank rows": ("\n\n" + with_line("\n   \n,,,,,,,,\n,,") + "\n\n", {}),
    "title": ("Payments, 2024\n\n" + text(), {}),
    "title with CRLF": (("Payments\n\n" + text()).replace("\n", "\r\n"), {}),
    "title from a spreadsheet": ("Payments;;;;;;;;\n;;;;;;;;\n" + text(sep=";"), {}),
    "two headers": ("a,b,c,d,e,f,g,h,i\n" + text(), {"skip_rows": 1}),
    "NA": (text(na_rep="NA"), {}),
    "#N/A": (text(na_rep="#N/A"), {}),
    "NaN": (text(na_rep="NaN"), {}),
    "own missing value": (text(na_rep="-999"), {"na": ["-999"]}),
    "decimal comma": (text(sep=";", decimal=","), {"decimal": ","}),
    "thousands": (with_amounts("{:,.2f}".format), {"thousands": ","}),
    "thousands points": (
        with_amounts(
            lambda x: f"{x:_.2f}".replace(".", ",").replace("_", "."), sep=";", decimal=","
        ),
        {"decimal": ",", "thousands": "."},
    ),
    "padded": (with_amounts("{:09.2f}".format), {"numeric": ["amount"]}),
    "signed": (with_amounts("{:+}".format), {}),
    "Windows encoding": (text().encode("cp1252"), {"encoding": "cp1252"}),
    "UTF-16": (text(sep="\t").encode("utf-16"), {"encoding": "utf-16"}),
    "gzip": (gzip.compress(text().encode()), {"name": "in.csv.gz"}),
    "odd path": (text(), {"name": "it's [a]*'); --.CSV"}),
}


@pytest.mark.parametrize(("content", "options"), SAVED.values(), ids=SAVED)
def test_files_as_people_save_them_give_the_clean_result(resample, content, options):
    expected = in_memory(SMOTE(random_state=0), FRAME)
    assert_frame_equal(resample(content, **options), expected, check_exact=True)


REFUSED = {
    "decimal comma": (
        text(sep=";", decimal=","),
        r"'amount' looks numeric.*decimal=.?','.*'score'",
    ),
    "thousands": (with_amounts("{:,.2f}".format), "thousands=.?','"),
    "currency": (with_amounts("${}".format), "'amount' looks numeric.*no units"),
    "units": (with_amounts("{} kg".format), "'amount' looks numeric.*no units"),
    "brackets": (with_amounts("({})".format), "'amount' looks numeric"),
    "padded": (with_amounts("{:09.2f}".format), "numeric=.?'amount'"),
    "word": (with_cell("age", "unknown"), "'unknown' in row 9 .*na=.?'unknown'"),
    "hexadecimal": (with_cell("age", "0x1F"), "'0x1F' in row 9"),
    "repeated header": (with_line(text().splitlines()[0]), "'id' in row 4"),
    "too long for a float": (with_cell("amount", "12345678901234567891"), "numeric=.?'amount'"),
    "totals": (text() + ",1.5,ok,2.5,3,Total,,,\n", "last row .* looks like totals"),
    "label in capitals": (with_cell("label", "OK"), "similar_labels='merge'"),
    "label with a space": (with_cell("label", " ok"), "similar_labels='merge'"),
    "label NA": (with_cell("label", "NA"), "looks like a missing label"),
    "no label": (with_cell("label", ""), "no value in row 9"),
    "short row": (with_line("1,2"), "9 cells, but this row has 2: '1,2'"),
    "open quote": ('label,x,note\n0,1,a\n1,2,"b\n0,3,c\n1,4,"d"\n', "quote in line 3"),
    "two headers": ("a,b,c,d,e,f,g,h,i\n" + text(), "skip_rows=1"),
    "mistyped target": ("Title\n" + text().replace("label", "lable"), "Did you mean 'lable'"),
    "same name twice": (text().replace("score", "age"), "2 columns called 'age'"),
    "spaces for commas": ("x label\n1 0\n2 1\n", "delimiter="),
    "Windows encoding": (text().encode("cp1252"), "encoding="),
    "late encoding": (b"x,label\n" + b"a,0\n" * 90_000 + b"\xe9,1\n", "encoding="),
    "empty": ("", "is empty"),
    "header only": ("x,label\n", "no rows"),
    "header with no line end": ("x,label", "no rows"),
    "delimiter in doubt": ("Amount, EUR;label\n" + "1,5;0\n" * 9, "delimiter="),
    "huge row": (with_cell("city", "a" * 5_000_000), "row of over 2 MB"),
}


@pytest.mark.parametrize(("content", "message"), REFUSED.values(), ids=REFUSED)
def test_doubtful_files_are_refused_with_the_cause(resample, content, message):
    with pytest.raises(ValueError, match=message):
        resample(content)


def test_a_decimal_point_is_no_number_under_a_decimal_comma(resample):
    with pytest.raises(ValueError, match="'amount' looks numeric"):
        resample(text(), decimal=",")


@pytest.mark.parametrize(
    "spelling", ["%d/%m/%Y", "%m/%d/%y", "%d.%m.%Y", "%d %b %Y", "%B %d, %Y", "%Y-%m-%dT%H:%M:%SZ"]
)
def test_dates_keep_their_spelling_and_stay_out_of_distances(resample, spelling):
    def spelled(frame):
        return frame.assign(day=pd.to_datetime(frame.day).dt.strftime(spelling))

    assert_frame_equal(resample(text(spelled(FRAME))), spelled(resample(text())))


@pytest.mark.parametrize(
    ("cell", "first", "last"), [("2.5", 12, 2.5), ("007", "12", "007"), ("9" * 19, "12", "9" * 19)]
)
@pytest.mark.filterwarnings("ignore:.*new rows are copies")
def test_a_type_that_shows_late(resample, cell, first, last):
    rows = "x,padding,label\n" + "12,long enough for blocks,0\n13,b,1\n" * 75_000
    result = resample(f"{rows}{cell},c,1\n")
    assert (result.x[0], result.x[150_000]) == (first, last)


@pytest.mark.parametrize("column", ["v", 8, -1])
def test_declared_categories_keep_their_spelling(resample, column):
    versions = ["1.1", "1.10", "2.0"] * 80
    result = resample(text(FRAME.assign(v=versions)), columns={"categorical_features": [column]})
    assert result.v[:240].tolist() == versions


@pytest.mark.parametrize("cells", [["NA"], ["None", "some"], ["+4930123456"], [2**62, 2**62 + 1]])
def test_cells_that_only_look_like_gaps_or_floats_are_kept(resample, cells):
    column = (cells * 240)[:240]
    assert resample(text(FRAME.assign(more=column))).more[:240].tolist() == column


def test_doubtful_text_is_kept_as_it_is(resample):
    with pytest.warns(UserWarning, match="'New York' and 'new york ' count as two categories"):
        assert resample(with_cell("city", "new york ")).city[9] == "new york "
    resample(text(FRAME.replace({"error": "NA"})), similar_labels="keep")
    assert list(resample.report["counts_after"]) == ["NA", "fraud", "ok"]


def test_csv_is_written_with_every_value_as_it_was(resample):
    notes = ["=1+1", 'say "hi"', "two\nlines", " a, b ", "#1", "NA"] * 40
    frame = FRAME.assign(**{'"; DROP TABLE x; --': notes})
    with pytest.warns(UserWarning, match="starts with '='"):
        written = resample(text(frame), to="out.tsv")
    assert_frame_equal(resample(written.read_bytes()), resample(text(frame)), check_exact=True)
    assert resample(text(frame)).iloc[:240, -1].tolist() == notes


def test_csv_cannot_hold_lists_and_parquet_takes_no_csv_options(resample):
    content = FRAME.assign(tags=[[1]] * 240).to_parquet()
    with pytest.raises(ValueError, match="CSV cannot hold the column 'tags'"):
        resample(content, name="part-0", to="out.csv")
    with pytest.raises(ValueError, match="decimal is for CSV"):
        resample(content, name="in.parquet", decimal=",")
    with pytest.raises(ValueError, match=r"in\.parquet' as Parquet"):
        resample(content[:-9], name="in.parquet")
