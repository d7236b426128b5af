import re
from fractions import Fraction

_QUANTITY = re.compile(r"([0-9.]+)(.*)")
_UNITS = {"n": Fraction(1, 10**9), "u": Fraction(1, 10**6), "m": Fraction(1, 1000), "": Fraction(1)}
_UNITS |= {unit: Fraction(1000**power) for power, unit in enumerate("kMGTPE", 1)}
_UNITS |= {f"{unit}i": Fraction(1024**power) for power, unit in enumerate("KMGTPE", 1)}


def amounts(quantities: dict[str, str]) -> dict[str, Fraction | str]:
    """For comparing: the server rewrites `0.5` as `500m`, and `1024Mi` as `1Gi`."""
    return {
        name: Fraction(match[1]) * _UNITS[match[2]]
        if (match := _QUANTITY.fullmatch(text)) and match[2] in _UNITS
        else text
        for name, text in quantities.items()
    }
