"""Gives each original and kubetempo the same manifests, and switches from one to the other.

Exits with 1 if objects, rows, files or messages differ in a way that the scenario does not intend.
"""

import argparse
import sys
from pathlib import Path

from benchmarks.parity.runs import Original, with_kubetempo, with_original, with_switch
from benchmarks.parity.scenario import OWN, Scenario
from benchmarks.parity.verdict import Verdict
from benchmarks.peers import KOLLECT, SHAREKUBE, SINKER, UNI_REPLICATOR, add_options, programs_of
from kubetempo.problems import Problem
from workers.commands.plan import files
from workers.lifetime import run_until_stopped

_WITH_CRDS = (SINKER, SHAREKUBE, KOLLECT)


async def compare(scenarios: list[Scenario], originals: dict[str, Original]) -> None:
    failed = []
    for scenario in scenarios:
        original = originals[scenario.original]
        theirs = await with_original(scenario, original)
        ours = await with_kubetempo(scenario)
        verdict = Verdict.of(scenario, theirs, ours, *await with_switch(scenario, original))
        compared = {name for results in theirs.values() for name in results}
        print(f"{scenario.name}: {len(compared)} results, {len(verdict.faults)} faults")
        for reason, number in verdict.intended.items():
            print(f"  {number:4} intended: {reason}")
        for fault in verdict.faults:
            print(f"  FAULT {fault}")
        sys.stdout.flush()
        failed += [scenario.name] if verdict.faults else []
    if failed:
        raise Problem("Different", f"there are faults in {', '.join(failed)}")


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m benchmarks.parity", description=__doc__)
    about = "files; by default all under benchmarks/parity/scenarios whose original is given"
    parser.add_argument("scenarios", nargs="*", type=Path, help=about)
    add_options(parser, (UNI_REPLICATOR, *_WITH_CRDS))
    for peer in _WITH_CRDS:
        option, about = f"--{peer.name.lower()}-crds", "a file or a folder with its own CRDs"
        parser.add_argument(option, type=Path, metavar="PATH", help=about)
    options, originals = parser.parse_args(), {}
    for peer, program in programs_of(options).items():
        path = vars(options).get(f"{peer.name.lower()}_crds")
        if peer in _WITH_CRDS and not path:
            parser.error(f"{peer.name} needs --{peer.name.lower()}-crds too")
        crds = [each.obj for each in files.read([path])] if path else []
        originals[peer.name] = Original(peer, program, crds)
    scenarios = [Scenario.read(path) for path in options.scenarios]
    if lacking := {each.original for each in scenarios} - originals.keys():
        parser.error(f"give the path of {', '.join(sorted(lacking))}")
    if not originals:
        parser.error("give the path of at least one original")
    own = (each for each in map(Scenario.read, OWN) if each.original in originals)
    run_until_stopped(compare(scenarios or list(own), originals))


try:
    main()
except Problem as problem:
    sys.exit(problem.message)
