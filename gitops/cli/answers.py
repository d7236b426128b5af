"""What the `explain` commands share: their arguments, and how an answer is printed."""

import json
from typing import Annotated

import typer

from gitops.cli.options import OutputFormat
from gitops.model.diagnostics import printable
from gitops.objects import Json

Tenant = Annotated[str, typer.Argument(metavar="TEAM", help="The tenant.")]
Job = Annotated[str, typer.Argument(metavar="JOB", help="The job's path, without the tenant's folder.")]


def ruling(verdict: str, reason: str, rule: str | None) -> str:
    return f"{verdict}: {reason} ({rule})" if rule else f"{verdict}: {reason}"


def print_answer(format: OutputFormat, answer: Json, lines: list[str]) -> None:
    print(json.dumps(answer, indent=2) if format is OutputFormat.JSON else "\n".join(map(printable, lines)))
