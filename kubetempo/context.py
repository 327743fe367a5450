"""What the watchers and activities of one process share."""

from dataclasses import dataclass

from kubetempo.config import Config
from kubetempo.echoes import Echoes
from kubetempo.kube.client import Client
from kubetempo.kube.discovery import Resource
from kubetempo.kube.remote import Remotes
from kubetempo.kube.syncs import Syncs
from kubetempo.kube.watches import Watches


@dataclass(frozen=True)
class Context:
    config: Config
    home: Client
    remotes: Remotes
    watches: Watches
    syncs: Syncs
    echoes: Echoes
    replicated: list[Resource]
    """The resources that the configuration lists under `watches`."""
