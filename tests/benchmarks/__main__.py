"""`python -m tests.benchmarks [NAME ...]` runs the benchmarks, then lists every figure.

Each runs in a new process, so that neither its memory nor its crash reaches the next.
"""

import json
import subprocess
import sys
import tempfile
from functools import partial
from pathlib import Path

from tests.benchmarks.harness import Figure, timed

# These count errors and take long, so they follow the ones that measure speed.
LAST = [
    "particles",
    "latent",
    "annealing",
    "course",
    "coverage",
    "hard_evidence",
    "hard",
    "families",
]


def measure(name):
    """The figures that the benchmark got to, its seconds, and whether it failed."""
    with tempfile.TemporaryDirectory() as folder:
        record = Path(folder, "figures")
        record.touch()
        command = [sys.executable, "-u", "-m", "tests.benchmarks.alone", name, record]
        seconds, process = timed(partial(subprocess.run, command))
        figures = [Figure(*json.loads(line)) for line in record.read_text().splitlines()]
    return figures, seconds, process.returncode != 0


def main(names):
    known = sorted(p.stem.removeprefix("bench_") for p in Path(__file__).parent.glob("bench_*.py"))
    if not set(names) <= set(known):
        sys.exit(f"The benchmarks: {', '.join(known)}.")
    summary, missed, failed, total = [], [], [], 0
    for name in names or [*(name for name in known if name not in LAST), *LAST]:
        print(f"\n== {name}", flush=True)
        figures, seconds, has_failed = measure(name)
        ending = f"-- {name} {'FAILED after' if has_failed else 'took'} {seconds:.0f} s"
        print(ending, flush=True)
        summary += [ending, *figures]
        missed += [f"{figure}, in {name}" for figure in figures if not figure.met]
        failed += [name] * has_failed
        total += seconds
    print("\n== figures", *summary, sep="\n")
    print(f"\n== targets missed: {len(missed)}", *missed, sep="\n")
    print(f"\nIt took {total / 60:.1f} minutes.")
    if failed:
        sys.exit(f"Failed: {', '.join(failed)}.")


if __name__ == "__main__":
    main(sys.argv[1:])
