"""Real `jenkins.yaml` files are other people's, so they are kept outside this repository.

VARROA_JCASC_SAMPLES names a folder of them, with an `expected.json` that says what each one gives.
"""

import json
import os
from pathlib import Path

import pytest

from tests.support.repos import lifted

FOLDER = os.environ.get("VARROA_JCASC_SAMPLES")
RULES = [
    "not a map",
    "still holds",
    "has no name",
    "operator's own",
    "label that is not",
    "same name",
    "would stop",
]


@pytest.mark.skipif(not FOLDER, reason="VARROA_JCASC_SAMPLES is not set")
def test_public_files_give_what_is_expected():
    expected = json.loads(Path(FOLDER, "expected.json").read_text())["files"]
    assert expected
    assert {name: outcome(Path(FOLDER, name).read_bytes()) for name in expected} == expected


def outcome(data):
    result = lifted([], {"bundles/payments/jenkins.yaml": data})
    ignored, skipped = (
        [d for d in result.diagnostics if d.code == code]
        for code in ("BundleKeysIgnored", "PodTemplateSkipped")
    )
    return {
        "parses": not result.errors,
        "templates": [
            {k: t[k] for k in ("name", "label", "inheritFrom") if k in t} for t in result.templates()
        ],
        "skipped": [
            {"field": d.field, "rule": next(n for n, words in enumerate(RULES, 1) if words in d.message)}
            for d in skipped
        ],
        "ignored": [
            path for d in ignored if not d.is_error for path in d.message.removeprefix("ignored ").split(", ")
        ],
    }
