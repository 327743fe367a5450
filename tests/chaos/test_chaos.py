"""One round of the fault test, with the faults that are soonest over. `make chaos` has all."""

from tests.chaos.rounds import settled_run

QUICK = [
    "kill-worker-in-mid-write",
    "kill-postgres-in-mid-write",
    "kill-temporal",
    "terminate-workflow",
    "expire-watches",
    "reset-connections",
    "lose-answer-to-write",
    "answer-429",
    "answer-500",
    "rotate-kubeconfig",
    "rotate-postgres-password",
]


async def test_three_workers_share_the_work_and_lose_nothing_through_faults(tmp_path):
    async with settled_run(tmp_path, seed=1) as run:
        await run.play(QUICK)
        assert run.struck.total() > len(QUICK) / 2  # one that lies in wait for a write may miss
        assert all(worker.writes for worker in run.stack.workers)
