"""Runs the model checker program, and parses its output."""

import os
import subprocess
from collections import Counter
from dataclasses import dataclass

EFFORT = int(os.environ.get("WEFT_SOAK") or 1)


@dataclass(frozen=True)
class Model:
    name: str
    runs: int
    preemptions: int
    fault: str


@dataclass(frozen=True)
class Site:
    identity: str
    order: str
    failure_order: str


@dataclass(frozen=True)
class SearchResult:
    command: list
    runs: int
    fault: str
    visits: Counter


class Program:
    def __init__(self, path):
        self.path = path

    def read_table(self, name):
        printed = subprocess.run([self.path, name], capture_output=True, text=True, check=True)
        return [line.split("\t") for line in printed.stdout.splitlines()]

    def list_models(self):
        rows = sorted(self.read_table("models"))
        return [Model(name, int(runs), int(bound), fault) for name, runs, bound, fault in rows]

    def list_sites(self):
        return {Site(*row[:3]) for row in self.read_table("sites")}

    def search(self, model, seeds, preemptions=0, weakened=None):
        command = [self.path, "search", model.name, str(preemptions), str(seeds.start)]
        command.append(str(len(seeds)))
        if weakened:
            command += [weakened.identity, weakened.order, weakened.failure_order]
        process = subprocess.run(
            command,
            capture_output=True,
            text=True,
            timeout=600 * EFFORT,
            env={"WEFT_MODEL_QUIET": "1"},
        )
        if process.returncode < 0:
            return SearchResult(
                command, 0, f"signal {-process.returncode} {process.stderr}", Counter()
            )
        if process.returncode > 1 or process.stderr:
            raise RuntimeError(f"{command}: {process.stderr}")
        (runs, fault), *rows = (line.split("\t") for line in process.stdout.splitlines())
        visits = Counter()
        for identity, _, _, count in rows:
            visits[identity] += int(count)
        return SearchResult(command, int(runs), fault, visits)
