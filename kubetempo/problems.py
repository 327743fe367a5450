"""The one error type that users get to see."""

import traceback

import structlog
from pydantic import ValidationError

log = structlog.get_logger(__name__)

MAX_DEPTH = 250


class Problem(Exception):
    """Why something was not done, in words that are safe for a status, a log or a history.

    `reason` is a CamelCase word from the documented vocabulary. `message` names the cause and,
    where there is one, the fix. Neither ever quotes an object's content or a credential.
    """

    def __init__(self, reason: str, message: str) -> None:
        super().__init__(message)
        self.reason = reason
        self.message = message


class Blocked(Problem):
    """A problem that retrying cannot fix. A watch reports the change that does."""


def too_deep() -> Blocked:
    return Blocked("TooDeep", f"an object is nested more than {MAX_DEPTH} levels deep")


def as_problem(error: Exception) -> Problem:
    """Any other exception is a bug. Log where it struck, but not its text: it may quote content."""
    if isinstance(error, Problem):
        return error
    if isinstance(error, RecursionError) or error.args == ("Recursion limit reached",):  # orjson's
        return too_deep()
    frames = traceback.extract_tb(error.__traceback__)
    where = [f"{frame.filename}:{frame.lineno} in {frame.name}" for frame in frames]
    log.error("unexpected error", type=type(error).__name__, traceback=where)
    return Problem("InternalError", f"unexpected {type(error).__name__}; the log says where")


def describe_invalid(error: ValidationError) -> str:
    """Name each wrong key and the cause, without the rejected values that pydantic quotes."""
    return "; ".join(
        f"{_dotted(entry['loc']) or 'the document'}: {_plainly(entry['msg'])}"
        for entry in error.errors()[:5]
    )


def _plainly(message: str) -> str:
    message = message.removeprefix("Value error, ").partition(" or instance of ")[0]
    return message.replace("valid tuple", "list").replace(
        "Extra inputs are not permitted", "unknown key"
    )


def _dotted(location: tuple[int | str, ...]) -> str:
    steps = (f"[{step}]" if isinstance(step, int) else f".{step}" for step in location)
    return "".join(steps).removeprefix(".")
