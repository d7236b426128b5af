import json

import pytest
from hypothesis import given
from hypothesis import strategies as st

from gitops.kube.decoding import decode

TEXT = st.text(alphabet='[]{}"\\a\n')


@given(TEXT, TEXT, st.sampled_from([250, 10_000]))
def test_what_stands_beside_a_part_that_is_too_deep_is_whole(inside, beside, depth):
    deep = '{"k":[' * depth + json.dumps(inside) + "]}" * depth
    before, cut, after = decode(f"[{json.dumps({beside: beside})},{deep},[{json.dumps(beside)}]]".encode())
    assert (before, after) == ({beside: beside}, [beside])
    assert json.dumps(cut).count("k") == 49


@pytest.mark.parametrize("data", [b"", b"[" * 500, b'["' + b'\\"' * 50_000, b"[" * 500 + b"]" * 499])
def test_what_is_not_json_is_still_refused(data):
    with pytest.raises(ValueError, match="at line 1"):
        decode(data)
