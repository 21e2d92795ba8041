import json
import os
import shlex
import subprocess
import sys

import pandas as pd
import pytest
from click.testing import CliRunner
from pandas.testing import assert_frame_equal

import fastmcs
from fastmcs.cli import METHODS, main
from tests.etl.data import in_memory, payments


@pytest.fixture
def command(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    payments().to_csv("in.csv", index=False)
    return lambda line: CliRunner().invoke(main, shlex.split(line), catch_exceptions=False)


def test_options_reach_the_sampler(command, tmp_path):
    result = command(
        "resample in.csv out.parquet --target label --method borderline-smote --seed 4 --ratio 0.5 "
        "-p k_neighbors=3 -p kind=borderline-2 -p scale=true --categorical age --passthrough score "
        "--threads 1 --report run.json"
    )
    sampler = fastmcs.BorderlineSMOTE(
        sampling_strategy=0.5,
        random_state=4,
        k_neighbors=3,
        kind="borderline-2",
        scale=True,
        categorical_features=["age"],
        passthrough=["score"],
    )
    assert (result.exit_code, result.stderr) == (0, "")
    assert result.stdout.splitlines()[-3:] == [
        "Categories: 'age', 'city', 'code'",
        "Copied: 'id', 'score', 'day'",
        "Seed: 4",
    ]
    assert_frame_equal(pd.read_parquet("out.parquet"), in_memory(sampler, payments()))
    assert json.loads((tmp_path / "run.json").read_text())["roles"]["score"] == "passthrough"


def test_methods_run_in_turn(command):
    result = command(
        "resample in.csv out.parquet --target label --seed 4 --method random-under --ratio ok=90 "
        "--method smote --ratio 0.9 --method tomek-links --ratio all "
        "-p k_neighbors=3 -p tomek-links.scale=true"
    )
    chain = fastmcs.Chain(
        fastmcs.RandomUnderSampler(sampling_strategy={"ok": 90}),
        fastmcs.SMOTE(sampling_strategy=0.9, k_neighbors=3),
        fastmcs.TomekLinks(sampling_strategy="all", scale=True),
        random_state=4,
    )
    assert (result.exit_code, result.stderr) == (0, "")
    assert result.stdout.splitlines()[-2:] == ["Copied: 'id', 'day'", "Seed: 4"]
    expected = in_memory(chain, payments()).reset_index(drop=True)
    assert_frame_equal(pd.read_parquet("out.parquet"), expected)


def test_the_printed_seed_repeats_a_chain(command):
    line = "resample in.csv {}.csv --target label --method random-under --method pdfos"
    line += " --ratio 0.5 --ratio 1"
    seed = command(line.format("first")).stdout.split()[-1]
    command(f"{line.format('second')} --seed {seed}")
    assert_frame_equal(pd.read_csv("first.csv"), pd.read_csv("second.csv"))


def test_the_library_keeps_its_own_words_after_the_command(command):
    command("resample in.csv out.csv --target label --ratio 3")
    with pytest.raises(ValueError, match=r"^sampling_strategy must be a ratio"):
        in_memory(fastmcs.SMOTE(sampling_strategy=3), payments())


def test_totals_name_classes_by_their_text(command):
    assert command("resample in.csv out.csv --target member --ratio true=500 -q").output == ""
    assert pd.read_csv("out.csv").member.sum() == 500


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("--nonsense", "No such option"),
        ("resample in.csv out.csv", "Missing option '--target'"),
        ("resample in.csv out.csv --target lable", "Did you mean 'label'?"),
        ("resample gone.csv out.csv --target label", "'gone.csv' does not exist"),
        ("resample in.csv in.csv --target label --overwrite", "is the source"),
        ("resample in.csv out.xlsx --target label", "must end in .parquet"),
        ("resample in.csv gone/out.csv --target label", "folder of 'gone/out.csv' does not exist"),
        ("resample in.csv out.csv --target amount", "The target is continuous"),
        ("resample in.csv out.csv --target label --ratio 3", "--ratio must be a ratio"),
        ("resample in.csv out.csv --target label --ratio 500", "pass --ratio 'error=500'"),
        ("resample in.csv out.csv --target label --ratio 1 --ratio 1", "once for each --method"),
        ("resample in.csv out.csv --target label -p smote.scale=true", "that --method does not"),
        ("resample in.csv out.csv --target label --delimiter ;", "as in --delimiter ';'"),
        (
            "resample in.csv o.csv --target label --method random-under --only-synthetic",
            "adds rows",
        ),
        ("resample in.csv out.csv --target label --ratio a=b", "CLASS=TOTAL"),
        ("resample in.csv out.csv --target label --method smot", "'smote'"),
        ("resample in.csv out.csv --target label -p k=3", "k_neighbors"),
        ("resample in.csv out.csv --target label -p k_neighbors=many", "must be an integer"),
        ("resample in.csv out.csv --target label --categorical agee", "--categorical names the"),
        ("resample in.csv out.csv --target label --within sight", "'sight' is not a column"),
        ("resample in.csv out.csv --target label --decimal ,", "pass --categorical 'amount'."),
        ("resample in.csv out.csv --target label --encoding nope", "no encoding called"),
        ("compare in.csv --target label --plot in.csv --overwrite", "is the source"),
        ("compare in.csv --target label --plot chart", "must end in"),
    ],
)
def test_errors_are_one_line(command, line, message):
    result = command(line)
    assert result.exit_code != 0
    assert result.stdout == ""
    assert result.stderr.startswith("Error: ")
    assert result.stderr.count("\n") == 1
    assert message in result.stderr
    assert os.listdir() == ["in.csv"]


def test_compare_prints_a_table_and_saves_a_plot(command, tmp_path):
    result = command(
        "compare in.csv --target label --method smote --folds 2 --groups age --seed 0 --plot c.png"
    )
    assert result.exit_code == 0, result.stderr
    assert "SMOTE" in result.stdout
    assert "class weights" in result.stdout
    assert (tmp_path / "c.png").read_bytes().startswith(b"\x89PNG")


def test_every_sampler_is_a_method():
    samplers = {name for name in fastmcs.__all__ if hasattr(getattr(fastmcs, name), "fit_resample")}
    assert {*METHODS.values(), "Chain"} == samplers


@pytest.mark.parametrize("words", [[], ["resample"], ["compare"], ["warmup"]])
def test_help_has_examples_and_imports_nothing_heavy(words):
    line = [sys.executable, "-X", "importtime", "-m", "fastmcs", *words, "--help"]
    result = subprocess.run(line, capture_output=True, text=True, check=True)
    assert "Example" in result.stdout
    assert not any(name in result.stderr for name in ("numpy", "numba", "pyarrow"))
