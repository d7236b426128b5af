import codecs

import pytest

from gitops.yaml.reader import read_yaml
from gitops.yaml.scalars import KUBECTL


@pytest.mark.parametrize("mark", ["\ufeff", ""], ids=["marked", "unmarked"])
@pytest.mark.parametrize("encoding", ["utf-8", "utf-16-le", "utf-16-be", "utf-32-le", "utf-32-be"])
def test_every_encoding_of_yaml_gives_the_same_values_and_lines(encoding, mark):
    [document] = read_yaml("f", f"{mark}a: é\r\nb: 🚀\rc: 1\n".encode(encoding), KUBECTL).documents
    assert (document.value, document.origin.line_of("c")) == ({"a": "é", "b": "🚀", "c": 1}, 3)


@pytest.mark.parametrize("mark", [codecs.BOM_UTF8, b""])
@pytest.mark.parametrize("rest", [b"\xe9: 3\n", b"\xc3"], ids=["Latin-1", "cut short"])
def test_bytes_that_are_not_text_are_refused_with_their_line(mark, rest):
    failure = read_yaml("f", mark + b"a: 1\nb: 2\n" + rest, KUBECTL).failure
    assert (failure.line, failure.message) == (3, "the text is not valid UTF-8")
