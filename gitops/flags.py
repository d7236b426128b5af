"""The options that both programs take, `varroa-gitops` and `varroa-webhook`."""

from pathlib import Path
from typing import Annotated, Any

import typer

from gitops import __version__
from gitops.model.constraints import DNS_LABEL
from gitops.model.durations import parse_duration


def _namespace(value: str) -> str:
    if not DNS_LABEL.accepts(value):
        raise typer.BadParameter(f"must be {DNS_LABEL.allowed}")
    return value


def address(value: str) -> tuple[str, int]:
    host, colon, port = value.rpartition(":")
    if not colon or not port.isdecimal() or int(port) > 65535:
        raise typer.BadParameter("must be HOST:PORT, as in 127.0.0.1:8080", param_hint="--listen")
    return host.strip("[]"), int(port)


def seconds(value: str, option: str = "--timeout") -> float:
    if not (parsed := parse_duration(f"{value}s" if value.isdecimal() else value)):
        raise typer.BadParameter("must be a duration such as 90s or 5m", param_hint=option)
    return parsed


def without_flag_types(command: Any) -> Any:
    """Typer's help would print `<bool>` after each flag, as if it took a value, and a type after an argument."""
    for option in command.get_params(typer.Context(command)):
        if getattr(option, "is_flag", False):
            option.metavar = ""
        elif option.param_type_name == "argument":
            option.display_type_rich = lambda ctx: None
    return command


def _print_version(wanted: bool) -> None:
    if wanted:
        print(f"varroa-gitops {__version__}")
        raise typer.Exit


Kubeconfig = Annotated[
    Path | None,
    typer.Option(
        metavar="FILE", help="Defaults to KUBECONFIG, else the pod's own identity.", show_default=False
    ),
]
Context = Annotated[str | None, typer.Option(metavar="NAME", help="A context of the kubeconfig.")]
Namespace = Annotated[
    str,
    typer.Option("--namespace", "-n", metavar="NAME", help="Where varroa-gitops runs.", callback=_namespace),
]
Version = Annotated[
    bool, typer.Option("--version", help="Print the version.", callback=_print_version, is_eager=True)
]
