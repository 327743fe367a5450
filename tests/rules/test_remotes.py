import pytest

from kubetempo.problems import Blocked
from kubetempo.rules.inventory.remotes import failure, parse_remote


@pytest.mark.parametrize(
    ("endpoint", "branch", "url", "ref"),
    [
        (" HTTPS://u:p@Example.com:443/a/B.git\n", None, "https://example.com/a/B.git", "main"),
        ("http://[::1]:3000/a#branch=x%2Fy", None, "http://[::1]:3000/a", "x/y"),
        ("ssh://git@example.com/~/a.git#branch=x", " y ", "ssh://example.com/~/a.git", "y"),
    ],
)
def test_endpoints(endpoint, branch, url, ref):
    remote = parse_remote(endpoint, branch)
    assert (remote.url, remote.ref) == (url, f"refs/heads/{ref}")


@pytest.mark.parametrize(
    "endpoint",
    [
        *("", "/srv/a.git", "file:///srv/a.git", "file://host/a", "git://example.com/a"),
        *("ext::sh -c id", "--upload-pack=id", "git@example.com:a.git", "ssh://-oX=y/a"),
        *("ssh://example.com/-a", "ssh://example.com/a';id", "ssh://example.com/%40%5Bb%5D"),
        *("http://0x7f.1/a", "http://2130706433/a", "http://[::1%25eth0]/a", "http://é.com/a"),
        *("https://u:hunter2@example.com:99999/a", "https://example.com/a?token=hunter2"),
        *("https://example.com", "https://example.com/a\0", "https://example.com/a#main"),
    ],
)
def test_other_endpoints_are_refused_and_not_quoted(endpoint):
    with pytest.raises(Blocked, match=r"^endpoint") as refusal:
        parse_remote(endpoint, None)
    assert "hunter2" not in refusal.value.message


@pytest.mark.parametrize(
    "branch", ["-f", "a:b", "a b", "a\nb", "*", "../x", "a/.b", "a.lock", "a/", "@{u}", "x" * 251]
)
def test_bad_branches_are_refused(branch):
    with pytest.raises(Blocked, match="not a valid name"):
        parse_remote("https://example.com/a", branch)


@pytest.mark.parametrize(
    ("output", "cause", "is_terminal"),
    [
        ("remote: error: GH006: Protected branch update failed", "the branch is protected", True),
        ("The requested URL returned error: 503", "the server is failing or overloaded", False),
        (" ! [rejected] 1a -> certificates (stale info)", "the branch is busy", False),
        ("unable to access 'https://h/read-only/': hunter2", "git push failed", False),
    ],
)
def test_causes(output, cause, is_terminal):
    problem = failure("push", output)
    assert (problem.message, isinstance(problem, Blocked)) == (cause, is_terminal)
