"""Printing columns."""

from collections.abc import Sequence

from rich.console import Console
from rich.table import Table
from rich.text import Text

_GAP = "  "


def print_columns(console: Console, titles: Sequence[str], rows: Sequence[Sequence[Text]]) -> None:
    """Each cell is one line of printable text."""
    lines = [[Text(title, "bold") for title in titles], *rows]
    widths = [max(cell.cell_len for cell in column) for column in zip(*lines, strict=True)]
    # A Table takes over half a second for a thousand rows, so it is used only where it has to fold them.
    if sum(widths) + len(_GAP) * (len(widths) - 1) > console.width:
        table = Table(*titles, box=None, pad_edge=False)
        for row in rows:
            table.add_row(*row)
        console.print(table)
        return
    text = Text()
    for line in lines:
        for number, (cell, width) in enumerate(zip(line, widths, strict=True)):
            text.append(_GAP * bool(number)).append(cell).append(" " * (width - cell.cell_len))
        text.append("\n")
    console.print(text, end="")
