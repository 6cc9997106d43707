import io
import warnings
from functools import partial

import pytest

from bninfer import FormatError, Network, fit, load, read_cases
from bninfer.formats.decoding import Decoder

TEXTS = ["a,b\r\n", "é,b\n", "price\n£5\n€7", "Temp °C\n5 µg\n", "naïve\rTromsø\r", "“x” – it’s\n"]


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "cp1252"])
@pytest.mark.parametrize("text", TEXTS)
def test_what_excel_saves_needs_no_option(text, encoding):
    decoder = Decoder()
    assert decoder.decode(text.encode(encoding)) == text
    assert bool(decoder.doubt) == (encoding == "cp1252" and not text.isascii())


@pytest.mark.parametrize("encoding", ["utf-8", "utf-16", "cp1252"])
@pytest.mark.parametrize("end", ["\n", "\r\n", "\r"])
def test_the_first_accent_may_come_late(encoding, end):
    lines = [f"1,yes{end}"] * 60_000 + [f"Zoë,no{end}", "2,no"]
    assert list(Decoder().lines(io.BytesIO("".join(lines).encode(encoding)))) == lines


def test_a_named_encoding_is_used_or_refused():
    decoder = Decoder("cp1250")
    assert decoder.decode("Łódź".encode("cp1250")) == "Łódź" and not decoder.doubt
    for name, message in [("utf-8", "not utf-8 text"), ("zip", "no encoding"), ("x", "no encod")]:
        with pytest.raises(FormatError, match=message):
            Decoder(name).decode(b"caf\xe9")


def soils(words, encoding):
    rows = "".join(f"{word},yes\r\n" for word in words.split(",") * 50)
    return io.BytesIO(f"Soil,Wet\r\n{rows}".encode(encoding))


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("encoding", ["cp1252", "utf-16"])
@pytest.mark.parametrize("words", ["sablé,argile", "groß,dünn", "año,niño", "città,più", "<5°C"])
def test_western_states_are_learned_with_no_option(words, encoding):
    learned = fit([("Soil", "Wet")], soils(words, encoding))
    assert set(learned["Soil"].states) == set(words.split(","))


@pytest.mark.parametrize(
    ("words", "encoding"),
    [
        ("песок,глина", "cp1251"),
        ("duży,mały", "cp1250"),
        ("červená,modrá", "cp1250"),
        ("ναι,όχι", "cp1253"),
        ("evet,hayır", "cp1254"),
        ("高,中,低", "gbk"),
        ("はい,いいえ", "cp932"),
    ],
)
def test_another_code_page_is_refused_until_it_is_named(words, encoding):
    for read in (partial(fit, [("Soil", "Wet")]), read_cases):
        with pytest.raises(FormatError, match="option encoding"):
            read(soils(words, encoding))
    with pytest.raises(FormatError, match="option encoding"):
        read_cases(io.BytesIO(f"{words}\n{words.count(',') * '1,'}1\n".encode(encoding)))
    learned = fit([("Soil", "Wet")], soils(words, encoding), encoding=encoding)
    assert set(learned["Soil"].states) == set(words.split(","))


def test_a_network_confirms_any_western_letters():
    net = Network.from_edges("Soil -> Wet", {"Soil": ["£5", "£10"]})
    assert fit(net, soils("£5,£5,£5,£10", "cp1252"), prior=0)["Soil"].table[0] == 0.75


@pytest.mark.parametrize("name", ["pond.dne", "pond", "pond.neta"])
def test_neticas_binary_format_is_known_by_its_start(name, tmp_path):
    (tmp_path / name).write_bytes(b"// ~->[NETA=1]->~ 3 4\r\n\0\x02\x81\xfe\0")
    for options in ({}, {"format": "dne"}, {"encoding": "gbk"}):
        with pytest.raises(FormatError, match=r"binary format is not read.*save it as \.dne"):
            load(tmp_path / name, **options)


@pytest.mark.parametrize("words", ["£5,£10", "20 °C,30 °C", "año,mes", "Fièvre,Toux"])
def test_western_states_that_suit_another_code_page_too_are_still_learned(words):
    with warnings.catch_warnings(action="ignore", category=UnicodeWarning):
        learned = fit([("Soil", "Wet")], soils(words, "cp1252"))
    assert set(learned["Soil"].states) == set(words.split(","))
