"""What a new process, an empty cache, `warm_up` and a huge tally cost."""

import compileall
import gzip
import json
import os
import subprocess
import sys
import tempfile
from functools import partial
from pathlib import Path

import bninfer
from tests.benchmarks.harness import (
    Figure,
    installed,
    median_seconds,
    network_path,
    print_row,
    timed,
)

TUTORIAL = Path(__file__).parents[2] / "docs" / "examples" / "tutorial.ipynb"
SAMPLERS = ["direct", "rejection", "likelihood-weighting", "gibbs", "metropolis", "importance"]
ASK = """
import bninfer
net, question = bninfer.load("sprinkler"), "P(Rain | Sprinkler, WetGrass)"
"""
HOMEWORK = f"""{ASK}
for method in ("direct", "rejection", "likelihood-weighting", "gibbs"):
    answer = bninfer.query(net, question, method=method, samples=1000)
    assert abs(answer[True] - 33 / 103) < 0.15
for step in range(500):
    cloudy = (step + 1) / 502
    edited = net.replace("Cloudy", cloudy)
    assert abs(bninfer.query(edited, "Rain")[True] - (0.2 + 0.6 * cloudy)) < 1e-12
"""
OURS = "import bninfer; print(bninfer.marginals(bninfer.load({!r})))"
PYAGRUM = """
import pyagrum
net = pyagrum.loadBN({!r})
engine = pyagrum.LazyPropagation(net)
engine.makeInference()
print([engine.posterior(node).tolist() for node in net.nodes()])
"""
SERVER = """
import time, numpy, bninfer
from tests.benchmarks.harness import fresh_evidence
net, rng = bninfer.load({0!r}), numpy.random.default_rng(0)
requests = [fresh_evidence(bninfer.load({0!r}), rng) for _ in range(20)] * 50
assert bninfer.warm_up() == []
for given in requests:
    started = time.perf_counter()
    bninfer.marginals(net, given=given)
    print(time.perf_counter() - started)
"""


def python(code, cache=None):
    environment = {**os.environ, "MPLBACKEND": "Agg"} | (
        {"NUMBA_CACHE_DIR": cache} if cache else {}
    )
    command = [sys.executable, "-c", code]
    return subprocess.run(command, env=environment, capture_output=True, text=True, check=True)


def process_seconds(code, cache=None, repeats=5):
    return median_seconds(lambda: python(code, cache), repeats)


def first_questions(cache):
    """None of these compiles, so the cache stays empty."""
    bare = process_seconds("import numpy", repeats=11)
    exact = process_seconds(f"{ASK}bninfer.query(net, question)", cache, 11)
    yield Figure("a new process answers exactly, times `import numpy`", exact / bare, at_most=2.5)
    ratio = process_seconds(HOMEWORK, cache, 3) / bare
    yield Figure("four samplers and 500 exact questions, times `import numpy`", ratio, at_most=20)
    for name in ("alarm", "andes", "pathfinder") if installed("pyagrum") else ():
        plain = Path(cache, f"{name}.bif")  # pyAgrum reads no compressed file
        plain.write_bytes(gzip.decompress(Path(network_path(name)).read_bytes()))
        ours, theirs = (process_seconds(code.format(str(plain)), cache) for code in (OURS, PYAGRUM))
        print_row(ours, theirs, name)
        label = f"a process prints all marginals of {name}, times pyAgrum's"
        yield Figure(label, ours / theirs, at_most=1.5)
    assert not list(Path(cache).rglob("*.kernel"))


def tutorial(cache):
    cells = json.loads(TUTORIAL.read_text(encoding="utf-8"))["cells"]
    code = "\n".join("".join(cell["source"]) for cell in cells if cell["cell_type"] == "code")
    first, later = (timed(lambda: python(code, cache))[0] for _ in range(2))
    yield Figure("the tutorial with an empty cache, s", first, at_most=8)
    yield Figure("of which it waits for the compiler, s", first - later)


def warming(cache):
    warm_up = "import bninfer.cli.main; bninfer.cli.main.main(['warm-up'])"
    first, later = (timed(lambda: python(warm_up, cache))[0] for _ in range(2))
    yield Figure("warm-up with an empty cache, s", first, at_most=30)
    yield Figure("warm-up with a full cache, s", later)
    yield from server(cache)


def server(cache=None):
    printed = python(SERVER.format(str(network_path("hepar2"))), cache).stdout
    first, *later = (1000 * float(line) for line in printed.split())
    yield Figure("after warm_up, the first request on hepar2, ms", first, at_most=1)
    yield Figure("after warm_up, the slowest of 999 more requests, ms", max(later), at_most=1)


def small_queries():
    net, question = bninfer.load("sprinkler"), "P(Rain | Sprinkler, WetGrass)"
    ask = partial(bninfer.query, net, question, samples=1000)
    again = [1000 * median_seconds(partial(ask, method=method), 300) for method in SAMPLERS]
    print_row(*again, "ms")
    yield Figure("repeated 1,000-sample query, ms (slowest method)", max(again), at_most=1)


def run():
    compileall.compile_dir(Path(bninfer.__file__).parent, quiet=1)  # as installing it does
    for figures in (first_questions, tutorial, warming):
        with tempfile.TemporaryDirectory() as cache:
            yield from figures(cache)
    yield from small_queries()
    if sys.platform == "linux":
        tally = "bninfer.query(net, question, method='likelihood-weighting', samples=10**9)"
        peak = "print(open('/proc/self/status').read().split('VmHWM:')[1].split()[0])"
        kilobytes = python(f"{ASK}{tally}\n{peak}").stdout
        yield Figure("peak memory tallying 10^9 samples, MB", int(kilobytes) / 1000, at_most=400)
