"""Keeps the programs' start short."""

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
