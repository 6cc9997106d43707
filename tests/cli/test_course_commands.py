import io
import json
import shlex

import pandas as pd
import pytest

from bninfer import Gibbs, load, noisy_or, query, save
from bninfer.cli.main import main


@pytest.fixture
def run(capsys, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)

    def run(line, status=0):
        assert main(shlex.split(line)) == status
        printed = capsys.readouterr()
        return printed.err if status else printed.out

    return run


def test_the_form_that_courses_use(run):
    assert "0.284172" in run("query burglary Burglary JohnCalls=true MaryCalls=true")
    assert "0.284172" in run("query burglary burglary johncalls=T --given MaryCalls")
    assert "0.284172" in run("marginals burglary JohnCalls=true MaryCalls=true")


def test_explain_takes_an_order_numbers_and_a_start(run):
    calls = "explain burglary Burglary JohnCalls=true MaryCalls=true"
    assert "Order: Alarm, Earthquake." in run(f"{calls} --order Alarm,Earthquake")
    assert r"\begin{tabular}" in run(f"{calls} --method enumeration --latex")
    chain = "explain sprinkler Rain Sprinkler=t WetGrass=t --method gibbs --start Cloudy=t Rain=f"
    assert "Now Cloudy=False, Rain=True." in run(f"{chain} --uniforms 0.5, 0.1")
    assert "u to pick" in run(f"{chain} --scan random --seed 1")


def test_convergence_writes_the_table_and_the_plot(run, tmp_path):
    printed = run(
        "convergence sprinkler 'P(Rain=true)' Sprinkler=true --methods rejection,gibbs "
        "--samples 100 1e3 --trials 4 --seed 0 --table trials.csv --plot errors.svg"
    )
    assert printed.startswith("P(Rain=True | Sprinkler=True)") and "N for 0.01" in printed
    assert pd.read_csv("trials.csv").groupby(["method", "samples"]).size().tolist() == [4] * 4
    assert b"<svg" in (tmp_path / "errors.svg").read_bytes()


def test_draw_writes_a_file_or_standard_output(run, tmp_path):
    assert ">.708<" in run("draw sprinkler WetGrass=true")
    run("draw asia -o asia.png")
    assert (tmp_path / "asia.png").read_bytes().startswith(b"\x89PNG")
    run("draw asia asia.svg --no-bars --only lung smoke")
    assert (tmp_path / "asia.svg").read_text().count("<text") == 2


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("query burglary Burglary JonCalls=true", "Did you mean 'JohnCalls'"),
        ("query burglary Burglary JohnCalls=ture", "Did you mean True"),
        ("query sprinkler Rain Cloudy", "written NAME=STATE"),
        ("explain sprinkler Rain --method gibbs --order Rain", "takes no --order"),
        ("explain sprinkler Rain --method direct --uniforms half", "takes numbers"),
        ("convergence sprinkler Rain --samples 1,500", "one number or several"),
        ("convergence sprinkler Rain --plot errors.gif", ".svg, .png or .pdf"),
        ("convergence sprinkler Rain --table absent/trials.csv", "No such file"),
        ("draw sprinkler -o net.gif", ".svg, .png or .pdf"),
    ],
)
def test_a_mistake_is_one_message(run, line, message):
    assert message in run(line, status=1)


@pytest.mark.parametrize("evidence", ["Rain=true", "Rain(true)", "Rain!=false", "'Rain in {t}'"])
def test_a_first_word_that_gives_a_state_is_evidence(run, evidence):
    rows = pd.read_csv(io.StringIO(run(f"sample sprinkler 50 {evidence} Sprinkler=t")))
    assert rows.shape == (50, 4) and rows[["Rain", "Sprinkler"]].all(axis=None)
    for command in ("marginals", "most-probable", "info", "draw", "convergence --trials 1"):
        assert "iven Rain=True" in run(f"{command} sprinkler {evidence}")


def test_a_bare_name_among_states_is_not_taken_for_evidence(run):
    assert "gives xray one" in run("sample asia 5 'lung, xray=yes'", status=1)


def test_words_may_stand_on_both_sides_of_an_option(run):
    assert "0.284172" in run("query burglary Burglary JohnCalls=t --seed 1 MaryCalls=t")


def test_top_shows_the_likeliest_states_first(run, tmp_path):
    lines = run("query sprinkler Sprinkler,Rain WetGrass=true --top 2").splitlines()
    assert [line.split() for line in lines[2:-1]] == [
        ["False", "True", "0.570236"],
        ["True", "False", "0.292072"],
    ]
    (tmp_path / "cases.csv").write_text("Sprinkler,Rain,WetGrass\nt,,t\n,t,\nf,f,t\n")
    printed = run("predict sprinkler cases.csv Rain --top 1 --impossible mark")
    rows = pd.read_csv(io.StringIO(printed)).fillna(-1)
    assert rows["Rain #1"].tolist()[::2] == [False, True]  # Rain's own cells are not evidence.
    assert rows["P(Rain #1)"].tolist() == pytest.approx([70 / 103, 0.5, 1])
    printed = run("predict sprinkler cases.csv Cloudy --top 1 --impossible mark")
    rows = pd.read_csv(io.StringIO(printed)).fillna(-1)
    assert rows["Cloudy #1"].tolist() == [False, True, -1]
    assert rows["P(Cloudy #1)"].tolist() == pytest.approx([85 / 103, 0.8, -1])


def test_gibbs_chain_gives_the_matrix_and_shows_a_trap(run):
    chain = json.loads(run("gibbs-chain sprinkler Sprinkler=t WetGrass=t --json"))
    assert chain["variables"] == ["Cloudy", "Rain"]
    assert chain["matrix"][0] == pytest.approx([17 / 27, 5 / 54, 5 / 18, 0])
    assert chain["stationary"][0] == pytest.approx([n / 309 for n in (44, 10, 55, 200)])
    assert "trapped: 2 closed classes" in run("gibbs-chain asia xray=yes")
    assert "trapped" not in run("gibbs-chain asia xray=yes --blocks auto --scan sweep")


def test_a_method_takes_its_settings(run):
    asked = "sprinkler Rain Sprinkler=true --seed 0"
    found = json.loads(run(f"query {asked} --method gibbs --chains 3 --burn-in 7 --json"))
    same = query(load("sprinkler"), "Rain | Sprinkler", method=Gibbs(chains=3, burn_in=7), seed=0)
    assert found["values"] == same.values.tolist()
    assert "(burn-in)" in run(f"explain {asked} --method gibbs --burn-in 1 --blocks none")
    assert "p / q" in run(f"explain {asked} --method importance --proposal sprinkler")
    assert "variance" in run(f"convergence {asked} --samples 200 --trials 2 --chains 2")
    assert "setting of gibbs and metropolis" in run(f"query {asked} --chains 3", 1)
    assert "chains must be" in run(f"query {asked} --method gibbs --chains 2.5", 1)


def test_tables_paths_and_scopes(run):
    assert "0.94" in run("tables burglary") and "Mary" not in run("tables burglary Alarm --latex")
    assert "collider dysp is observed" in run("d-separated asia tub smoke --given dysp --paths")
    found = json.loads(run("d-separated asia tub smoke --paths --json"))
    assert [path["blocked_by"] for path in found["paths"]] == [["either"], ["dysp"]]
    assert "32 entries before" in run("explain burglary JohnCalls,MaryCalls --scopes --order Alarm")


def test_worked_steps_as_json(run):
    question = 'explain sprinkler "P(Rain | Sprinkler, WetGrass)" --json'
    worked = json.loads(run(f"{question} --method likelihood-weighting --uniforms .3 .9 .7 .1"))
    assert worked["weights"] == pytest.approx([0.09, 0.495])
    assert worked["samples"][0]["Rain"] is False
    assert worked["result"]["values"][0] == pytest.approx(0.495 / 0.585)
    for method in ("enumeration", "elimination", "junction-tree", "gibbs", "rejection"):
        steps = json.loads(run(f"{question} --method {method}"))["steps"]
        assert all(len(row) == len(step["header"]) for step in steps for row in step["rows"])
    (scope,) = json.loads(run(f"{question} --scopes"))["scopes"]
    assert (scope["variable"], scope["size_before"]) == ("Cloudy", 4)


def test_a_study_as_json(run):
    line = "convergence sprinkler Rain --methods rejection --samples 100 --trials 3 --seed 1 --json"
    study = json.loads(run(line))
    (row,) = study["rows"]
    assert (study["seed"], row["method"], row["samples"], row["trials"]) == (1, "rejection", 100, 3)
    assert row["slope"] is None and abs(row["mean"] - 0.5) < 0.2


@pytest.mark.parametrize(
    "rest", ["sprinkler 7 WetGrass=true --method likelihood-weighting", "umbrella 3 --sequences 2"]
)
def test_samples_as_json_are_those_of_the_csv(rest, run):
    rows = pd.DataFrame(json.loads(run(f"sample {rest} --seed 0 --json")))
    pd.testing.assert_frame_equal(rows, pd.read_csv(io.StringIO(run(f"sample {rest} --seed 0"))))
    assert json.loads(run("sample sprinkler 0 --json")) == []


def test_tables_as_json(run):
    net = load("sprinkler")
    net.add("Slip", noisy_or([0.3], leak=0.1), ["Rain"])
    net.add_decision("Go")
    net.add_utility("Fun", [3, 1], ["Go"])
    save(net, "lawn.json")
    tables = json.loads(run("tables lawn.json --json"))
    assert tables["Rain"]["table"] == net["Rain"].table.tolist()
    assert tables["Slip"]["gate"] == {"kind": "noisy_or", "strengths": [0.3], "leak": 0.1}
    assert tables["Go"] == {"parents": [], "states": [True, False]}
    assert json.loads(run("tables lawn.json Fun --json"))["Fun"]["table"] == [3, 1]
    assert list(json.loads(run("tables umbrella rain --json"))) == ["Rain[0]", "Rain[1]"]
