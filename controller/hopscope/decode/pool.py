"""Where decoding runs: on this machine's cores, or on a Dask cluster. The results are the same."""

import operator
import os
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import CancelledError, Executor, ThreadPoolExecutor
from contextlib import contextmanager
from functools import partial
from itertools import chain
from typing import Any, NamedTuple, TypeVar

from hopscope.errors import InputError, TargetError

T = TypeVar("T")

MAX_WORKERS = 1024
_FEWEST_SHARED_CELLS = 20_000  # less is done before a thread has woken up
_BATCHES_PER_WORKER = 4
_CONNECT_SECONDS = 10


def _call_each(function: Callable[..., T], calls: Sequence[Sequence[Any]]) -> list[T]:
    return [function(*arguments) for arguments in calls]


class Pool:
    def __init__(self, executor: Executor | None = None, workers: int = 1, least: int = 0) -> None:
        """Work of fewer than `least` cells is done on the spot, as all is without `executor`."""
        self._executor = executor
        self._batches = workers * _BATCHES_PER_WORKER
        self._least = least

    def map(
        self, function: Callable[..., T], calls: Sequence[Sequence[Any]], cells: int
    ) -> list[T]:
        """In the order of `calls`, which have about so many cells to decode in all."""
        if self._executor is None or not calls or cells < self._least:
            return _call_each(function, calls)
        done = self._executor.map(partial(_call_each, function), self._batched(calls))
        return list(chain.from_iterable(done))

    def _batched(self, calls: Sequence[Sequence[Any]]) -> list[Sequence[Sequence[Any]]]:
        step = len(calls) // self._batches + 1
        return [calls[first : first + step] for first in range(0, len(calls), step)]


def connect(address: Any) -> Any:
    """Gives a Dask client of a scheduler, or of a cluster."""
    import distributed

    try:
        return distributed.Client(address, timeout=_CONNECT_SECONDS, set_as_default=False)
    except ValueError as error:
        raise InputError(f"scheduler: {address} is no address: {error}") from None
    except OSError:
        raise TargetError(f"no Dask scheduler answers at {address}") from None


class _Cluster(Pool):
    def __init__(self, client: Any, address: str) -> None:
        if not (threads := sum(client.nthreads().values())):
            raise TargetError(f"the Dask scheduler at {address} has no workers")
        super().__init__(None, threads)
        self._client = client
        self._address = address

    def map(
        self, function: Callable[..., T], calls: Sequence[Sequence[Any]], cells: int
    ) -> list[T]:
        import distributed

        try:
            work = [partial(_call_each, function, batch) for batch in self._batched(calls)]
            sent = self._client.scatter(work, hash=False, timeout=_CONNECT_SECONDS) if work else []
            done = self._client.gather(self._client.map(operator.call, sent, pure=False))
        except (OSError, CancelledError, distributed.KilledWorker, ImportError) as error:
            raise TargetError(f"the Dask cluster at {self._address} failed: {error}") from None
        return list(chain.from_iterable(done))


class Workers(NamedTuple):
    """So many threads, by default one a core, or else the cluster of a Dask `scheduler`."""

    threads: int | None = None
    scheduler: str | None = None

    @contextmanager
    def start(self) -> Iterator[Pool]:
        if self.threads is not None and (self.scheduler or not 1 <= self.threads <= MAX_WORKERS):
            raise InputError(f"workers: give a number from 1 to {MAX_WORKERS:,}, and no scheduler")
        if self.scheduler:
            with connect(self.scheduler) as client:
                yield _Cluster(client, self.scheduler)
            return
        threads = self.threads or len(os.sched_getaffinity(0))
        with ThreadPoolExecutor(threads, "decode") as executor:
            yield Pool(executor if threads > 1 else None, threads, _FEWEST_SHARED_CELLS)
