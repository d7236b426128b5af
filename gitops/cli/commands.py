"""Where each command is defined. Its module is imported only when the command runs or is described."""

from collections.abc import Iterator, Mapping
from pkgutil import resolve_name
from typing import Any

import typer
from typer.core import TyperGroup

from gitops import features
from gitops.cli.help import place_of, presented
from gitops.flags import without_flag_types

# Each value names a Typer that has that command, or is the group of that name.
COMMANDS = {
    "init": "gitops.cli.offline:app",
    "check": "gitops.cli.check:app",
    "render": "gitops.cli.offline:app",
    "plan": "gitops.cli.plan:app",
    "images": "gitops.cli.images:app",
    "schema": "gitops.cli.schema:app",
    "add": "gitops.cli.authoring:app",
    "import": "gitops.cli.importing:app",
    "install": "gitops.cli.setup:app",
    "connect": "gitops.cli.setup:app",
    "doctor": "gitops.cli.doctor:app",
    "controller": "gitops.cli.controller:app",
    "status": "gitops.cli.status:app",
    "diff": "gitops.cli.diff:app",
    "sync": "gitops.cli.status:app",
    "approve": "gitops.cli.control:app",
    "pause": "gitops.cli.control:app",
    "resume": "gitops.cli.control:app",
    "pin": "gitops.cli.pin:app",
    "unpin": "gitops.cli.pin:app",
    **features.commands(),
    "demo": "gitops.cli.local:app",
}

# The help of each group whose commands are in several modules.
_GROUPS = {
    "explain": "Say why a build gets an agent or none, and what a tenant's settings decide.",
    "cell": "Set up and test the Jenkins behind a Cell.",
}


class _Commands(Mapping[str, Any]):
    """The commands whose names start with the prefix, by the word that follows it."""

    def __init__(self, prefix: str) -> None:
        self._prefix = prefix
        rests = (path.removeprefix(prefix) for path in COMMANDS if path.startswith(prefix))
        self._names = dict.fromkeys(rest.partition(" ")[0] for rest in rests)

    def __iter__(self) -> Iterator[str]:
        return iter(self._names)

    def __len__(self) -> int:
        return len(self._names)

    def __getitem__(self, name: str) -> Any:
        if name not in self._names:
            raise KeyError(name)
        if (path := self._prefix + name) in _GROUPS:
            return presented(LazyGroup(f"{path} ", name=name, help=_GROUPS[path], no_args_is_help=True), path)
        holder = typer.Typer()
        holder.add_typer(resolve_name(COMMANDS[path]))
        return presented(typer.main.get_group(holder).commands[name], path)


class LazyGroup(TyperGroup):
    def __init__(self, prefix: str = "", **settings: Any) -> None:
        settings["commands"] = _Commands(prefix)
        super().__init__(**settings)

    def list_commands(self, ctx: object) -> list[str]:
        """Typer's own would load them all, to complete one in a shell."""
        return sorted(self.commands, key=place_of)

    def format_help(self, ctx: Any, formatter: Any) -> None:
        without_flag_types(self)
        super().format_help(ctx, formatter)
