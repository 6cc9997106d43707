"""The process of one benchmark. It records each figure at once, so a later crash loses none."""

import importlib
import json
import sys

import bninfer
from tests.benchmarks.harness import Skipped


def main(name, record):
    bninfer.warm_up()  # or small jobs would run uncompiled at first
    try:
        for figure in importlib.import_module(f"tests.benchmarks.bench_{name}").run():
            print(figure)
            with open(record, "a") as file:
                print(json.dumps(figure, default=float), file=file)
    except Skipped as reason:
        print(f"skipped: {reason}")


if __name__ == "__main__":
    main(*sys.argv[1:])
