"""Running the exercises in several processes, so that each kernel is compiled by one of them.

Every process goes through all the exercises. It claims a kernel before it compiles it, and puts
off an exercise that needs a kernel which another has claimed.
"""

import gc
import os
import subprocess
import sys
import tempfile
import time
import warnings
from collections import deque
from collections.abc import Callable, Iterator
from contextlib import ExitStack, closing
from pathlib import Path
from typing import Any

from bninfer.jit import cache
from bninfer.jit.compile import Kernel
from bninfer.jit.interpret import compiled_code
from bninfer.jit.notice import before_compiling
from bninfer.runner.options import Options
from bninfer.runner.progress import Progress
from bninfer.warming.exercises import EXERCISES, rehearse

# Each process takes about 400 MB, and with more the longest exercise would set the time anyway.
_MOST_PROCESSES = 8
_PAUSE = 0.05  # seconds before trying again, when every exercise is put off


def warm_up(*, workers: int | None = None, progress: bool | None = None) -> list[str]:
    """Compile every kernel that is not on the disk, and load them all into this process.

    No later call waits for the compiler. It returns the names of the kernels that it had to
    compile, in `workers` processes: by default one for each core.

    >>> _ = warm_up()
    >>> warm_up()
    []
    """
    options = Options.checked({"workers": workers, "progress": progress})
    with tempfile.TemporaryDirectory() as folder, ExitStack() as stack:
        helpers: list[subprocess.Popen[bytes]] = []

        def start_helpers() -> None:
            if not helpers and sys.executable and cache.is_writable():
                count = min(options.threads(), _MOST_PROCESSES) - 1
                helpers.extend(_start_helper(folder, stack) for _ in range(count))

        claims = _Claims(Path(folder), start_helpers, helpers)
        with Progress(options, "warm-up", len(EXERCISES), "parts") as bar:
            for _ in _exercise(claims):
                bar.advance(1)
        compiled = sorted(file.name.partition(".")[0] for file in Path(folder).glob("*.kernel"))
    # Python would otherwise soon stop a request to look through all of numba's new objects.
    gc.collect()
    rehearse()
    return compiled


class _Claimed(BaseException):
    """Another process is compiling a kernel. No `except Exception` on the way may catch this."""


class _Claims:
    """A file for each kernel that has been claimed, which is empty until the claim is given up."""

    def __init__(
        self, folder: Path, on_claim: Callable[[], None], others: list[subprocess.Popen[bytes]]
    ) -> None:
        self._folder, self._on_claim, self._others = folder, on_claim, others
        self._held: Path | None = None

    def take(self, kernel: Kernel[..., Any], file: str) -> None:
        self.close()
        claim = self._folder / file
        try:
            claim.touch(exist_ok=False)
        except FileExistsError:
            has_failed = any(other.poll() for other in self._others)
            if not claim.stat().st_size and not has_failed:
                raise _Claimed from None
        self._held = claim
        self._on_claim()

    def close(self) -> None:
        if self._held:
            self._held.write_text("given up")
            self._held = None


def _exercise(claims: _Claims) -> Iterator[None]:
    """Run every exercise, always the first that need not be put off, and yield after each."""
    waiting, token = list(EXERCISES), before_compiling.set(claims.take)
    try:
        while waiting:
            if done := next((exercise for exercise in waiting if _ends(exercise, claims)), None):
                waiting.remove(done)
                yield
            else:
                time.sleep(_PAUSE)
    finally:
        before_compiling.reset(token)


def _ends(exercise: Callable[[], None], claims: _Claims) -> bool:
    try:
        with closing(claims), compiled_code(), warnings.catch_warnings(action="ignore"):
            exercise()
    except _Claimed:
        return False
    return True


def _start_helper(folder: str, stack: ExitStack) -> subprocess.Popen[bytes]:
    """Unlike `multiprocessing`, this neither forks threads nor runs the user's script again."""
    helper = subprocess.Popen(
        [sys.executable, "-P", "-m", __name__, folder],
        env={**os.environ, "PYTHONPATH": os.pathsep.join(map(os.path.abspath, sys.path))},
        stdin=subprocess.DEVNULL,
        stderr=subprocess.DEVNULL,  # this process meets any error too, and raises it
    )
    stack.enter_context(helper)
    stack.callback(helper.kill)
    return helper


if __name__ == "__main__":
    deque(_exercise(_Claims(Path(sys.argv[1]), lambda: None, [])))
