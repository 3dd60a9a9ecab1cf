"""
check.py models|orderings PROGRAM [FILTER] reports in the Test Anything Protocol.

`models` searches each model for a fault. `orderings` weakens each ordering in the library, one at a
time, and expects a model to fail, unless surviving_mutants/ says why none can. FILTER selects the
cases whose names contain it. WEFT_SOAK=N multiplies the number of runs by N.
"""

import os
import shlex
import sys
from collections import Counter
from concurrent.futures import ThreadPoolExecutor

from mutants import SURVIVORS_DIRECTORY, generate_mutants, read_survivors
from search import EFFORT, Program

# Fractions of a model's runs. All models finish one stage before the next starts, because most
# mutants are killed in the first few runs.
STAGES = (0, 1 / 32, 1 / 4, 1, 4)
# A listed survivor is checked against this many models, multiplied by EFFORT.
MODELS_PER_SURVIVOR = 3
# From this effort on, exhaustive searches allow one more preemption.
DEEP_EFFORT = 10


def map_in_parallel(function, items):
    with ThreadPoolExecutor(len(os.sched_getaffinity(0))) as pool:
        yield from pool.map(function, items)


def get_seeds(model, start, end):
    """Returns the seeds between the fractions `start` and `end` of the model's runs."""
    return range(1 + int(model.runs * start), 1 + int(model.runs * end))


def describe_fault(result):
    return f"{result.fault}\nTo see its history: {shlex.join(result.command)}"


def check_model(program, model):
    """Returns (error or None, summary)."""
    seeds = get_seeds(model, 0, EFFORT)
    results = {"random runs": program.search(model, seeds)}
    if model.preemptions:
        bound = model.preemptions + (EFFORT >= DEEP_EFFORT)
        results[f"runs, all with preemptions <= {bound}"] = program.search(model, seeds, bound)
    summary = "; ".join(f"{result.runs} {kind}" for kind, result in results.items())
    for result in results.values():
        if model.fault not in result.fault:
            return f"expected {model.fault}, found {result.fault or 'no fault'}", summary
        if result.fault and not model.fault:
            return describe_fault(result), summary
    return None, summary


class MutationTester:
    """Searches for a model that kills a mutant."""

    def __init__(self, program):
        self.program = program
        models = [model for model in program.list_models() if not model.fault]
        samples = map_in_parallel(
            lambda model: program.search(model, get_seeds(model, 0, 1 / 8)), models
        )
        self.visits = {model: sample.visits for model, sample in zip(models, samples)}

    def rank_models(self, mutant):
        """Returns the models that reach the site, by descending fraction of visits to it."""
        fractions = {
            model: visits[mutant.site.identity] / sum(visits.values())
            for model, visits in self.visits.items()
            if visits[mutant.site.identity]
        }
        return sorted(fractions, key=fractions.get, reverse=True)

    def find_killer(self, mutant, stages, max_models=None):
        for start, end in zip(stages, stages[1:]):
            for model in self.rank_models(mutant)[:max_models]:
                seeds = get_seeds(model, start, end)
                result = seeds and self.program.search(model, seeds, weakened=mutant.site)
                if result and result.fault:
                    return model, seeds, result
        return None

    def check_mutant(self, mutant, survivor_entry):
        """Returns (error or None, summary). A listed survivor is run too, to verify its entry."""
        if survivor_entry:
            kill = self.find_killer(mutant, (0, STAGES[1] * EFFORT), MODELS_PER_SURVIVOR * EFFORT)
        else:
            kill = self.find_killer(mutant, STAGES)
        if not kill:
            error = f"no model kills this mutant: add one, or list it in {SURVIVORS_DIRECTORY.name}"
            return (None, ": ".join(survivor_entry)) if survivor_entry else (error, "survived")
        model, seeds, result = kill
        summary = f"killed by {model.name}, run {seeds.start + result.runs - 1}: {result.fault}"
        control = self.program.search(model, seeds[: result.runs or None])
        if control.fault:
            return f"{model.name} fails without the mutation: {describe_fault(control)}", summary
        return (
            f"listed as surviving, but killed: {describe_fault(result)}" if survivor_entry else None
        ), summary


def make_model_cases(program):
    return {model.name: lambda m=model: check_model(program, m) for model in program.list_models()}


def make_ordering_cases(program):
    tester = MutationTester(program)
    mutants = list(generate_mutants(program.list_sites()))
    survivors = read_survivors()
    kinds = Counter(kind for kind, _ in survivors.values())
    print(f"# {len({mutant.operation for mutant in mutants})} operations, {len(mutants)} mutants")
    print(f"# surviving: {', '.join(f'{count} {kind}' for kind, count in kinds.items())}")
    cases = {
        name: lambda: ("this surviving mutant is not in the sources", "") for name in survivors
    }
    for mutant in mutants:
        cases[mutant.name] = lambda m=mutant: tester.check_mutant(m, survivors.get(m.name))
    return cases


def main(subject, path, name_filter=""):
    cases = {"models": make_model_cases, "orderings": make_ordering_cases}[subject](Program(path))
    names = sorted(name for name in cases if name_filter in name)
    print(f"1..{len(names)}")
    has_failed = False
    for number, (error, summary) in enumerate(map_in_parallel(lambda name: cases[name](), names)):
        print(f"{'not ok' if error else 'ok'} {number + 1} - {names[number]}")
        print(f"# {summary.strip()}", flush=True)
        if error:
            print(f"{names[number]}: {error}", file=sys.stderr)
            has_failed = True
    return has_failed


if __name__ == "__main__":
    sys.exit(main(*sys.argv[1:]))
