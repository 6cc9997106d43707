import io
import math
import os
import warnings
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import bninfer
from bninfer import FormatError, ModelError, Network, TooLargeError, intervals, load, query
from bninfer.cli.main import main
from tests.formats.networks.garden import SAMPLES, loads, sample

HOLDING = ["json", "bif", "xmlbif", "net", "xdsl"]
AWKWARD = 'A "variable"; x = 5% of <a> & {b} // C:\\new\nprobability (node A) potential /* 池'
PUBLIC = Path(os.environ.get("BNINFER_DATA", "missing"), "formats")


def saved(net, format, **options):
    stream = io.StringIO()
    bninfer.save(net, stream, format=format, **options)
    return stream.getvalue()


def pond(text="A garden pond."):
    net = Network("pond", description=text)
    depths = intervals(-math.inf, 2, 2, 5.5)
    net.add("Depth", [0.5, 0.3, 0.2], states=depths, title=text, position=(100, 40))
    fish = {"title": "Carp", "description": text, "position": (60, 150), "values": [7, 9]}
    net.add("Fish", [[0.5, 0.5], [0.9, 0.1], [0.7, 0.3]], "Depth", ["well", "ill"], **fish)
    falling = intervals(9, 4, 0, labels=["warm", "cold"])
    net.add("Water", [0.4, 0.6], states=falling, title="Temperature", position=(200, 150))
    return net


def details(net):
    return net.description, {
        v.name: (v.title, v.description, v.position, v.intervals, v.values) for v in net
    }


@pytest.mark.parametrize("format", HOLDING)
@pytest.mark.parametrize("text", ["A garden pond.", AWKWARD])
def test_details_survive_a_file(format, text):
    assert details(loads(saved(pond(text), format))) == details(pond(text))


@pytest.mark.parametrize("format", HOLDING)
def test_the_closed_edge_survives_a_file_and_new_labels(format):
    net = Network()
    net.add("Age", [0.5, 0.5], states=["(0, 5]", "(5, 9]"])
    back = loads(saved(net, format, rename=True))
    assert back["Age"].intervals == ((0, 5, "right"), (5, 9, "right"))


@pytest.mark.parametrize("format", ["bif", "xmlbif", "net"])
def test_peers_read_past_the_details(format, tmp_path):
    gum, readers = pytest.importorskip("pyagrum"), pytest.importorskip("pgmpy.readwrite")
    net = Network("pond", description=AWKWARD)
    net.add("A", [0.3, 0.7], states=["a", "b"], title=AWKWARD, position=(5, 8), values=[1, 2])
    depths = intervals(0, 2, math.inf, labels=["low", "high"])
    net.add("B", [[0.5, 0.5], [0.9, 0.1]], "A", depths, description=AWKWARD)
    path = str(tmp_path / f"pond.{format.replace('xmlbif', 'bifxml')}")
    bninfer.save(net, path)
    agrums = gum.loadBN(path)  # Its tables die with it.
    np.testing.assert_allclose(agrums.cpt("B").toarray(), net["B"].table, 1e-6)
    reader = {"bif": "BIFReader", "xmlbif": "XMLBIFReader", "net": "NETReader"}[format]
    theirs = getattr(readers, reader)(path).get_model()
    np.testing.assert_allclose(bninfer.from_pgmpy(theirs)["B"].table, net["B"].table)


@pytest.mark.parametrize("name", ["pond.xdsl", "pond.net", "pond.bif"])
def test_the_samples_hold_the_pond(name):
    assert details(load(SAMPLES / name)) == details(pond())


def test_hugins_y_runs_up():
    node = 'node {0} {{ states = ("a"); position = (5 {1}); }} potential ({0}) {{ data = (1); }}'
    net = loads(node.format("Top", 200) + node.format("Bottom", 30))
    assert (net["Top"].position, net["Bottom"].position) == ((5, 30), (5, 200))


NETICA = r"""bnet Pond { title = "The pond"; comment = "Dug in\nMay";
node Depth { discrete = FALSE; levels = (0, 2, INFINITY); parents = (); probs = (1, 0);
  title = "\FF\FEa\00\13 b\00"; visual V1 { center = (30, 40); }; };
node Fish { states = (well, ill); levels = (7, 9); parents = (Depth); comment = "Carp";
  probs = ((0.2, 0.8), (@imposs, @imposs)); };
node Pump { states = (on, off); parents = (); probs = (0.5, 0.5); };
};"""


def test_neticas_titles_and_levels():
    net = loads(NETICA)
    depth, fish, _ = net
    assert net.description == "The pond\n\nDug in\nMay"
    assert (depth.title, depth.position) == ("a\u2013b", (30, 40))
    assert [x[:2] for x in depth.intervals] == [(0, 2), (2, math.inf)]
    assert (fish.description, fish.values) == ("Carp", (7, 9))


@pytest.mark.parametrize("format", HOLDING)
def test_an_intervention_may_not_reach_an_impossible_row(format):
    net = loads(saved(loads(NETICA), format, rename=True))
    shallow, deep = net["Depth"].states
    verbs = (query, bninfer.marginals, bninfer.most_probable, bninfer.sensitivity)
    verbs += (bninfer.explain, bninfer.convergence, bninfer.gibbs_chain, bninfer.course.trace)
    for verb, what in (*((verb, "Fish") for verb in verbs), (bninfer.sample, 5)):
        with pytest.raises(ModelError, match=rf"Fish has no chances for the row \(Depth={deep}\)"):
            verb(net, what, do={"Depth": deep})
    assert query(net, "Fish", do={"Depth": shallow})["well"] == pytest.approx(0.2)
    assert query(net, "Pump", do={"Depth": deep})["on"] == pytest.approx(0.5)
    mended = net.replace("Fish", [[0.2, 0.8], [0.5, 0.5]])
    assert query(mended, "Fish", do={"Depth": deep})["well"] == pytest.approx(0.5)


def test_an_impossible_row_counts_only_where_it_can_happen():
    net = loads("""bnet t {
    node A { states = (a, b); parents = (); probs = (1, 0); };
    node B { states = (a, b); parents = (A); probs = ((1, 0), (0.7, 0.3)); };
    node C { states = (x, y); parents = (B); probs = ((0.2, 0.8), (@imposs)); }; };""")
    with pytest.raises(ModelError, match=r"row \(B=b\)"):
        query(net, "P(C | do(A=b))")
    assert query(net, "P(C | do(A=b), B=a)")["x"] == pytest.approx(0.2)
    for state, rows in (("a", (1,)), ("b", ())):
        fitted = bninfer.fit(net, pd.DataFrame({"A": [state], "B": [state], "C": ["x"]}))
        assert fitted["C"].details.impossible_rows == rows


def test_a_new_table_above_may_not_reach_an_impossible_row():
    net = loads(NETICA)
    shallow, deep = net["Depth"].states
    cases = pd.DataFrame({"Depth": [shallow, None], "Pump": "on"})
    verbs = (query, bninfer.marginals, bninfer.most_probable, bninfer.sensitivity)
    verbs += (bninfer.informative, lambda net, name: bninfer.predict(net, cases, name))
    verbs += (lambda net, name: bninfer.impact(net, name, {"Pump": "on"}),)
    for edited in (net.replace("Depth", [0.5, 0.5]), bninfer.fit(net, cases)):
        for verb in verbs:
            with pytest.raises(ModelError, match=rf"no chances for the row \(Depth={deep}\)"):
                verb(edited, "Fish")
        assert query(edited, "Fish", {"Depth": shallow})["well"] == pytest.approx(0.2)
        assert query(edited, "Fish", do={"Fish": "well"})["well"] == 1
        assert bninfer.predict(edited, cases[:1], "Fish").iloc[0, 0] == pytest.approx(0.2)


def test_xdsl_intervals_need_no_ids():
    text = """<smile id="kiln"><nodes><cpt id="Heat"><state id=""/><state id=""/>
    <intervals>0 600 inf</intervals><probabilities>0.25 0.75</probabilities></cpt>
    </nodes></smile>"""
    assert loads(text)["Heat"].states == ("0 to 600", "600 to inf")
    with pytest.raises(FormatError, match="intervals of Heat must be 3 numbers, in order"):
        loads(text.replace("inf", "5"))


def test_a_title_in_a_guessed_code_page_is_said():
    with pytest.warns(UnicodeWarning, match="titles or descriptions"):
        net = loads(saved(pond("Étang"), "net").encode("cp1252"))
    assert net["Depth"].title == "Étang"


def gated(count=3):
    net = Network("gates")
    causes = [net.add(f"C{i}", 0.1) for i in range(count)]
    net.add("Noisy", bninfer.noisy_or(np.linspace(0.1, 0.9, count), leak=1e-17), causes)
    net.add("Any", bninfer.any_of(), causes)
    net.add("All", bninfer.all_of(), causes)
    net.add("Two", bninfer.at_least(2), causes)
    effects = [[[0.2, 0.5, 0.3], [1, 0, 0]]] * count
    net.add("Grade", bninfer.noisy_max(effects, [0.9, 0.1, 0]), causes, ["no", "mild", "high"])
    return net


@pytest.mark.parametrize("format", [*HOLDING, "uai"])
def test_a_small_gate_keeps_its_table_in_every_format(format):
    net = gated()
    back = loads(saved(net, format, rename=True))
    for old, new in zip(net, back):
        np.testing.assert_allclose(new.table, old.table, rtol=1e-12)
    kept = {"json": ["Noisy", "Any", "All", "Two", "Grade"], "xdsl": ["Noisy", "Any"]}
    assert [v.name for v in back if v.gate] == kept.get(format, [])


def test_a_large_gate_is_kept_or_refused():
    net = gated(300)
    text = saved(net, "json")
    assert '"gate": {"kind": "at_least", "k": 2}' in text and saved(loads(text), "json") == text
    noisy = net.remove("All", "Two", "Grade")
    assert loads(saved(noisy, "xdsl"))["Noisy"].gate.row([0] + [1] * 299)[0] == pytest.approx(0.1)
    for format in ("bif", "xdsl"):
        with pytest.raises(TooLargeError, match=r"cannot hold the gate of .* Save as \.json"):
            saved(net, format)
    with pytest.raises(TooLargeError, match="pgmpy cannot hold the gate of Noisy"):
        bninfer.to_pgmpy(net)


def test_a_gate_under_other_labels_keeps_its_meaning():
    net = Network.from_nodes(
        node._replace(states=[False, True]) if node.name == "C0" else node
        for node in gated().nodes()
    )
    for old, new in zip(net, loads(saved(net, "json"))):
        np.testing.assert_allclose(new.table, old.table, rtol=1e-12)


def test_strengths_list_the_state_of_each_row():
    net = loads("""<smile id="n"><nodes><cpt id="A"><state id="a"/><state id="b"/><state id="c"/>
    <probabilities>0.2 0.3 0.5</probabilities></cpt><noisymax id="X"><state id="on"/>
    <state id="off"/><parents>A</parents><strengths>1 2 0</strengths>
    <parameters>0.9 0.1 0.4 0.6 0 1 0 1</parameters></noisymax></nodes></smile>""")
    assert net["X"].table[:, 0].tolist() == [0, 0.9, 0.4]
    assert "<strengths>1 2 0</strengths>" in saved(net, "xdsl")


def test_version_2_is_what_is_written():
    assert saved(load(SAMPLES / "version_2.json"), "json") == sample("version_2.json")


def test_version_1_opens_with_its_descriptions():
    net = loads("""{"format": "bninfer", "version": 1, "description": "All",
    "variables": [{"name": "A", "description": "One", "table": 0.3}]}""")
    assert (net.description, net["A"].description, net["A"].table[0]) == ("All", "One", 0.3)


@pytest.mark.parametrize(
    ("old", "new", "cause"),
    [
        ('"title"', '"counts"', "'counts' is none of.* upgrade"),
        ('"any_of"', '"xor"', "kind 'xor' is none of"),
        ('"k": 2', '"k": 2, "leak": 0', "'leak' is none of"),
        ('"k": 2', '"k": 9', "from 1 to the number of parents"),
        ('"gate"', '"table": 0.5, "gate"', "'table' is given with a 'gate'"),
        ("[2.0, 5.5]", "[1, 5.5]", "none may overlap"),
        ("[7.0, 9.0]", "[7]", "values of Fish"),
    ],
)
def test_version_2_drops_nothing_in_silence(old, new, cause):
    with pytest.raises(FormatError, match=cause):
        loads(sample("version_2.json", old, new))


def test_info_and_draw_use_titles_and_positions(capsys):
    assert main(["info", str(SAMPLES / "version_2.json")]) == 0
    shown = capsys.readouterr().out
    assert all(x in shown for x in ("Carp", "60, 150", "well (7)", "at_least(2)", "Fish: A garden"))
    net = pond().annotate("Depth", position=(100, 400))
    for positions in (True, False):
        picture = bninfer.draw(net, positions=positions)
        heights = {text.text: text.y for text in picture.texts}
        assert (heights["Depth"] > heights["Carp"]) == positions
        (arrow,) = picture.arrows
        assert (arrow.head()[2][1] < arrow.points[-1][1]) == positions


@pytest.mark.parametrize("second", [(0, 0), (1, 1), (30, 0), (0, 20)])
def test_cards_never_overlap(second):
    net = Network()
    net.add("B", {True: 0.5, False: 0.1}, net.add("A", 0.5, position=(0, 0)), position=second)
    a, b = bninfer.draw(net, bars=False).boxes
    assert a.x + a.width < b.x or a.y + a.height < b.y


@pytest.mark.skipif(not PUBLIC.is_dir(), reason="needs BNINFER_DATA")
@pytest.mark.parametrize("format", ["bif", "xmlbif", "net", "xdsl", "dne"])
def test_public_files_keep_their_details(format):
    titled = 0
    for path in sorted((PUBLIC / format).iterdir()):
        if any(word in path.name for word in ("refuse", "carpo")):
            continue
        with warnings.catch_warnings():
            warnings.simplefilter("ignore", UnicodeWarning)
            net = load(path)
        titled += any(v.title or v.position for v in net)
        assert details(loads(saved(net, "json"))) == details(net), path.name
        if format != "dne":
            back = loads(saved(net, format, rename=True))
            assert details(back) == details(net), path.name
    assert titled


def test_a_noisy_max_too_wide_to_expand_is_answered():
    names, states = [f"c{i}" for i in range(26)], '<state id="on"/><state id="off"/>'
    causes = (f'<cpt id="{x}">{states}<probabilities>.05 .95</probabilities></cpt>' for x in names)
    net = loads(f"""<smile id="n"><nodes>{"".join(causes)}<noisymax id="X">{states}
    <parents>{" ".join(names)}</parents><strengths>{"0 1 " * 26}</strengths>
    <parameters>{".3 .7 0 1 " * 26}.01 .99</parameters></noisymax></nodes></smile>""")
    assert query(net, "X")["on"] == pytest.approx(0.331691, abs=5e-7)
