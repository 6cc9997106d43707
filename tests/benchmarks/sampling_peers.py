"""Samples a second of the sampling peers. None is charged for start-up or for tallying."""

import logging
import shutil
import subprocess
import tempfile
import warnings
from pathlib import Path

import numpy as np

import bninfer
from tests.benchmarks.harness import timed

_BNLEARN = """
suppressMessages(library(bnlearn))
source("network.R")
fitted <- custom.fit(model2network(graph), tables)
matches <- parse(text = paste0("(", names(likely), "=='", likely, "')", collapse = "&"))[[1]]
everything <- nodes(fitted)
rate <- function(job) {
  job()
  n / median(replicate(3, system.time(job())[["elapsed"]]))
}
logic <- function(batch) {
  eval(bquote(cpdist(fitted, nodes = everything, .(matches), n = n, batch = .(min(batch, n)))))
}
# Under rare evidence every weight can be zero. It says so only once it has drawn all the samples.
weighted <- function() {
  tryCatch(cpdist(fitted, nodes = everything, seen, method = "lw", n = n),
           error = function(e) if (!grepl("all weights are zero", conditionMessage(e))) stop(e))
}
cat(rate(weighted),
    rate(function() rbn(fitted, n)),
    max(rate(function() logic(1e4)), rate(function() logic(n))),
    sapply(rbn(fitted, n), function(column) mean(column == "s0"))[names(tables)])
"""


def available(program):
    found = shutil.which(program) is not None
    if not found:
        print(f"skipped: {program} is not on the PATH")
    return found


def _run(command, files):
    with tempfile.TemporaryDirectory() as folder:
        for name, text in files.items():
            Path(folder, name).write_text(text)
        return timed(lambda: subprocess.check_output(command, cwd=folder, text=True))


def _r_array(table, extra=""):
    numbers = ",\n".join(map(repr, table.ravel(order="F").tolist()))
    return f"structure(c({numbers}), .Dim = c({', '.join(map(str, table.shape))}){extra})"


def bnlearn_rates(net, evidence, likely, samples):
    """Weighted, direct and logic sampling in R's bnlearn. The last is given `likely` evidence."""

    def table(variable):
        axes = (variable, *variable.parents)
        labels = ", ".join(f"v{v.index} = paste0('s', 0:{v.size - 1})" for v in axes)
        values = _r_array(np.moveaxis(variable.table, -1, 0), f", dimnames = list({labels})")
        return f"v{variable.index} = {values}"

    def node(variable):
        parents = ":".join(f"v{parent.index}" for parent in variable.parents)
        return f"[v{variable.index}{'|' if parents else ''}{parents}]"

    def findings(seen):
        return ", ".join(f"v{net[name].index} = 's{net[name].code(s)}'" for name, s in seen.items())

    description = (
        f"graph <- '{''.join(map(node, net))}'\ntables <- list({', '.join(map(table, net))})\n"
        f"seen <- list({findings(evidence)})\nlikely <- list({findings(likely)})\nn <- {samples}\n"
    )
    output = _run(["Rscript", "run.R"], {"network.R": description, "run.R": _BNLEARN})[1]
    weighted, direct, logic, *first_states = map(float, output.split())
    exact = [marginal.values[0] for marginal in bninfer.marginals(net).values()]
    assert np.abs(np.subtract(first_states, exact)).max() < 3 / np.sqrt(samples)
    return weighted, direct, logic


def jags_rate(net, evidence, sweeps):
    """Sweeps a second: a long run less a short one, from a feasible start."""

    def node(variable):
        row = "".join(f"v{parent.index}, " for parent in variable.parents)
        return f"v{variable.index} ~ dcat(t{variable.index}[{row}1:{variable.size}])"

    start = bninfer.sample(net, 1, given=evidence, seed=0).iloc[0]
    codes = {v.name: f"v{v.index} <- {v.code(start[v.name]) + 1}" for v in net}
    tables = [f"t{v.index} <- {_r_array(v.table)}" for v in net]
    files = {
        "model": "model {\n" + "\n".join(map(node, net)) + "\n}\n",
        "data": "\n".join([*tables, *(codes[name] for name in evidence), ""]),
        "start": "\n".join([*(line for name, line in codes.items() if name not in evidence), ""]),
    }

    def seconds(count):
        script = 'model in "model"\ndata in "data"\ncompile\nparameters in "start"\ninitialize\n'
        took, output = _run(["jags", "run"], {**files, "run": f"{script}update {count}\nexit\n"})
        assert "Updating" in output and "rror" not in output, output
        return took

    return sweeps / (seconds(sweeps + 1) - seconds(1))


def pgmpy_rates(net, evidence, samples):
    """Weighted and direct sampling in pgmpy."""
    from pgmpy.factors.discrete import State
    from pgmpy.sampling import BayesianModelSampling

    logging.getLogger("pgmpy").setLevel(logging.ERROR)
    sampler = BayesianModelSampling(bninfer.to_pgmpy(net))
    seen = [State(*pair) for pair in evidence.items()]
    settings = {"size": samples, "show_progress": False}
    with warnings.catch_warnings(action="ignore"):
        weighted = timed(lambda: sampler.likelihood_weighted_sample(seen, **settings))[0]
        return samples / weighted, samples / timed(lambda: sampler.forward_sample(**settings))[0]
