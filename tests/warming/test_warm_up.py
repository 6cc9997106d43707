"""`warm_up` reaches every kernel. With BNINFER_WARM set, every other test checks their types."""

import gc
import importlib
import pkgutil
import subprocess
import sys

import pytest

import bninfer
from bninfer.cli.main import main
from bninfer.jit.compile import Kernel
from bninfer.warming import warm_up as warming


def test_every_kernel_is_exercised():
    """In a new process, since other tests load kernels too."""
    subprocess.run([sys.executable, "-m", "tests.warming.test_warm_up"], check=True)


def test_a_second_warm_up_compiles_nothing(capsys):
    bninfer.warm_up()
    assert main(["warm-up"]) == 0
    assert capsys.readouterr().out == "Everything was compiled already.\n"


def test_a_claimed_kernel_is_left_alone_until_it_is_given_up(tmp_path):
    first, second = (warming._Claims(tmp_path, lambda: None, []) for _ in range(2))
    first.take(None, "one.kernel")
    with pytest.raises(warming._Claimed):
        second.take(None, "one.kernel")
    second.take(None, "two.kernel")
    first.close()
    second.take(None, "one.kernel")


def test_the_claims_of_a_process_that_died_do_not_hold(tmp_path):
    with subprocess.Popen([sys.executable, "-c", "raise SystemExit(1)"]) as dead:
        (tmp_path / "one.kernel").touch()
    taken = []
    warming._Claims(tmp_path, lambda: taken.append(True), [dead]).take(None, "one.kernel")
    assert taken


if __name__ == "__main__":
    for module in pkgutil.walk_packages(bninfer.__path__, "bninfer."):
        if module.name != "bninfer.__main__":
            importlib.import_module(module.name)
    bninfer.warm_up()
    kernels = [kernel for kernel in gc.get_objects() if type(kernel) is Kernel]
    missed = [kernel.python.__name__ for kernel in kernels if not kernel.compiled.signatures]
    assert len(kernels) > 40 and not missed, f"bninfer/warming/exercises.py misses {missed}."
