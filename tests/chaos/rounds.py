"""A run is rounds of overlapping faults amid random changes, each followed by the bar."""

import asyncio
from collections import Counter, defaultdict
from contextlib import AsyncExitStack, asynccontextmanager, suppress
from random import Random

from tests.chaos.bar import Bar
from tests.chaos.faults import FAULTS, Missed, Scene
from tests.chaos.model import Model
from tests.chaos.stack import PATIENCE, running_stack
from tests.chaos.user import User

_KINDS_PER_ROUND = (4, 16)


class Run:
    def __init__(self, stack, seed):
        self.stack = stack
        self.model = Model()
        self.user = User(stack, self.model)
        self.bar = Bar(stack, self.model)
        self.struck = Counter()
        self.recoveries = []
        """For each round, the seconds from the end of its faults to convergence."""
        self.seed = seed
        self._turns = defaultdict(asyncio.Lock)

    def choose(self, names):
        """A few kinds only, or a restart would always come by and mend what the others broke."""
        random = self._random("faults")
        kinds = random.sample(names, min(len(names), random.randint(*_KINDS_PER_ROUND)))
        chosen, busy = [], set()
        for fault in map(FAULTS.get, kinds):
            if busy.isdisjoint(fault.victims.split()):  # or their turns would drag the round out
                busy.update(fault.victims.split())
                chosen += [fault.name] * fault.most
        return chosen

    async def play(self, names, patience=PATIENCE):
        random = self._random("user")
        await self.user.do(self.user.set_deadline, random.randint(2, 10))  # amid the faults
        async with asyncio.TaskGroup() as tasks:
            strikes = [tasks.create_task(self._strike(name, n)) for n, name in enumerate(names)]
            habits = self.user.habits(random)
            while not all(strike.done() for strike in strikes):
                await self.user.do(*random.choice(habits))
                await asyncio.sleep(random.expovariate(8))
        self.recoveries.append(await self.bar.check(patience))

    async def _strike(self, name, position):
        fault, random = FAULTS[name], self._random(position)
        await asyncio.sleep(random.uniform(0, 4))
        async with AsyncExitStack() as turns:
            for victim in sorted(fault.victims.split()):
                await turns.enter_async_context(self._turns[victim])
            with suppress(Missed):
                self._record(f"{name} begins")
                await fault.strike(Scene(self.stack, self.user, self.model, random))
                self._record(f"{name} is over")
                self.struck[name] += 1

    def _random(self, purpose):
        return Random(f"{self.seed}/{len(self.recoveries)}/{purpose}")

    def _record(self, event):
        self.stack.record(f"round {len(self.recoveries) + 1}: {event}")


@asynccontextmanager
async def settled_run(folder, seed):
    async with running_stack(folder) as stack:
        run = Run(stack, seed)
        await run.user.move_in(Random(seed))
        await stack.all_up()
        await run.bar.check(PATIENCE)
        yield run
