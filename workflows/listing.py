"""How a workflow appears in Temporal's lists: a memo, and search attributes where they exist."""

from datetime import timedelta

from temporalio import workflow
from temporalio.common import (
    RetryPolicy,
    SearchAttributeKey,
    SearchAttributePair,
    TypedSearchAttributes,
)
from temporalio.exceptions import FailureError, is_cancelled_exception

from kubetempo.contract import (
    NAMESPACE_ATTRIBUTE,
    STATE_ATTRIBUTE,
    STATE_MEMO,
    Key,
    Outcome,
    State,
    captioned,
)

_NAMESPACE = SearchAttributeKey.for_keyword(NAMESPACE_ATTRIBUTE)
_STATE = SearchAttributeKey.for_keyword(STATE_ATTRIBUTE)

NO_ATTRIBUTES = TypedSearchAttributes(
    [SearchAttributePair(SearchAttributeKey.for_keyword_list("TemporalChangeVersion"), [])]
)
"""For the next run, which cannot start if it inherits an attribute that has been removed since.

An empty set means "inherit", so this one names a built-in attribute and gives it no value.
"""


class Listing:
    def __init__(self, key: Key) -> None:
        self._key = key
        self._noted: State | None = None
        self._indexed: State | None = None

    async def show(self, outcome: Outcome, *, try_again: bool) -> None:
        """Costs nothing unless the state is new, or is not indexed and `try_again` is set."""
        state = outcome.state
        if state is State.WAITING and self._noted:
            return  # it passes, and says nothing of health
        if state is not self._noted:
            workflow.upsert_memo({STATE_MEMO: state})
            self._noted, try_again = state, True
        if try_again and state is not self._indexed and await _can_be_indexed(outcome):
            updates = [_NAMESPACE.value_set(self._key.namespace), _STATE.value_set(state)]
            workflow.upsert_search_attributes(updates)
            self._indexed = state


async def _can_be_indexed(outcome: Outcome) -> bool:
    """An unknown attribute fails the workflow task, whose retry then asks this anew."""
    try:
        answer: bool = await workflow.execute_local_activity(
            captioned("state", f"{outcome.state} ({outcome.reason})"),
            summary=f"List as {outcome.state}, if the search attributes exist",
            start_to_close_timeout=timedelta(seconds=5),
            retry_policy=RetryPolicy(maximum_attempts=1),
        )
    except FailureError as error:
        if is_cancelled_exception(error):
            raise
        return False
    return answer
