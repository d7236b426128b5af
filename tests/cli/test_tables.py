"""Columns line up, and are folded only on a terminal that is too narrow for them."""

import io

import pytest
from rich.console import Console
from rich.text import Text

from gitops.cli.tables import print_columns

ROWS = [[Text("吉田"), Text("Ready", "green")], [Text("[bold]payments"), Text("Blocked by git")]]


def printed(rows, width, **settings):
    console = Console(file=io.StringIO(), width=width, soft_wrap=True, **settings)
    print_columns(console, ["TEAM", "STATE"], rows)
    return [line.rstrip() for line in console.file.getvalue().splitlines()]


@pytest.mark.parametrize("width", [30, 400])
def test_columns_line_up_by_the_width_of_their_characters(width):
    assert printed(ROWS, width, force_terminal=False) == [
        "TEAM            STATE",
        "吉田            Ready",
        "[bold]payments  Blocked by git",
    ]


def test_a_table_with_no_rows_has_its_titles():
    assert printed([], 400, force_terminal=False) == ["TEAM  STATE"]


def test_a_cell_keeps_its_colour():
    lines = printed(ROWS, 400, force_terminal=True, color_system="standard", no_color=False)
    assert lines[1].endswith("\x1b[32mReady\x1b[0m")


def test_a_cell_is_folded_within_its_column_on_a_narrow_terminal():
    assert printed(ROWS, 29, force_terminal=False)[2:] == [
        "[bold]payments  Blocked by",
        "                git",
    ]
