"""Asks the API server who a caller is, and what they may read."""

import hashlib

import structlog
from aiohttp import web
from cachetools import TTLCache

from kubetempo.api.kollect.inventory import KollectInventory
from kubetempo.api.objects import Kind, Object
from kubetempo.kube.client import Client
from kubetempo.problems import Problem

log = structlog.get_logger(__name__)

_TOKEN_REVIEW = Kind("authentication.k8s.io/v1", "TokenReview")
_ACCESS_REVIEW = Kind("authorization.k8s.io/v1", "SubjectAccessReview")
_REMEMBERED_SECONDS = 30


class Guard:
    def __init__(self, home: Client) -> None:
        self._home = home
        self._allowed: TTLCache[object, str] = TTLCache(maxsize=4096, ttl=_REMEMBERED_SECONDS)

    async def check(self, request: web.Request, resource: str, namespace: str, name: str) -> str:
        """Returns the user. Without a name they need `list`, and without a namespace everywhere."""
        scheme, _, token = request.headers.get("Authorization", "").partition(" ")
        if scheme.lower() != "bearer" or not (token := token.strip()) or not token.isascii():
            raise _unauthorized("a bearer token is needed")
        key = (hashlib.sha256(token.encode()).digest(), resource, namespace, name)
        if known := self._allowed.get(key):
            return known
        identity = await self._review(_TOKEN_REVIEW, {"token": token})
        if not identity.get("authenticated"):
            raise _unauthorized("the cluster does not accept the token")
        user, verb = identity["user"], "get" if name else "list"
        attributes = {"group": KollectInventory.KIND.group, "resource": resource, "verb": verb}
        question = {key: user[key] for key in ("uid", "groups", "extra") if key in user} | {
            "user": user["username"],
            "resourceAttributes": attributes | {"namespace": namespace, "name": name},
        }
        if not (await self._review(_ACCESS_REVIEW, question)).get("allowed"):
            where = f"namespace {namespace}" if namespace else "all namespaces"
            raise web.HTTPForbidden(text=f"this needs the right to {verb} {resource} in {where}\n")
        self._allowed[key] = user["username"]
        return str(user["username"])

    async def _review(self, kind: Kind, spec: Object) -> Object:
        try:
            resource = await self._home.discovery.resolve(kind)
            status: Object = (await self._home.create(resource, "", {"spec": spec}))["status"]
        except Problem as problem:
            log.warning("the read API cannot check a caller", cause=problem.message)
            raise web.HTTPInternalServerError(text=f"the {kind.kind} failed\n") from None
        return status


def _unauthorized(cause: str) -> web.HTTPUnauthorized:
    return web.HTTPUnauthorized(text=f"{cause}\n", headers={"WWW-Authenticate": "Bearer"})
