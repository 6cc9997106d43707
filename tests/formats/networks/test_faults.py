"""A broken or unsupported file is refused with its name, the line and the cause."""

import gzip
import io
import re

import pytest

from bninfer import FormatError, load, save
from tests.formats.networks.garden import loads, sample

# A sample, what is replaced in it and by what, the line at fault, and a part of the cause.
FAULTS = [
    ("rows.bif", "0.4, 0.6", "0.9, 0.6", 21, "the row (yes, loam) of Puddle sums to 1.5, not 1"),
    ("rows.bif", "0.4, 0.6", "1.4, -0.4", 21, "not a probability"),
    ("rows.bif", "0.4, 0.6", "nan, 0.6", 21, "not a probability"),
    ("rows.bif", "0.4, 0.6", "1e308, 1e308", 21, "sums to inf"),
    ("rows.bif", "0.4, 0.6", "0.4, O.6", 21, "'O.6' is not a number"),
    ("rows.bif", "0.4, 0.6", "0,4 0,6", 21, "has 4 numbers; it needs 2"),
    ("rows.bif", "0.6;\n  (no, loam)", "0.6 0.05;\n  (no, loam)", 21, "has 3 numbers"),
    ("rows.bif", "(no, loam) 0.05, 0.95;", "", 18, "the row (no, loam) of Puddle is missing"),
    ("rows.bif", "(no, loam)", "(yes, loam)", 22, "the row (yes, loam) of Puddle is given twice"),
    ("rows.bif", "(no, loam)", "(no, laom)", 22, "no state 'laom'. Its states: sand, loam, clay"),
    ("rows.bif", "(no, loam)", "(no)", 22, "needs a state for each of (Rain, Soil)"),
    ("rows.bif", "(no, loam)", "table", 22, "given twice"),
    ("rows.bif", "Rain, Soil )", "Rain, Sol )", 18, "'Sol' is not declared"),
    ("rows.bif", "Rain, Soil )", "Rain, Rain )", 18, "names a variable twice"),
    ("rows.bif", "( Rain ) {\n  table", "( Rain | Puddle ) {\n  default", 3, "cycle"),
    ("rows.bif", "( Soil ) {\n  table 0.2, 0.5,", "( Rain ) {\n  table 0.7,", 16, "on line 13"),
    ("rows.bif", "variable Soil", "variable Rain", 6, "already declared on line 3"),
    ("rows.bif", "[ 3 ]", "[ 4 ]", 7, "Soil lists 3 states, not 4"),
    ("rows.bif", "deep, none", "deep, deep", 9, "the state 'deep' twice"),
    ("rows.bif", "discrete [ 3 ] { sand, loam, clay }", "continuous", 7, "type is continuous"),
    ("rows.bif", "probability ( Soil ) {\n  table 0.2, 0.5, 0.3;\n}", "", 6, "Soil has no prob"),
    ("rows.bif", "0.2, 0.8;\n}", "0.2, 0.8;", 24, "the file ends"),
    ("rows.bif", "variable Soil", "varaible Soil", 6, "found 'varaible Soil {'"),
    ("rows.bif", "variable Soil", "network more {} variable Soil", 6, "a second network"),
    ("javabayes.bif", "0.95 0.8", "0.95", 6, "has 11 numbers; it needs 12"),
    ("version_0_3.xml", 'type="nature"', 'type="gauss"', 13, "Soil is a node of the kind 'gau"),
    ("version_0_3.xml", "0.9 0.1", "0 0", 23, "the row (yes, clay) of Puddle sums to 0"),
    ("version_0_3.xml", "</name>", "</nome>", 14, "mismatched tag"),
    ("version_0_3.xml", "<FOR>Soil</FOR>", "", 20, "<definition> has no <for>"),
    ("version_0_3.xml", "</BIF>", "<NETWORK/></BIF>", 29, "more than one <network>"),
    ("version_0_3.xml", "US-ASCII", "no-such-code", 1, "encoding"),
    ("version_0_2.xml", "discrete", "continuous", 5, "'continuous'"),
    ("entries.xml", "0.05 0.95", "0.5 0.95", 12, "the row (no, loam) of Puddle sums to 1.45"),
    ("hugin.net", "node Puddle", "continuous node Puddle", 15, "kind 'continuous'"),
    ("hugin.net", "node Puddle", "function Puddle", 15, "kind 'function'"),
    (
        "hugin.net",
        "node Puddle",
        "instance Puddle : Pond ()",
        15,
        "instances of other classes",
    ),
    ("hugin.net", "30 70", "0 0", 16, "sums to 0"),
    ("hugin.net", "30 70", "-30 -70", 16, "not a probability"),
    ("hugin.net", "data = ( 30 70 );", 'model_data = ("x");', 16, "generate its table"),
    ("hugin.net", "data = ( 30 70 );", "data = (1 1); data = (1 2);", 16, "data is given twice"),
    ("hugin.net", "( 0 1 ) ( 0.05", "( 0 1 0.05 ) (", 20, "differ in length"),
    ("hugin.net", '"none");', '"none") label = "x";', 15, "one list in parentheses"),
    ("genie.xdsl", "</nodes>", '</nodes><dynamic numslices="x"><cpt/></dynamic>', 17, "numslices"),
    ("genie.xdsl", 'id="Soil"', 'id="Soil" dynamic="slab"', 8, "Soil is dynamic"),
    ("genie.xdsl", "</nodes>", '<noisyadder id="A"/></nodes>', 17, "kind 'noisyadder'"),
    ("genie.xdsl", "GeNIe 2.0", "aGrUM 9.0.0", 19, "in doubt"),
    ("gates.xdsl", "0 1 1 2 0", "0 1 1 2 2", 13, "each state of each parent once"),
    ("gates.xdsl", "0 0.1 0.9", "0.1 0.9", 17, "has 17 numbers; it needs 18"),
    ("gates.xdsl", "0.4 0.3 0.3", "0.4 0.3 0.9", 13, "The effect of Soil on Moss"),
    ("gates.xdsl", "thick thick", "thick thin", 8, "Mud has no state 'thin'"),
    ("gates.xdsl", "thick thick", "thick", 8, "lists 5 resulting states; it needs 6"),
    ("netica.dne", "CONSTANT", "UTILITY", 20, "the utility NOTE1 has no table"),
    ("netica.dne", "CONSTANT", "NATURE", 20, "continuous and has no levels"),
    ("netica.dne", "(Rain, Soil);", "(Rain, Soil); delays = ((1), (0));", 22, "dynamic"),
    ("netica.dne", "numstates = 3", "numstates = 4", 21, "disagree on its number of states"),
    ("netica.dne", "0.5, 0.3", "@undef, 0.3", 21, "'@undef' is not a number"),
    ("netica.dne", "node Puddle", "nod Puddle", 22, "expected a node"),
    ("netica.dne", "node Puddle", "a = 1 node Puddle", 22, "the value of a has no ';'"),
    ("old.dnet", "(0.2, 0.5)", "(0.7, 0.5)", 7, "sums to 1.2"),
    ("old.dnet", "Soil (Chance)", "Soil (Other)", 7, "Other, which is undefined"),
    ("functions.dne", "functable = (3.5, 10, 20);", "", 9, "an equation but no table"),
    ("functions.dne", "(3.5, 10, 20)", "(3.5, 10, 21)", 11, "no state '21'"),
    ("shuffled.uai", "BAYES", "MARKOV", 2, "MARKOV"),
    ("shuffled.uai", "2 3 2", "2 3.5 2", 4, "found 3.5"),
    ("shuffled.uai", "3 0 1 2", "3 0 7 2", 6, "'7' is not declared"),
    ("shuffled.uai", "3e-1", "x", 15, "'x' is not a number"),
    ("shuffled.uai", "0.7\n3 0 1 2", "0.7\n2 0.5 0.5", 16, "nothing after the last table"),
    ("shuffled.uai", " 0.7\n3 0 1 2", "", 15, "the table of 0, but the file ends"),
    ("shuffled.uai", "2\n1 1\n1 0", "2 # c\n1 1 # b\n1 0 # a", 6, "remove the comments"),
    ("version_1.json", '"version": 1', '"version": 3', 1, "reads the numbers 1 and 2"),
    ("version_1.json", '"bninfer"', '"other"', 1, "not a bninfer network"),
    ("version_1.json", '"parents"', '"parent"', 16, "'parent' is none of"),
    ("version_1.json", '["Rain", "Soil"]', '"Rain"', 16, "'parents' must be a list"),
    ("version_1.json", '["Rain", "Soil"]', '["Soil", "Rain"]', 16, "it needs (3, 2, 2)"),
    ("version_1.json", '"sand"', "null", 11, "Soil has None"),
    ("version_1.json", "0.5, 0.3]", "0.5 0.3]", 14, "the JSON is broken"),
    ("typed.json", '"table": 0.3', '"table": 0.3, "table": 0.4', 4, "'table' is given twice"),
    ("typed.json", '"table": 0.3', '"table": 1' + "0" * 400, 4, "not a probability"),
    ("typed.json", '"loam": [0.05', '"clay": [0.05', 7, "names 'clay' twice"),
    ("typed.json", '"loam": [0.05, 0.95], ', "", 7, "the row (no, loam) of Puddle is missing"),
]


@pytest.mark.parametrize(("name", "old", "new", "line", "cause"), FAULTS)
def test_a_fault_is_named_and_placed(tmp_path, name, old, new, line, cause):
    path = tmp_path / name
    path.write_text(sample(name, old, new))
    with pytest.raises(FormatError) as caught:
        load(path)
    assert str(caught.value).startswith(f"{path}, line {line}: ")
    assert cause in str(caught.value)


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (b"", "it is empty"),
        (b"Rain,Soil\nyes,clay\n", "does not start like a network"),
        (b"network empty {}", "declares no variables"),
        (gzip.compress(sample("rows.bif").encode())[:-20], "gzip data is damaged"),
        (sample("rows.bif").encode("utf-16-le") + bytes(3), "not text"),
    ],
    ids=["empty", "csv", "no-variables", "cut-gzip", "binary"],
)
def test_content_that_is_no_network(content, cause):
    with pytest.raises(FormatError, match=re.escape(cause)):
        loads(content)


@pytest.mark.parametrize("padding", [0, 100_000])
def test_an_xml_fault_has_its_line_however_long_the_file(padding):
    blank = "\n" * padding
    text = f"<BIF><NETWORK>{blank}<NAME>n</NAME>\n<VARIABLE>\n</VARIABLE></NETWORK>{blank}</BIF>"
    with pytest.raises(FormatError, match=f"line {padding + 2}: <variable> has no <name>"):
        load(io.StringIO(text))


def test_a_fault_in_a_later_step_of_xdsl_has_its_line():
    stream = io.StringIO()
    save(load("umbrella"), stream, format="xdsl")
    first, later = stream.getvalue().split("<dynamic ")
    later = later.replace("<probabilities>0.7", "<probabilities>0.2")
    line = (first + later[: later.index("<probabilities>")]).count("\n") + 1
    with pytest.raises(FormatError, match=f"line {line}: .*sums to 0.5"):
        load(io.StringIO(f"{first}<dynamic {later}"))
