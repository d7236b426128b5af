"""The reference of commands, from the command line's own definition."""

from collections.abc import Iterator
from typing import Any

import typer

from gitops.cli.help import EXAMPLES
from gitops.cli.main import app

# They are described once, above the table.
_EVERYWHERE = {"--kubeconfig", "--context", "--help"}


def command_reference() -> str:
    return "\n".join(_sections(typer.main.get_command(app), []))


def _sections(command: Any, path: list[str]) -> Iterator[str]:
    if hasattr(command, "commands"):
        for name in command.list_commands(None):
            yield from _sections(command.commands[name], [*path, name])
        return
    arguments = [_argument(each) for each in command.params if each.param_type_name == "argument"]
    yield f"### `{' '.join([*path, *arguments])}`\n\n{' '.join(command.help.split())}\n"
    if example := EXAMPLES.get(" ".join(path)):
        yield f"Example: `varroa-gitops {example}`\n"
    options = [each for each in command.params if each.param_type_name == "option" and not _is_common(each)]
    if options:
        yield "".join(f"- `{_usage(each)}`: {each.help}{_default(each)}\n" for each in options)


def _argument(argument: Any) -> str:
    name = argument.metavar + "..." * (argument.nargs != 1)
    return name if argument.required else f"[{name}]"


def _is_common(option: Any) -> bool:
    return bool(_EVERYWHERE.intersection(option.opts)) or "-n" in option.opts


def _usage(option: Any) -> str:
    value = "" if option.is_flag else option.metavar or "|".join(_choices(option))
    return f"{', '.join([*option.opts, *option.secondary_opts])} {value}".strip()


def _choices(option: Any) -> list[str]:
    return [each.value for each in option.type_descriptor.annotation]


def _default(option: Any) -> str:
    return f" Default: `{option.default}`." if option.default and not option.is_flag else ""
