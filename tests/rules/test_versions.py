"""Comparing the resourceVersions of one kind."""

import pytest

from kubetempo.contract import newest


@pytest.mark.parametrize(
    ("versions", "expected"),
    [
        (["99", "100", "7"], "100"),
        ([], ""),
        (["100", ""], ""),
        (["100", "deleted-1f3a"], ""),
        (["100", "-5"], ""),
        (["9" * 5000], ""),
    ],
)
def test_the_newest_is_known_only_if_all_are_numbers(versions, expected):
    assert newest(versions) == expected
