"""The valid Cells, arranged for the questions that are asked once for every tenant."""

from collections.abc import Iterable, Iterator
from typing import NamedTuple

from gitops.model.cell import Cell


class Vacancy(NamedTuple):
    key: str
    namespace: str
    most: int


class Cells:
    def __init__(self, cells: Iterable[Cell] = ()) -> None:
        self.by_key = {cell.key: cell for cell in cells}
        self.open_to: dict[str, list[Vacancy]] = {}
        """By profile, those that are not evacuating, in the order of their names."""
        for key, cell in sorted(self.by_key.items(), key=lambda pair: (pair[1].name, pair[0])):
            if not cell.spec.evacuate:
                vacancy = Vacancy(key, cell.metadata.namespace, cell.spec.max_tenants)
                self.open_to.setdefault(cell.spec.profile, []).append(vacancy)

    def __iter__(self) -> Iterator[Cell]:
        return iter(self.by_key.values())
