"""The `spotmesh` command. A command's module loads only when called, and imports heavy libraries late."""

import atexit
import gc
import sys
from importlib import import_module
from typing import Any

import typer
from typer.core import TyperGroup

from spotmesh.errors import InputError

# Each is the function (or Typer group) of that name in spotmesh.cli.<module>.
COMMANDS = {
    "Try it": {"demo": "demo:demo"},
    "Run a station": {
        "init": "station:init",
        "run": "station:run",
        "token": "station:token",
        "status": "station:status",
        "doctor": "station:doctor",
        "notify": "station:notify",
        "adopt": "station:adopt",
        "alarms": "alarms:alarms",
        "import": "data:import_",
        "export": "data:export",
        "backup": "data:backup",
    },
    "Set up nodes": {"flash": "flash:flash", "keys": "keys:keys", "hil": "hil:hil"},
    "Analyse": {"replay": "replay:replay", "backtest": "backtest:backtest", "scan": "scan:scan"},
    "Plan and triage": {
        "place": "place:place",
        "rank": "rank:rank",
        "track": "track:track",
        "task": "task:task",
    },
}


class _LazyGroup(TyperGroup):
    def list_commands(self, ctx: Any) -> list[str]:
        return [name for panel in COMMANDS.values() for name in panel]

    def get_command(self, ctx: Any, cmd_name: str) -> Any:
        panel = next((title for title, names in COMMANDS.items() if cmd_name in names), None)
        if panel is None:
            return None
        module, _, attribute = COMMANDS[panel][cmd_name].partition(":")
        target = getattr(import_module(f"spotmesh.cli.{module}"), attribute)
        holder = typer.Typer(add_completion=False)
        if isinstance(target, typer.Typer):
            holder.add_typer(target, name=cmd_name, rich_help_panel=panel)
        else:
            holder.command(cmd_name, rich_help_panel=panel)(target)
        return typer.main.get_group(holder).commands[cmd_name]


app = typer.Typer(cls=_LazyGroup, no_args_is_help=True, add_completion=False, pretty_exceptions_enable=False)


@app.callback(invoke_without_command=True)
def _root(version: bool = typer.Option(False, "--version", help="Show the version.")) -> None:
    """Early warning for sensor networks: where something is wrong, and how sure that is."""
    if version:
        from importlib.metadata import version as installed

        print(installed("spotmesh"))
        raise typer.Exit


def main() -> None:
    # The libraries make a million objects that never die. Searching them for cycles, as they load and again
    # at exit, is a third of a short command's time.
    gc.set_threshold(50_000, 20)
    atexit.register(gc.freeze)
    sys.stdout.reconfigure(encoding="utf-8")  # type: ignore[union-attr]
    try:
        app(prog_name="spotmesh")
    except InputError as error:
        _refuse(str(error))
    except OSError as error:
        if error.filename is None:
            raise
        _refuse(f"{error.filename}: {error.strerror}")


def _refuse(message: str) -> None:
    print(f"error: {message}", file=sys.stderr)
    sys.exit(2)
