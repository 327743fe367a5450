"""The values of command-line options. Nothing heavy is imported here, so `--help` is quick."""

from enum import IntEnum, StrEnum

CACHED_WORKFLOWS = 2000  # each takes 60 KiB, and up to 500 KiB as its history grows


class LogFormat(StrEnum):
    PLAIN = "plain"
    JSON = "json"


class Output(StrEnum):
    TEXT = "text"
    JSON = "json"
    YAML = "yaml"


class Exit(IntEnum):
    OK = 0
    ERROR = 1  # the command could not do its job; 2 is for wrong usage
    TROUBLE = 3  # it did, and found something that fails or is refused
    CHANGES = 4
