"""Connection checks: those that a sink gets by itself, and a KollectConnectionTest's."""

import asyncio
import time
from datetime import UTC, datetime, timedelta

from activities.inventory.connections import Connections
from activities.inventory.subject import Subject, gone
from kubetempo import metrics
from kubetempo.api.kollect.sinks import FAMILIES, KollectConnectionTest, SinkResource
from kubetempo.context import Context
from kubetempo.contract import Hint, Key, Outcome, State, shortened
from kubetempo.problems import Blocked, as_problem
from kubetempo.rules.conditions import Verdict, timestamp
from kubetempo.rules.inventory import unsupported

TEST_CONNECTION = "kollect.dev/test-connection"

_PROBE_SECONDS = 10
_OWN_REASONS = ("SecretResolveFailed", "InvalidSink", "Unsupported")


async def check_sink(context: Context, connections: Connections, key: Key) -> Outcome:
    model = FAMILIES[key.resource]
    subject = await Subject.load(context.home, model, key)
    if subject is None or subject.current.metadata.deletion_timestamp:
        await connections.forget_sink(key)
        return gone(model)
    sink = subject.current
    asked = sink.has_flag(TEST_CONNECTION)
    probed = asked or sink.spec.connection_test
    outcome = await _probe(connections, sink, subject.seen, connect=probed)
    verified = Verdict(not outcome.failed, outcome.reason, outcome.message)
    insecure = Verdict(True, "InsecureSkipVerify", "the server's identity is not checked")
    conditions = {
        "ConnectionVerified": verified if probed or outcome.failed else None,
        "Degraded": verified._replace(holds=True) if outcome.failed else None,
        "TLSInsecure": insecure if sink.spec.tls and sink.spec.tls.insecure_skip_verify else None,
        unsupported.CONDITION: unsupported.verdict(unsupported.of_sink(sink)),
    }
    if not probed and not outcome.failed and (was := sink.verification) and was.status == "True":
        del conditions["ConnectionVerified"]  # the answer to the annotation stands
    await subject.report(outcome, sink.observed, conditions)
    if asked and not outcome.failed:
        patch = {"metadata": {"annotations": {TEST_CONNECTION: None}}}
        await subject.place.merge(patch)
    return outcome


async def run_test(context: Context, connections: Connections, key: Key) -> Outcome:
    subject = await Subject.load(context.home, KollectConnectionTest, key)
    if subject is None or subject.current.metadata.deletion_timestamp:
        return gone(KollectConnectionTest)
    test = subject.current
    if not test.observed.completed or test.observed.observed_generation != test.metadata.generation:
        await _complete(context, connections, subject)
    test, status = subject.current, subject.current.observed
    if not (status.completed_at and (verified := status.condition("ConnectionVerified"))):
        return Outcome(State.WAITING, "Progressing", "the test was edited while it ran")
    lifetime = timedelta(seconds=test.spec.ttl_seconds_after_finished)
    deadline = datetime.fromisoformat(status.completed_at) + lifetime
    if deadline <= datetime.now(UTC):
        await subject.place.delete({"metadata": test.metadata.to_object()})
        return gone(KollectConnectionTest)
    state = State.READY if verified.status == "True" else State.BLOCKED
    return Outcome(state, verified.reason, verified.message, seen=subject.seen, deadline=deadline)


async def _complete(
    context: Context, connections: Connections, subject: Subject[KollectConnectionTest]
) -> None:
    test, began = subject.current, time.monotonic()
    refs = {family: getattr(test.spec.sink_ref, f"{family}_sink_ref") for family in FAMILIES}
    family, name = next((family, name) for family, name in refs.items() if name)
    key = Key(SinkResource.FEATURE, test.metadata.namespace, name, family)
    if sink := await Subject.load(context.home, FAMILIES[family], key):
        if test.spec.owner_sink:
            await subject.belong_to(sink.current)
        began = time.monotonic()
        outcome = await _probe(connections, sink.current, [], connect=True)
    else:
        outcome = Outcome(State.BLOCKED, "SinkNotFound", f"there is no {family} sink {name}")
    verified = Verdict(not outcome.failed, outcome.reason, outcome.message)
    ready = verified if outcome.failed else verified._replace(reason="ProbeSucceeded")
    await subject.report(
        outcome,
        test.observed,
        {"ConnectionVerified": verified, "Ready": ready},
        latency_ms=round((time.monotonic() - began) * 1000),
        completed=True,
        completed_at=timestamp(datetime.now(UTC)),
    )


async def _probe(
    connections: Connections, sink: SinkResource, seen: list[Hint], *, connect: bool
) -> Outcome:
    try:
        async with asyncio.timeout(_PROBE_SECONDS), connections.use(sink, seen) as connection:
            if not connect:
                return Outcome(State.READY, "NotTested", "connectionTest is off")
            await connection.sink.probe()
        outcome = Outcome(State.READY, "ConnectionOK", "it answers, and takes the credentials")
    except TimeoutError:
        message = f"it did not answer in {_PROBE_SECONDS} s"
        outcome = Outcome(State.FAILING, "ConnectionTestFailed", message)
    except Exception as error:
        problem = as_problem(error)
        if isinstance(problem, Blocked) and problem.reason in _OWN_REASONS:
            outcome = Outcome.of(problem)
        else:  # retried, since no watch reports what is put right at the other end
            outcome = Outcome(State.FAILING, "ConnectionTestFailed", shortened(problem.message))
    metrics.SINK_PROBES.labels(sink.spec.type, "failure" if outcome.failed else "success").inc()
    return outcome
