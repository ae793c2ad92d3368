"""The real MicroPython and Mosquitto, fetched from conda-forge on first use and cached for each user."""

import asyncio
import os
from pathlib import Path

from filelock import FileLock
from platformdirs import user_cache_path

from spotmesh.errors import InputError, require_extra


def micropython() -> Path:
    """The unix port of the MicroPython release that the firmware is written for, or the user's own build."""
    if own := os.environ.get("SPOTMESH_MICROPYTHON"):
        if not (os.path.isfile(own) and os.access(own, os.X_OK)):
            raise InputError("SPOTMESH_MICROPYTHON names no program", own)
        return Path(own).absolute()
    return _fetch("micropython", "1.29", "bin")


def mosquitto() -> Path:
    """The Mosquitto broker. `mosquitto_pub` and the other clients are in `../../bin`."""
    return _fetch("mosquitto", "2.0", "sbin")


def _fetch(name: str, version: str, folder: str) -> Path:
    prefix = user_cache_path("spotmesh", ensure_exists=True) / f"{name}-{version}"
    complete = prefix / "complete"
    with FileLock(f"{prefix}.lock"):
        if not complete.exists():
            _install(f"{name} {version}.*", prefix)
            complete.touch()
    return prefix / folder / name


def _install(package: str, prefix: Path) -> None:
    require_extra("hil", "rattler")
    import rattler
    from rattler.exceptions import GatewayError, InstallerError, SolverError

    async def install() -> None:
        records = await rattler.solve(
            ["conda-forge"], [package], virtual_packages=rattler.VirtualPackage.detect()
        )
        await rattler.install(records, prefix, show_progress=False)

    try:
        asyncio.run(install())
    except (GatewayError, InstallerError, SolverError) as error:
        raise InputError(f"cannot fetch {package} for this computer from conda-forge: {error}") from error
