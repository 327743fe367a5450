"""What an export leaves on the branch."""

import gc
import json
import random
import re
import shutil
import weakref
from dataclasses import replace
from functools import partial
from pathlib import Path

import pytest
import yaml

from activities.sinks.git import records, workspace
from kubetempo.problems import Blocked
from kubetempo.rules.inventory.layout import Files
from kubetempo.rules.inventory.payload import envelope
from tests.support.commands import run
from tests.support.git import PER_RESOURCE, Repository, embedding, export, row, rows

DOCUMENT = "inventory/shop/all.yaml"
RECORD = ".kubetempo/default/shop/all/out"
LAYOUTS = {
    "yaml": {},
    "json": {"serialization": {"format": "json"}},
    "ndjson": {"serialization": {"format": "ndjson"}},
    "perResource": {"layout": PER_RESOURCE},
    "split": {"layout": {"mode": "split"}},
}
MORE_LAYOUTS = {
    "split-json": {"layout": {"mode": "split"}, "serialization": {"format": "json"}},
    "split-ndjson": {"layout": {"mode": "split"}, "serialization": {"format": "ndjson"}},
    "manifest": {"layout": PER_RESOURCE | {"content": "manifest", "index": {"enabled": True}}},
    "automatic": {},
    "generations": {"pathTemplate": "{namespace}/{name}/{generation}", **LAYOUTS["json"]},
}
every_layout = pytest.mark.parametrize("spec", LAYOUTS.values(), ids=LAYOUTS)


def path_of(name):
    return f"default/shop/deployment/{name}.yaml"


async def test_the_defaults_are_kollects(sink, repository):
    snapshot = rows(row("cart", image="cart:2"))
    await sink().export(export(snapshot))
    files = await repository.files()
    assert list(files) == [DOCUMENT]
    assert yaml.safe_load(files[DOCUMENT]) == [json.loads(r.json) for r in snapshot]
    assert (await repository.ask("log", "--format=%an <%ae> %s")).strip() == (
        "kollect <kollect@kollect.dev> "
        f"chore(default/shop/all): export 1 items @ {snapshot.checksum[:12]}"
    )


async def test_branch_path_author_and_message_follow_the_spec(sink, server):
    git = {
        "author": {"name": "Zoë", "email": "zoe@example.com"},
        "commitMessage": "--amend {name}\0 $(id) {unknown}",
        "commitBody": "{path} by {sink}\r\nparent 0\n",
        "commitTrailers": ["Generation: {generation}", " "],
    }
    made = sink(
        f"{server.url}#branch=team/é",
        type="gitlab",
        cluster="west",
        pathTemplate="{cluster}/{namespace}/{name}{extension}",
        serialization={"format": "json"},
        git=git,
    )
    await made.export(sent := export(rows("cart"), generation=7))
    repository = Repository(server.repository, "team/é")
    body = b"".join(envelope(sent.rows, 7, sent.at)).decode()
    assert await repository.files() == {"west/shop/all.json": body}
    assert (await repository.ask("log", "--all", "--format=%an <%ae>%n%B")).strip() == (
        "Zoë <zoe@example.com>\n--amend all $(id) {unknown}\n\n"
        "west/shop/all.json by out\nparent 0\n\nGeneration: 7"
    )


@pytest.mark.parametrize("layout", LAYOUTS | MORE_LAYOUTS)
async def test_unchanged_rows_make_no_commit_even_after_a_restart(sink, repository, layout):
    spec = (LAYOUTS | MORE_LAYOUTS)[layout]
    make = embedding if layout in ("manifest", "automatic") else partial(row, text="kept\n\n")
    made, snapshot = sink(**spec), rows(make("cart"), make("web"))
    await made.export(export(snapshot))
    await made.export(export(snapshot))
    await made.export(export(snapshot, snapshot))
    # The same rows on other pages, as a history of changes leaves them
    await sink(**spec).verify(export(replace(snapshot, pages=tuple((r,) for r in snapshot))))
    assert await repository.commits() == 1


async def test_a_change_that_has_already_landed_is_not_committed_again(sink, repository):
    made, before = sink(**LAYOUTS["json"]), rows("cart")
    await made.export(export(before))
    await sink(**LAYOUTS["json"]).export(export(rows("web")))
    await made.export(export(rows("web"), before))
    assert await repository.commits() == 2


@every_layout
async def test_a_full_export_and_a_check_repair_edits(sink, repository, spec):
    made, snapshot = sink(**spec), rows("cart", "web")
    await made.export(export(snapshot))
    before = await repository.files()
    first, *others = before
    for repair in (made.export, sink(**spec).verify):
        await repository.edit({first: before[first].replace("c", "k")} | dict.fromkeys(others))
        await repair(export(snapshot))
        assert undated(await repository.files()) == undated(before)


def undated(files):
    return {path: re.sub(r"\d{4}-[\d:.T-]+Z", "", text) for path, text in files.items()}


@every_layout
async def test_changes_end_where_a_fresh_export_does(sink, server, repository, spec):
    made, previous = sink(**spec), None
    steps = [["a", "b"], ["a", row("b", n=1), "c"], [], [row("a", "other")], ["a", "z"]]
    for step in steps:
        await made.export(export(snapshot := rows(*step), previous))
        previous = snapshot
    await sink(git={"branch": "fresh"}, **spec).export(export(previous))
    fresh = Repository(server.repository, "fresh")
    assert undated(await repository.files()) == undated(await fresh.files())
    assert await repository.commits() == len(steps) + 1


async def test_a_change_renders_and_writes_only_its_own_file(sink, repository, monkeypatch):
    made, before = sink(layout=PER_RESOURCE), rows(*map(str, range(600)))
    await made.export(export(before))
    await repository.edit({"README": "somebody else has pushed"})
    with pytest.raises(Blocked, match="would share the file"):  # and another inventory has failed
        await made.export(export(rows("a:b", "a-b"), name="other"))
    rendered, render = [], Files.render
    monkeypatch.setattr(Files, "render", lambda *a: rendered.append(a[1]) or render(*a))
    await made.export(export(before.changed([row("7")], [row("7", n=2)]), before))
    assert rendered == [path_of(7)]
    assert await repository.last_change() == [f"M {path_of(7)}"]


@pytest.mark.parametrize(
    ("layout", "left"),
    [
        ("yaml", {DOCUMENT: "[]\n"}),
        ("ndjson", {"inventory/shop/all.ndjson": ""}),
        ("perResource", {}),
    ],
)
async def test_an_empty_inventory_is_exported_as_empty(sink, repository, layout, left):
    await sink(**LAYOUTS[layout]).export(export(rows("cart")))
    await sink(**LAYOUTS[layout]).export(export(rows()))
    assert await repository.files() == left


async def test_rows_that_embed_their_objects_become_a_tree(sink, repository):
    made, tree = sink(), rows(embedding("cart"), embedding("web"))
    await made.export(export(tree))
    files = await repository.files()
    assert set(files) == {path_of("cart"), path_of("web")}
    assert files[path_of("web")] == 'apiVersion: apps/v1\nkind: Deployment\nspec:\n  "n": web\n'
    await made.export(export(tree.changed([], [row("plain")]), tree))
    assert list(await repository.files()) == [DOCUMENT]


async def test_only_our_files_are_pruned_after_a_restart_or_a_new_layout(sink, repository):
    theirs = {path_of("by-hand"): "mine", "README": "hello"}
    await repository.edit(theirs)
    await sink(layout={"mode": "split"}).export(export(rows("cart", row("db", "data"))))
    await sink(layout=PER_RESOURCE).export(export(rows("cart")))
    assert set(await repository.files()) == {*theirs, path_of("cart")}
    await sink(layout=PER_RESOURCE | {"pathTemplate": "{sourceName}"}).export(export(rows("cart")))
    assert set(await repository.files()) == {*theirs, "cart"}
    await sink(pathTemplate="cart/{namespace}/{name}").export(export(rows("cart")))
    assert set(await repository.files()) == {*theirs, "cart/shop/all"}


@pytest.mark.parametrize(("prune", "left"), [(False, {"1", "2"}), (True, {"2"})])
async def test_earlier_generations_stay_unless_pruned(sink, repository, prune, left):
    made = sink(pathTemplate="{namespace}/{name}/{generation}", git={"prune": prune})
    await made.export(export(snapshot := rows("cart")))
    await made.export(export(snapshot, snapshot, generation=2))
    assert set(await repository.files()) == {f"shop/all/{number}" for number in left}


async def test_a_shared_file_goes_with_its_last_owner(sink, repository):
    made, one, two = sink(layout=PER_RESOURCE), rows("both", "one"), rows("both", "two")
    await made.export(export(one, name="one"))
    await made.export(export(two, name="two"))
    await made.export(export(rows(), one, name="one"))
    assert set(await repository.files()) == {path_of("both"), path_of("two")}
    await made.export(export(rows(), two, name="two"))
    assert await repository.ask("ls-tree", "main") == ""


async def test_inventories_that_disagree_about_a_file_do_not_commit_for_ever(sink, repository):
    made, one, two = sink(layout=PER_RESOURCE), rows(row("both", n=1)), rows(row("both", n=2))
    counts = []
    for _ in range(3):
        await made.export(export(one, name="one"))
        await made.export(export(two, name="two"))
        counts.append(await repository.commits())
    assert counts == [2, 4, 4]
    await made.export(export(rows(), two, name="two"))
    await made.export(export(one, name="one"))
    assert '"n": 1' in (await repository.files())[path_of("both")]


async def test_clusters_share_a_folder_but_never_a_file(sink, repository):
    layout = PER_RESOURCE | {"pathTemplate": "all/{sourceName}"}
    east, west = (sink(cluster=cluster, layout=layout) for cluster in ("east", "west"))
    await east.export(export(rows("a")))
    await west.export(export(before := rows("b")))
    with pytest.raises(Blocked, match=r"'all/a' belongs to another cluster.*\.kubetempo/east/"):
        await west.export(export(rows("b", row("a", n=1)), before))
    await west.export(export(rows()))
    assert list(await repository.files()) == ["all/a"]


async def test_a_change_restores_a_branch_that_was_deleted_or_rewound(sink, repository):
    await repository.edit({"README": "hello"})
    made, first, second = sink(layout=PER_RESOURCE), rows("a"), rows("a", "b")
    await made.export(export(first))
    await repository.ask("update-ref", "refs/heads/main", "main^")
    await made.export(export(second, first))
    assert set(await repository.files()) == {"README", path_of("a"), path_of("b")}
    await repository.ask("update-ref", "-d", "refs/heads/main")
    await made.export(export(rows("a", "b", "c"), second))
    assert set(await repository.files()) == set(map(path_of, "abc"))


async def test_odd_names_stay_inside_their_folder(sink, repository):
    names = ["a\0b", "c\nd", "../../e", ".git", "-f", '"g"', "h" * 253, "i:j\\k", "é" * 200]
    layout = {"mode": "split", "filename": {"maxSegmentLength": 255}}
    await sink(layout=layout).export(export(rows(*names), name="n" * 253))
    files = await repository.files()
    found = [yaml.safe_load(text)["name"] for p, text in files.items() if p.startswith("default")]
    assert sorted(found) == sorted(names)
    assert {str(Path(p).parent) for p in files} == {"default/shop/deployment", "inventory/shop"}
    await sink(layout=PER_RESOURCE).export(export(rows(), name="n" * 253))
    assert await repository.ask("ls-tree", "main") == ""


async def test_links_are_never_followed(sink, repository, tmp_path):
    (outside := tmp_path / "outside").write_text("untouched")
    await repository.edit({DOCUMENT: outside, "default": tmp_path})
    await sink().export(export(rows("cart")))
    assert (await repository.ask("ls-tree", "main", DOCUMENT)).startswith("100644")
    with pytest.raises(Blocked, match="'default' must be a folder"):
        await sink(layout=PER_RESOURCE).export(export(rows("cart")))
    assert outside.read_text() == "untouched"
    assert not (tmp_path / "shop").exists()


async def test_a_folder_in_the_way_is_not_replaced(sink, repository):
    await repository.edit({f"{DOCUMENT}/notes": "mine"})
    with pytest.raises(Blocked, match="must be a file"):
        await sink().export(export(rows("cart")))
    assert await repository.commits() == 1


async def test_a_damaged_record_removes_no_folder_and_no_other_record(sink, repository):
    theirs = {"docs/a": "mine", ".kubetempo/east/shop/all/out": "x\n"}
    record = "docs\n\n/\n../..\n/docs/a\ndocs//a\n.kubetempo/east/shop/all/out\n"
    await repository.edit(theirs | {RECORD: record})
    await sink().export(export(rows("cart")))
    assert await repository.last_change() == [f"A {DOCUMENT}", f"M {RECORD}"]


async def test_records_of_too_many_lines_are_refused(sink, repository, monkeypatch):
    monkeypatch.setattr(records, "_MAX_PATHS", 10)
    others = {f"{RECORD}-{number}": "\n" * 10 for number in range(9)}
    for change in (others, dict.fromkeys(others) | {RECORD: "\n" * 11}):
        await repository.edit(change)
        with pytest.raises(Blocked, match="list too many paths"):
            await sink().export(export(rows("cart")))


async def test_a_repository_past_the_limit_is_refused(sink, repository, monkeypatch):
    await repository.edit({"large": random.Random(0).randbytes(1 << 19).hex()})
    monkeypatch.setattr(workspace, "MAX_FILE_BYTES", 1 << 18)
    with pytest.raises(Blocked, match="too large"):
        await sink().export(export(rows("cart")))


async def test_a_small_pack_of_a_billion_files_is_refused_where_it_matters(sink, repository):
    await repository.edit({"n0": "one"})
    tree = (await repository.ask("rev-parse", "main^{tree}")).strip()

    async def folder_of(tree, names):
        listing = "".join(f"40000 tree {tree}\t{name}\n" for name in names)
        script = 'printf %s "$1" | git --git-dir="$0" mktree'
        return (await run("sh", "-c", script, repository.path, listing)).strip()

    for _ in range(9):
        tree = await folder_of(tree, range(10))
    for branch, name in (("theirs", "other"), ("records", ".kubetempo")):
        commit = await repository.ask("commit-tree", "-mx", await folder_of(tree, [name]))
        await repository.ask("branch", branch, commit.strip())
    await sink(git={"branch": "theirs"}).export(export(rows("cart")))
    assert "name: cart" in await repository.ask("show", f"theirs:{DOCUMENT}")
    with pytest.raises(Blocked, match="too large"):
        await sink(git={"branch": "records"}).export(export(rows("cart")))


async def test_a_worn_or_lost_workspace_is_replaced(sink, repository, scratch, monkeypatch):
    monkeypatch.setattr(workspace, "_MAX_PACKS", 2)
    made, previous = sink(layout=PER_RESOURCE), None
    for name in "abcde":
        await made.export(export(snapshot := rows(name), previous))
        previous = snapshot
        assert len(list(scratch.glob("*/objects/pack/*.pack"))) <= 3
    shutil.rmtree(*scratch.iterdir())
    await made.export(export(rows("f"), previous))
    assert list(await repository.files()) == [path_of("f")]


async def test_the_rows_of_a_forgotten_inventory_are_freed(sink):
    made, snapshot = sink(), rows("cart")
    await made.export(export(snapshot))
    reference = weakref.ref(snapshot)
    del snapshot
    gc.collect()
    assert reference() is None
