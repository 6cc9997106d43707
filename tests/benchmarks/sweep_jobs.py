"""The jobs of the sweep, by name. Each takes a fresh copy of the network, so planning counts."""

import contextlib
import io

import numpy as np
import pandas as pd

import bninfer as b
from bninfer import course, testing
from bninfer.cli.main import main
from tests.benchmarks.harness import fresh_evidence
from tests.tables import sampled

SAMPLES, CASES = 20_000, 500
ROWS = 150  # for each variable, in the tables that are narrow and long
SAMPLERS = ("direct", "likelihood-weighting", "gibbs", "metropolis", "importance")
FORMATS = ("json", "bif", "xmlbif", "net", "xdsl")
EVENT = "v0=s0"


class Inputs:
    """A random network with evidence and cases. Every fifth variable is a leaf, to be observed."""

    def __init__(self, size, states, most_parents, reach, folder):
        self.size, self.folder, self.rng = size, folder, np.random.default_rng(size)
        self.net, inner = b.Network(), []
        for v in range(size):
            near = self.rng.permutation(inner[-reach:]).tolist()
            parents = near[: self.rng.integers(1, most_parents + 1)]
            table = self.rng.dirichlet(np.full(states, 2), [states] * len(parents))
            self.net.add(f"v{v}", table, parents=parents, states=[f"s{k}" for k in range(states)])
            inner += [f"v{v}"] * (v % 5 != 4)
        self.last = f"v{size - 1}"
        self.light = {self.last: "s0"}
        self.given = fresh_evidence(self.net, self.rng)
        self.heavy = {f"v{v}": "s0" for v in range(4, size, 5)}
        self.cases, self.gappy = sampled(self.net, CASES), sampled(self.net, CASES, 0.2)

    def path(self, name):
        return str(self.folder / f"{self.size}-{name}")

    def saved(self, model, name):
        path = self.path(name)
        model.to_csv(path, index=False) if isinstance(model, pd.DataFrame) else b.save(model, path)
        return path


def command(*words):
    def run(_):
        out = io.TextIOWrapper(io.BytesIO())
        with contextlib.redirect_stdout(out), contextlib.redirect_stderr(io.StringIO()) as errors:
            status = main(list(map(str, words)))
        if "TooLargeError" in errors.getvalue():
            raise b.TooLargeError(errors.getvalue())
        assert not status, errors.getvalue()

    return run


def files(x, kinds):
    found = {}
    for kind in kinds:
        path = x.saved(x.net, f"net.{kind}")
        found[f"save {kind}"] = lambda net, path=path: b.save(net, path)
        found[f"load {kind}"] = lambda _, path=path: b.load(path)
    return found


def verbs(x):
    """The jobs that run on every shape."""

    def sampler(method):
        evidence = x.light if method == "direct" else x.given
        return lambda net: b.marginals(net, given=evidence, method=method, samples=SAMPLES)

    return {
        "build": lambda net: b.Network.from_nodes(net.nodes()),
        **files(x, FORMATS[:3]),
        "query": lambda net: b.query(net, "v0", x.given),
        "marginals": lambda net: b.marginals(net, given=x.given),
        "most_probable": lambda net: b.most_probable(net, given=x.given),
        "sample": lambda net: b.sample(net, SAMPLES, x.given),
        **{method: sampler(method) for method in SAMPLERS},
        "loopy": lambda net: b.marginals(net, given=x.given, method="loopy"),
        "annealing": lambda net: b.most_probable(net, given=x.given, method="annealing"),
        "predict": lambda net: b.predict(net, x.gappy, "v0", ignore="v0"),
        "fit": lambda net: b.fit(net, x.cases),
        "fit, empty cells": lambda net: b.fit(net, x.gappy, iterations=2),
        "convergence": lambda net: b.convergence(
            net, "v0", x.light, methods=SAMPLERS[:3], samples=[100, 1000], trials=3
        ),
        "d_separated": lambda net: net.d_separated("v0", x.last, "v3"),
        "draw": lambda net: b.draw(net, given=x.given).svg(),
    }


def other_functions(x):
    """Most of these have every leaf observed, so their evidence grows with the network."""
    given, light, fitted = x.heavy, x.light, b.fit(x.net, x.cases)
    cases, between = x.saved(x.cases, "cases.csv"), list(given)[:-1]
    return {
        **files(x, FORMATS[3:]),
        "print": lambda net: (str(net), net._repr_html_()),
        "latex": lambda net: net.latex(),
        "marginals, printed": lambda net: str(b.marginals(net, given=given)),
        "most_probable, top 5": lambda net: b.most_probable(net, given=given, top=5),
        "exact_plan": lambda net: b.exact_plan(net, given=given),
        "tempering": lambda net: b.query(net, "v0", light, method="tempering", samples=1000),
        "fit, hidden": lambda net: b.fit(net, x.cases.drop(columns="v1"), iterations=3, seed=0),
        "informative": lambda net: b.informative(net, "v0", given),
        "impact": lambda net: b.impact(net, EVENT, given),
        "sensitivity, printed": lambda net: str(b.sensitivity(net, EVENT, given)),
        "uncertainty": lambda _: b.uncertainty(fitted, EVENT, given, samples=200, seed=0),
        "read_cases": lambda net: b.read_cases(cases, net),
        "explain, gibbs": lambda net: str(b.explain(net, "v0", light, method="gibbs", samples=2)),
        "explain": lambda net: str(b.explain(net, f"v{x.size // 10}")),
        "factor_scopes": lambda net: course.factor_scopes(net, "v0", given),
        "active_paths": lambda net: net.active_paths("v0", x.last, given=between),
        "random_network": lambda net: testing.random_network(like=net, seed="s"),
        "assert_independent": lambda net: testing.assert_independent(x.cases, net, "v0"),
        "assert_estimate": lambda net: testing.assert_estimate(
            b.query(net, "v0", light).values.tolist(), net, "v0", light, samples=10_000
        ),
        "draw, junction tree": lambda net: b.draw(net, "v0", given, junction_tree=True).svg(),
    }


def subcommands(x):
    words, cases = [f"{name}={s}" for name, s in x.heavy.items()], x.saved(x.cases, "cases.csv")
    file, fitted = x.saved(x.net, "model.json"), x.saved(b.fit(x.net, x.cases), "fitted.json")
    lines = {
        **dict.fromkeys(["marginals", "most-probable"], words),
        **dict.fromkeys(["query", "info", "informative", "impact", "sensitivity"], (EVENT, *words)),
        "tables": [],
        "blanket": ["v1"],
        "d-separated": ["v0", x.last, "--paths"],
        "sample": [1000],
        "predict": [cases, "v0"],
        "fit": [cases, "-o", x.path("out.json")],
        "explain": ["v0", "--method", "direct", "--samples", 2, f"{x.last}=s0"],
        "convergence": ["v0", "--samples", 200, "--trials", 3],
        "draw": ["-o", x.path("out.svg")],
        "convert": [x.path("out.bif")],
    }
    found = {f"bninfer {name}": command(name, file, *rest) for name, rest in lines.items()}
    return found | {
        "bninfer uncertainty": command("uncertainty", fitted, EVENT, *words, "--samples", 200)
    }


def decisions(x):
    machine = b.DynamicNetwork("machine")
    wear = x.rng.dirichlet([1, 1], size=(2, 2))
    machine.add("Worn", wear, parents=[b.previous("Worn"), b.previous("Mend")], initial=0.5)
    machine.add_decision("Mend", [True, False], knowing=["Worn"])
    machine.add_utility("Gain", x.rng.random((2, 2)), parents=["Worn", "Mend"])
    diagram = machine.unroll(x.size)
    order = [decision.name for decision in diagram.decisions]
    return {
        "decide, printed": lambda _: str(b.decide(diagram, order=order)),
        "value_of_information": lambda _: b.value_of_information(diagram, "Worn[0]", order=order),
        "bninfer decide": command("decide", x.saved(diagram, "machine.json"), "--order", *order),
    }


def sequences(x):
    world = b.load("umbrella")
    days = b.sample(world, ROWS * x.size, seed=0)[["Umbrella"]]
    return {
        "track": lambda _: b.track(world, days, "Rain", smooth=True),
        "track, particles": lambda _: b.track(
            world, days[: x.size], "Rain", method="particles", samples=1000, seed=0
        ),
        "most probable path": lambda _: b.most_probable(world, given=days),
        "fit over time": lambda _: b.fit(world, days, iterations=3, seed=0),
        "unroll": lambda _: world.unroll(x.size),
        "bninfer track": command("track", "umbrella", x.saved(days, "days.csv"), "Rain"),
    }


def measurements(x):
    depths = x.rng.gamma(2, 2, ROWS * x.size).round(6)
    frame = pd.DataFrame({"Depth": depths, "Fish": np.where(depths > 3, "well", "ill")})
    pond, table = b.fit("Depth -> Fish", frame, bins={"Depth": 4}), x.saved(frame, "pond.csv")
    file = x.saved(pond, "pond.json")
    return {
        "fit, bins": lambda _: b.fit("Depth -> Fish", frame, bins={"Depth": 4}),
        "predict, measurements in CSV": lambda _: b.predict(pond, table, "Fish", ignore="Fish"),
        "bninfer predict, measurements": command("predict", file, table, "Fish"),
    }


EVERYTHING = (verbs, other_functions, subcommands, decisions, sequences, measurements)
