"""The values of command-line options. Nothing heavy is imported here, so `--help` is quick."""

from enum import StrEnum


class LogFormat(StrEnum):
    PLAIN = "plain"
    JSON = "json"
