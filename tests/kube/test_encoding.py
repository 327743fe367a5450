import json

import pytest
import yaml
from hypothesis import given
from hypothesis import strategies as st

from kubetempo.kube.encoding import MAX_OBJECT_BYTES, encode, split_lines
from kubetempo.problems import Problem

TEXT = st.text(
    st.characters(exclude_categories=["Cs"]) | st.sampled_from("\x7f\x85\u2028 \ufeff\uffff🎉")
)


@given(st.dictionaries(TEXT, TEXT | st.integers(-(2**63), 2**63 - 1) | st.lists(TEXT), max_size=4))
def test_a_body_reads_the_same_as_json_and_as_yaml(obj):
    assert json.loads(encode(obj)) == yaml.safe_load(encode(obj)) == obj


async def stream(chunks):
    for chunk in chunks:
        yield chunk


@given(st.lists(st.binary(min_size=1).filter(lambda line: b"\n" not in line)), st.integers(1, 20))
async def test_lines_survive_any_chunking_and_a_torn_last_one_is_dropped(lines, size):
    whole = b"".join(line + b"\n" for line in lines) + b"torn"
    chunks = [whole[start : start + size] for start in range(0, len(whole), size)]
    assert [line async for line in split_lines(stream(chunks))] == lines


async def test_an_endless_line_is_refused():
    with pytest.raises(Problem, match="larger than 32 MiB"):
        await anext(split_lines(stream([b"x" * (MAX_OBJECT_BYTES // 2 + 1)] * 2)))
