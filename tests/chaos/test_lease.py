import asyncio

from tests.support.brokers import frozen
from tests.support.lab import CONTROLLER
from tests.support.waiting import eventually


async def test_a_watcher_that_wakes_after_its_deadline_ends_at_once(lab):
    watcher, audit = await lab.start("watcher"), lab.cluster.audit
    await eventually(lambda: "inventories are on" in watcher.process.log.read_text(), 60)
    with frozen(watcher.process):
        await asyncio.sleep(8.5)  # the deadline itself
        mark = audit.mark()
    await eventually(lambda: watcher.process.popen.poll() == 1)
    assert "the Lease could not be renewed" in watcher.process.log.read_text()
    # One step that was under way may finish. A clean stop would at least ask for the Lease.
    asked = [request for request in audit.since(mark) if request.user == CONTROLLER]
    assert not [request for request in asked if request.resource == "leases" or request.writes]
    await lab.cluster.at("kubetempo").delete("Lease", "kubetempo")
