"""Independent trials on every core, by today's code or by the release. None may time a race."""

import io
import multiprocessing
import subprocess
import sys
import tempfile
import zipfile
from concurrent.futures import ProcessPoolExecutor
from functools import partial
from pathlib import Path
from unittest import mock

import bninfer
from tests.benchmarks.harness import usable_cores

RELEASE = "b1170b7"
MOST_PROCESSES = 8  # A trial can take gigabytes.


def side_by_side(trial, jobs, prepare=None):
    """`trial(*job)` for each job, in order. Each process first calls `prepare`, or warms up."""
    count, fresh = min(usable_cores(), MOST_PROCESSES), multiprocessing.get_context("spawn")
    with ProcessPoolExecutor(count, fresh, prepare or bninfer.warm_up) as pool:
        return list(pool.map(trial, *zip(*jobs)))


def by_the_release(trial, jobs, prepare=None):
    """The same where `import bninfer` finds the release. It is `None` if git does not have that."""
    command = ["git", "archive", "--format=zip", RELEASE, "bninfer", "networks"]
    try:
        archive = subprocess.check_output(command, cwd=Path(__file__).parents[2])
    except (OSError, subprocess.CalledProcessError):
        print(f"skipped: the comparison with the release, which is commit {RELEASE} in git")
        return None
    with tempfile.TemporaryDirectory() as folder:
        zipfile.ZipFile(io.BytesIO(archive)).extractall(folder)
        with mock.patch.object(sys, "path", [folder, *sys.path]):  # which new processes inherit
            return side_by_side(trial, jobs, partial(_prepare_release, folder, prepare))


def _prepare_release(folder, prepare):
    assert Path(bninfer.__file__).is_relative_to(folder), bninfer.__file__
    if prepare:
        prepare()
