"""Whether a sync made its target, when its status cannot say."""

import pytest

from kubetempo.api.marks import SYNC_MANAGER
from kubetempo.api.resourcesync import ResourceSync
from kubetempo.rules.holders import origin_of
from tests.support.syncs import spec


def entry(manager, operation, second):
    stamp, fields = f"2030-01-01T00:00:{second}Z", {"f:data": {f"f:{manager}": {}}}
    return {"manager": manager, "operation": operation, "time": stamp, "fieldsV1": fields}


@pytest.mark.parametrize(
    ("recorded", "applied_at", "owner", "origin"),
    [
        ("Creating", 30, None, "Created"),
        ("Creating", 29, None, "Created"),  # stamped just before the second ended
        ("Creating", None, "ours", "Created"),
        ("Creating", 31, None, "Adopted"),  # another sync has adopted it since
        ("Creating", 10, None, "Adopted"),  # restored from a backup
        ("Creating", None, "theirs", "Adopted"),
        ("Created", 30, "ours", "Adopted"),  # somebody has replaced it with a clone
    ],
)
def test_the_origin_of_an_edited_target(recorded, applied_at, owner, origin):
    status = {"target": {"uid": "earlier", "origin": recorded}}
    sync = {"metadata": {"name": "s", "uid": "ours"}, "spec": spec("a", "b"), "status": status}
    applied = [entry(SYNC_MANAGER, "Apply", applied_at)] if applied_at else []
    metadata = {
        "uid": "new",
        "creationTimestamp": "2030-01-01T00:00:30Z",
        "managedFields": [*applied, entry("kubectl", "Update", 40)],
        "ownerReferences": [{"uid": owner}] if owner else [],
    }
    assert origin_of({"metadata": metadata}, ResourceSync.model_validate(sync)) == origin
