"""The valid TeamPolicies, indexed by their selectors, since a fleet may have one for each Team."""

from collections import Counter, defaultdict
from collections.abc import Callable, Hashable, Mapping
from functools import cached_property
from typing import Any, TypeVar

from gitops.model.team_policy import TeamPolicy, TeamSelector

Label = tuple[str, str]
T = TypeVar("T")

_MOST_KEPT = 1024


class Policies(tuple[TeamPolicy, ...]):
    """In the order of their names."""

    def selecting(self, labels: Mapping[str, str]) -> list[TeamPolicy]:
        candidates = {index for label in (None, *labels.items()) for index in self._by_label.get(label, ())}
        return [self[index] for index in sorted(candidates) if self[index].spec.team_selector.matches(labels)]

    def kept(self, key: Hashable, make: Callable[[], T]) -> T:
        """For what follows from some of them, and is the same for many Teams. The caller must not change it."""
        found: T | None = self._kept.get(key)
        if found is None:
            if len(self._kept) >= _MOST_KEPT:
                self._kept.clear()
            found = self._kept[key] = make()
        return found

    @cached_property
    def _kept(self) -> dict[Hashable, Any]:
        return {}

    @cached_property
    def _by_label(self) -> dict[Label | None, list[int]]:
        """Each is filed under its rarest demand, or under None if it demands no label."""
        demands = [_demands(policy.spec.team_selector) for policy in self]
        counts = Counter(label for own in demands for demand in own for label in demand)
        found: dict[Label | None, list[int]] = defaultdict(list)

        def commonness(demand: list[Label]) -> float:
            return sum(counts[label] / len(demand) for label in demand)

        for index, own in enumerate(demands):
            for label in min(own, key=commonness) if own else [None]:
                found[label].append(index)
        return found


def _demands(selector: TeamSelector) -> list[list[Label]]:
    """A Team that it selects has one label of each list."""
    among = (each for each in selector.match_expressions if each.operator == "In")
    return [
        *([label] for label in selector.match_labels.items()),
        *([(each.key, value) for value in each.values] for each in among),
    ]
