"""`make chaos`: a long run of the fault test."""

import argparse
import asyncio
import shutil
import statistics
import tempfile
import time
from collections import Counter
from pathlib import Path

from tests.chaos.faults import FAULTS
from tests.chaos.rounds import settled_run
from tests.chaos.stack import PATIENCE
from tests.chaos.takeover import TAKEOVERS


def parse():
    parser = argparse.ArgumentParser(prog="make chaos ARGS=...", description=__doc__)
    parser.add_argument("--seed", type=int, default=1)
    parser.add_argument("--faults", type=int, default=500, help="at least this many")
    parser.add_argument("--only", nargs="+", choices=FAULTS, default=list(FAULTS), metavar="FAULT")
    parser.add_argument("--patience", type=int, default=PATIENCE, help="seconds to converge in")
    parser.add_argument("--takeovers", type=int, default=0, help="time this many of each kind")
    return parser.parse_args()


async def main(options, folder):
    began = time.monotonic()
    async with settled_run(folder, options.seed) as run:
        for victim, take_over in TAKEOVERS.items() if options.takeovers else ():
            seconds = [await take_over(run) for _ in range(options.takeovers)]
            print(f"A change arrives after the kill of {victim}: {_spread(seconds)}", flush=True)
        while run.struck.total() < options.faults:
            names = run.choose(options.only)
            print(f"{time.monotonic() - began:4.0f} s  {_listed(Counter(names))}", flush=True)
            await run.play(names, options.patience)
            print(f"        converged {run.recoveries[-1]:.1f} s after the last", flush=True)
        if not run.recoveries:
            return
        print(f"\nPassed: {run.struck.total()} faults in {len(run.recoveries)} rounds,", end=" ")
        print(f"{run.user.changes} changes, {time.monotonic() - began:.0f} s")
        print(f"Faults: {_listed(run.struck)}")
        print(f"Convergence: {_spread(run.recoveries)}")
        print("Writes by each worker:", *(worker.writes for worker in run.stack.workers))


def _listed(counts):
    return ", ".join(f"{count} {name}" for name, count in sorted(counts.items()))


def _spread(seconds):
    return f"median {statistics.median(seconds):.1f} s, longest {max(seconds):.1f} s"


if __name__ == "__main__":
    options, folder = parse(), Path(tempfile.mkdtemp(prefix="kubetempo-chaos-"))
    print(f"Seed {options.seed}. A failure leaves its logs in {folder}", flush=True)
    asyncio.run(main(options, folder))
    shutil.rmtree(folder)
