"""One map over threads or a dask cluster. Work that seeds itself by its item gives one answer on both."""

import os
from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from functools import partial
from typing import Any, TypeVar

from spotmesh.errors import InputError, require_extra

Shared = TypeVar("Shared")
Item = TypeVar("Item")
Answer = TypeVar("Answer")
Progress = Callable[[int, int], None]

CONNECT_SECONDS = 10


@dataclass(frozen=True)
class Workers:
    threads: int | None = None
    """None: one for each core."""
    scheduler: str | None = None
    """The address of a dask scheduler whose workers have spotmesh installed."""

    def __post_init__(self) -> None:
        if self.threads is not None and not 1 <= self.threads <= 1024:
            raise InputError(f"threads must be from 1 to 1,024, not {self.threads}")

    @property
    def count(self) -> int:
        """Threads on this machine."""
        return self.threads or os.cpu_count() or 1

    def map(
        self,
        work: Callable[[Shared, Item], Answer],
        shared: Shared,
        items: Sequence[Item],
        progress: Progress | None = None,
    ) -> list[Answer]:
        """`work(shared, item)` for each item, in order. A cluster is sent `shared` once."""
        answers = []
        for answer in self._answers(work, shared, items):
            answers.append(answer)
            if progress:
                progress(len(answers), len(items))
        return answers

    def _answers(
        self, work: Callable[[Shared, Item], Answer], shared: Shared, items: Sequence[Item]
    ) -> Iterable[Answer]:
        if self.scheduler:
            return _on_cluster(self.scheduler, work, shared, items)
        if self.count == 1 or len(items) < 2:
            return map(partial(work, shared), items)
        return _on_threads(self.count, partial(work, shared), items)


def _on_threads(threads: int, work: Callable[[Item], Answer], items: Sequence[Item]) -> Iterator[Answer]:
    with ThreadPoolExecutor(threads) as pool:
        yield from pool.map(work, items)


def _on_cluster(
    address: str, work: Callable[[Shared, Item], Answer], shared: Shared, items: Sequence[Item]
) -> Iterator[Answer]:
    require_extra("dask", "distributed")
    from distributed import Client

    try:
        client: Any = Client(address, timeout=CONNECT_SECONDS, set_as_default=False)  # type: ignore[no-untyped-call]
    except (OSError, ValueError) as error:
        raise InputError(f"no dask scheduler answers at {address}: {error}") from error
    with client:
        # In a list, or dask would take a tuple or a mapping apart.
        [sent] = client.scatter([shared], broadcast=True, hash=False)
        for future in [client.submit(work, sent, item, pure=False) for item in items]:
            yield future.result()
