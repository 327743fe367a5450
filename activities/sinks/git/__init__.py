"""Exports inventories as files on a branch. Nothing is ever checked out."""

from activities.sinks.git.sink import GitSink

__all__ = ["GitSink"]
