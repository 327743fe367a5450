"""Keeps the programs' start short."""

import gc
import sys
from importlib import import_module
from importlib.util import find_spec, module_from_spec


def skip_generated_models() -> None:
    """Let kubernetes-asyncio load kubeconfigs without importing a class for every kind.

    Its two `__init__` files import them all, which takes longer than most commands do. This leaves
    the package unfit for other uses, so only a program may call it, never the library.
    """
    if "kubernetes_asyncio" in sys.modules:
        return
    for name in ("kubernetes_asyncio", "kubernetes_asyncio.client"):
        spec = find_spec(name)
        assert spec
        package = sys.modules[name] = module_from_spec(spec)
    settings = import_module("kubernetes_asyncio.client.configuration").Configuration
    vars(package).update(Configuration=settings, ApiClient=object)


def prepare_for_command() -> None:
    """Before the imports of a command that asks the cluster something, and soon ends."""
    gc.set_threshold(100_000)  # it keeps most of what it loads and parses
    skip_generated_models()
    _import_without("structlog", "rich")  # for tracebacks in colour, which we never print
    from kubetempo.api.base import Model

    # Only CRDs need the descriptions of fields, and a command validates few of the kinds.
    Model.model_config.update({"use_attribute_docstrings": False, "defer_build": True})


def _import_without(module: str, optional: str) -> None:
    if optional not in sys.modules:
        sys.modules[optional] = None  # type: ignore[assignment]
        import_module(module)
        del sys.modules[optional]
