"""Measures kubetempo, the bare servers and the peers that you give, and prints a Markdown table."""

import argparse

from benchmarks import (
    commands,
    crowd,
    inventory,
    readapi,
    replication,
    resourcesync,
    shapes,
    sharekube,
    sinks,
)
from benchmarks.peers import Programs, add_options, programs_of
from benchmarks.results import HEADER
from workers.lifetime import run_until_stopped

PARTS = {
    "resourcesync": resourcesync.measure,
    "crowd": crowd.measure,
    "replication": replication.measure,
    "sharekube": sharekube.measure,
    "inventory": inventory.measure,
    "shapes": shapes.measure,
    "sinks": sinks.measure,
    "readapi": readapi.measure,
    "commands": commands.measure,
}


async def measure(parts: list[str], programs: Programs) -> None:
    print(HEADER)
    for part in parts:
        async for row in PARTS[part](programs):
            print(row, flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m benchmarks", description=__doc__)
    parser.add_argument("parts", nargs="*", help=f"of {', '.join(PARTS)}; default: all")
    add_options(parser)
    options = parser.parse_args()
    if unknown := [part for part in options.parts if part not in PARTS]:
        parser.error(f"no part is called {unknown[0]}. The parts are: {', '.join(PARTS)}")
    run_until_stopped(measure(options.parts or list(PARTS), programs_of(options)))


main()
