"""`make bench`: prints a Markdown table. Name features to run only those."""

import sys

from benchmarks import commands, inventory, readapi, replication, resourcesync, sharekube, sinks
from benchmarks.bench import fresh_bench
from workers.lifetime import run_until_stopped

FEATURES = {
    "resourcesync": resourcesync.measure,
    "replication": replication.measure,
    "sharekube": sharekube.measure,
    "inventory": inventory.measure,
    "sinks": sinks.measure,
    "readapi": readapi.measure,
    "commands": commands.measure,
}


async def main(names: list[str]) -> None:
    print("| Work | kubetempo | Bare | Ratio |\n|---|---|---|---|")
    for name in names:
        async with fresh_bench() as bench:
            async for row in FEATURES[name](bench):
                print(f"| {row.work} | {row.ours} | {row.bare} | {row.ratio} |", flush=True)


if unknown := set(sys.argv[1:]) - FEATURES.keys():
    sys.exit(f"unknown: {', '.join(unknown)}. The features are: {', '.join(FEATURES)}")
run_until_stopped(main(sys.argv[1:] or list(FEATURES)))
