"""`spotmesh keys`: see the nodes' keys, revoke one, and replace the network's."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Argument, Option, Typer

from spotmesh.cli import options
from spotmesh.cli.output import print_json, print_table

if TYPE_CHECKING:
    from spotmesh.ingest.keys import KeyRing

keys = Typer(no_args_is_help=True, help="List the nodes' keys, revoke one, or rotate the network key.")


@keys.command("list")
def list_(folder: options.Folder, json: options.Json = False) -> None:
    """Show each flashed board, and what it has yet to confirm. No key is printed."""
    with _open(folder) as ring:
        stage, members = ring.network().stage, ring.nodes()
        pending = [ring.pending(one.site) if one.state == "active" else [] for one in members]
        progress = _rotation(ring)
    rows = [(one.site, one.node, one.state, due) for one, due in zip(members, pending, strict=True)]
    if json:
        nodes = [dict(zip(("site", "node", "state", "pending"), row, strict=True)) for row in rows]
        print_json({"rotation": stage, "nodes": nodes})
    elif rows:
        print_table(["Site", "Node", "Key", "Not confirmed"], [(*row[:3], ", ".join(row[3])) for row in rows])
        print(progress)
    else:
        print("No node has a key yet. `spotmesh flash` gives each its own.")


@keys.command()
def revoke(
    folder: options.Folder,
    site: Annotated[str, Argument(metavar="SITE")],
    node: Annotated[
        int | None, Option(help="Only this one of the site's boards, as `list` numbers it.")
    ] = None,
    rotate: Annotated[bool, Option(help="Also replace the network key, which the board knows.")] = True,
) -> None:
    """Refuse a lost or stolen board from now on. Flashing the site again gives it a new key."""
    with _open(folder) as ring:
        revoked = ring.revoke(site, node)
        print(f"Revoked the key of site {site!r} (node {', '.join(map(str, revoked))}).")
        if rotate:
            ring.rotate()
            print(_rotation(ring))


@keys.command()
def rotate(folder: options.Folder) -> None:
    """Replace the key that protects routing. The running station hands it to each node."""
    with _open(folder) as ring:
        ring.rotate()
        print(_rotation(ring))


def _open(folder: Path) -> "KeyRing":
    from spotmesh.ingest.keys import KeyRing
    from spotmesh.station.folder import Folder

    return KeyRing(Folder(folder).path)


def _rotation(ring: "KeyRing") -> str:
    from spotmesh.units import count_of

    waiting = count_of(sum("network key" in ring.pending(site) for site in ring.sites()), "node")
    if ring.network().stage != "steady":
        return (
            f"The network key is being replaced: this stage waits for {waiting}. Keep the station running,\n"
            "follow it with `spotmesh keys list`, and revoke any node that will not be back."
        )
    if waiting != "0 nodes":
        return f"The new network key is in use. The old one is still accepted by {waiting}."
    return "The network key is up to date on every node."
