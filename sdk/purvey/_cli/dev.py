"""`purvey dev`."""

import socket

import click

from purvey._cli.debugging import breakpoints
from purvey._cli.debugging.reloading import Reloader
from purvey._cli.errors import Refused
from purvey._server import process


@click.command("dev")
@click.argument("target", default=".")
@click.option(
    "--port", type=click.IntRange(0, 65535), default=0, metavar="N", help="Listen here, not on any free port."
)
def command(target: str, port: int) -> None:
    """Serve a provider for the Pulumi CLI to attach to.

    It prints the PULUMI_DEBUG_PROVIDERS setting to run Pulumi with, and then each call, with secrets masked. A
    breakpoint() in a handler stops in this terminal. When you save one of the provider's Python files it reloads, and
    the next run of Pulumi gets the new code.

    TARGET is a Python file, a provider's folder or module:attribute, and defaults to the current folder.
    """
    reloader = Reloader(target)
    provider = reloader.provider
    try:
        # gRPC does not say why it cannot bind.
        socket.create_server(("127.0.0.1", port)).close()
    except OSError as error:
        raise Refused(f"cannot listen on port {port}: {str(error.strerror).partition(' (')[0]}") from None

    def started(port: int) -> None:
        click.echo(f"Serving {provider.name} {provider.version} until Ctrl-C. Run Pulumi with this setting:", err=True)
        click.echo(f"PULUMI_DEBUG_PROVIDERS={provider.name}:{port}")

    breakpoints.take_turns()
    reloader.watch()
    process.serve(provider._package(), [], started, port=port, observer=reloader)
