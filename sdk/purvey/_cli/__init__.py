"""Defines the `purvey` command.

Each subcommand is the `command` of the module that is named after it. That module is imported only when it is used.
"""

from importlib import import_module
from typing import Any

import click

_COMMANDS = ("new", "schema", "check", "diff", "from-schema", "from-openapi", "docs", "build", "dev")


class _Commands(click.Group):
    def main(self, *args: Any, **options: Any) -> Any:
        """Stops click from expanding wildcards on Windows, since `--include` and ARGS need them as they were typed."""
        return super().main(*args, **options, windows_expand_args=False)

    def list_commands(self, ctx: click.Context) -> list[str]:
        return list(_COMMANDS)

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        if cmd_name not in _COMMANDS:
            return None
        command: click.Command = import_module(f"{__name__}.{cmd_name.replace('-', '_')}").command
        return command


@click.group(cls=_Commands, context_settings={"help_option_names": ["-h", "--help"]})
@click.version_option(package_name="purvey")
def main() -> None:
    """Write, check and ship Pulumi providers in Python.

    Start with `purvey new NAME`. Run `purvey COMMAND --help` to learn about a command.
    """
