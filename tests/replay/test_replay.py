"""Runs that an earlier version began must go on under this one."""

import asyncio
import re

import pytest
from temporalio import workflow
from temporalio.client import WorkflowHistory
from temporalio.worker import Replayer, UnsandboxedWorkflowRunner
from temporalio.worker.workflow_sandbox import SandboxedWorkflowRunner, SandboxRestrictions

from tests.replay.histories import FOLDER, in_the_clear
from workers.controller import WORKFLOWS
from workers.temporal import CONVERTER
from workflows import inventory
from workflows.loop import Loop

ALL_WORKFLOWS = (*WORKFLOWS, *inventory.WORKFLOWS)
HISTORIES = sorted(FOLDER.glob("*/*.json"))
# Workers run without one. This one refuses a workflow that reads the clock, a file or chance.
SANDBOX = SandboxedWorkflowRunner(
    restrictions=SandboxRestrictions.default.with_passthrough_modules("kubetempo")
)


async def replay(path, runner=SANDBOX):
    replayer = Replayer(workflows=ALL_WORKFLOWS, data_converter=CONVERTER, workflow_runner=runner)
    async with asyncio.timeout(60):
        await replayer.replay_workflow(WorkflowHistory.from_json(path.stem, path.read_text()))


@pytest.mark.parametrize("path", HISTORIES, ids=lambda path: f"{path.parent.name}/{path.stem}")
async def test_a_recorded_history_replays(path):
    await replay(path)


async def test_an_unguarded_change_is_caught(monkeypatch):
    monkeypatch.setattr(Loop, "_alarms", lambda _: ())
    with pytest.raises(workflow.NondeterminismError):
        await replay(FOLDER / "current/resourcesync.1.json", UnsandboxedWorkflowRunner())


def test_the_histories_cover_every_workflow_and_every_way_to_wait():
    paths = list(FOLDER.glob("current/*.json"))
    assert len({path.name.partition(".")[0] for path in paths}) == len(ALL_WORKFLOWS)
    text = "".join(path.read_text() for path in paths)
    assert set(re.findall(r"EVENT_TYPE_(\w+)", text)) >= {
        "ACTIVITY_TASK_COMPLETED",
        "TIMER_CANCELED",
        "TIMER_FIRED",
        "UPSERT_WORKFLOW_SEARCH_ATTRIBUTES",
        "WORKFLOW_EXECUTION_COMPLETED",
        "WORKFLOW_EXECUTION_CONTINUED_AS_NEW",
        "WORKFLOW_EXECUTION_UPDATE_COMPLETED",
    }


def test_the_histories_name_no_process_address_or_path():
    for path in HISTORIES:
        telling = r"\b\d+@[a-z]|\b\d+(?:\.\d+){3}|localhost|[ \"']/\w+/"
        assert not re.findall(telling, in_the_clear(path.read_text())), path.name
