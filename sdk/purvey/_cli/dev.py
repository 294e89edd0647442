"""Implements `purvey dev`."""

import socket

import click

from purvey._cli import epilogs
from purvey._cli.debugging import terminal
from purvey._cli.debugging.reloading import Reloader
from purvey._cli.errors import Refused, require_tools
from purvey._runtime import logs
from purvey._server.process import Process


@click.command("dev", epilog=epilogs.TARGET)
@click.argument("target", default=".")
@click.option(
    "--port",
    type=click.IntRange(0, 65535),
    default=0,
    metavar="N",
    help="The port to listen on. By default, any free port.",
)
def command(target: str, port: int) -> None:
    """Run a provider in this terminal, to debug it under Pulumi.

    TARGET defaults to the current folder. The command prints a value for the environment variable
    PULUMI_DEBUG_PROVIDERS. Run Pulumi in another terminal with that variable set, and Pulumi attaches to this process
    instead of starting a plugin.

    Each call from Pulumi is shown here, and so is all that the provider prints, with secrets masked. A breakpoint() in
    a handler stops in this terminal.

    When you save one of the provider's Python files, the provider is reloaded, and the next run of Pulumi gets the new
    code. Press Ctrl-C to stop.
    """
    require_tools("watchfiles")
    reloader = Reloader(target)
    provider = reloader.provider
    try:
        # Try the port first, because gRPC does not say why it cannot bind.
        socket.create_server(("127.0.0.1", port)).close()
    except OSError as error:
        reason = str(error.strerror).partition(" (")[0]
        raise Refused(f"cannot listen on port {port}: {reason}; choose another --port") from None

    terminal.take_turns()
    terminal.mask_output(lambda text: logs.mask_for(reloader.instances, text))
    reloader.watch()
    process = Process([])
    process.provide(reloader)
    port = process.service.start(port)
    click.echo(f"Serving {provider.name} {provider.version} until Ctrl-C. Run Pulumi with this setting:", err=True)
    click.echo(f"PULUMI_DEBUG_PROVIDERS={provider.name}:{port}")
    process.run()
