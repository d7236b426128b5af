"""Unquoted scalars and what kubectl makes of them. A cluster test holds this table against kubectl."""

AS_KUBECTL_READS = {
    **dict.fromkeys(["no", "n", "N", "off", "FALSE"], False),
    **dict.fromkeys(["on", "y", "Yes", "True"], True),
    **dict.fromkeys(["0440", "0o440", "0x120", "0b100100000", "2_88", "+288", "288.0"], 288),
    **{text: text for text in ["1:30", "12e45678", "2024-01-15", "=", "yEs", "_1", "1.2.3", "0x", "1e"]},
    "08": 8,
    "1e3": 1000,
    "1.10": 1.1,
    ".5": 0.5,
    "-0x1F": -31,
    "~": None,
    "'no'": "no",
    "!!str 5": "5",
    "!!int '5'": 5,
    "!!binary aGk=": "hi",
    "{yes: 1, 0440: 2}": {"true": 1, "288": 2},
    "{a: 1, a: 2}": {"a": 2},
    "{q: 2, <<: {q: 1}}": {"q": 1},
    "{<<: [{q: 1}, {q: 2}]}": {"q": 1},
    "[http://x/y]": ["http://x/y"],
}
