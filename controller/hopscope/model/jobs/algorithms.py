"""Which rank sends which part of the vector to which, in each algorithm of each collective.

The root is rank 0. Thakur, Rabenseifner and Gropp (2005) describe the rings and halving-doubling.
Where the ranks are no power of two, the latter pairs them as Bruck et al. (1997) do, which takes
no more rounds and no more bytes. The two trees are those of Sanders, Speck and Träff (2009).
"""

from collections.abc import Callable, Iterator, Sequence
from functools import lru_cache, partial
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from hopscope.model.flows import NONE, Event, Ints
from hopscope.model.jobs.graphs import check_size


class Pattern(NamedTuple):
    """The vector has `blocks` equal blocks. A message carries `length` of them from `first` on,
    and each in `waiting` needs the `event` of the one in `awaited`."""

    src: Ints
    dst: Ints
    first: Ints
    length: Ints
    tree: Ints  # Each has its own connections.
    turn: Ints  # the channel that it takes, if there is too little to send on all
    waiting: Ints
    event: Ints
    awaited: Ints
    blocks: int
    # The chunks into which a message is best cut, so that the links stay busy. 0: it goes whole.
    chunks: int
    # The first of these may lead the arrival of the second by only as many chunks as fill `stages`.
    # Otherwise one tree would take more than its share, and leave the other to finish alone.
    in_step: tuple[Ints, Ints] | None = None
    stages: int = 0
    # Gives the pattern that takes its place for large messages, on servers of so many ranks each.
    for_large: Callable[[], "Pattern"] | None = None
    for_servers: Callable[[int], "Pattern"] | None = None

    def sizes(self, vector_bytes: int) -> Ints:
        def before(block: Ints) -> Ints:
            whole, rest = divmod(vector_bytes, self.blocks)
            return block * whole + block * rest // self.blocks

        return before(self.first + self.length) - before(self.first)


_RING_CHUNKS = 4
_CHUNKS_PER_STAGE = 64  # of a pipeline, which then takes 2% of its time to fill


class _Draft:
    def __init__(self, ranks: int) -> None:
        self.ranks = ranks
        self._messages = [np.zeros((6, 0), np.int64)]
        self._waits = [np.zeros((3, 0), np.int64)]
        self._count = 0

    def send(
        self,
        src: ArrayLike,
        dst: ArrayLike,
        first: ArrayLike = 0,
        count: ArrayLike = 1,
        tree: int = 0,
        turn: ArrayLike = 0,
    ) -> Ints:
        """Gives the messages' numbers."""
        columns = np.array(np.broadcast_arrays(src, dst, first, count, tree, turn), np.int64)
        self._messages.append(columns)
        self._count += columns.shape[1]
        return np.arange(self._count - columns.shape[1], self._count)

    def wait(self, messages: Ints, awaited: Ints, event: Event = Event.ARRIVAL) -> None:
        self._waits.append(
            np.array(np.broadcast_arrays(messages, event, awaited))[:, awaited != NONE]
        )

    def received(self, messages: Ints, dst: Ints) -> Ints:
        """By rank: the one of these that it gets, or `NONE`."""
        found = np.full(self.ranks, NONE)
        found[dst] = messages
        return found

    def pattern(self, blocks: int, chunks: int = 0) -> Pattern:
        src, dst, first, count, tree, turn = np.hstack(self._messages)
        waiting, event, awaited = np.hstack(self._waits)
        return Pattern(src, dst, first, count, tree, turn, waiting, event, awaited, blocks, chunks)


def _ring(laps: int, ranks: int) -> Pattern:
    check_size(laps * (ranks - 1) * ranks)
    draft, rank, last = _Draft(ranks), np.arange(ranks), np.full(ranks, NONE)
    for step in range(laps * (ranks - 1)):
        sent = draft.send(rank, (rank + 1) % ranks, (rank - step) % ranks)
        draft.wait(sent, last)
        last = np.roll(sent, 1)
    return draft.pattern(ranks, _RING_CHUNKS)


def _doublings(ranks: int) -> Iterator[tuple[Ints, int]]:
    """Each round of an all-gather: every rank's peer, and how many blocks it sends there."""
    rank = np.arange(ranks)
    for held in (1 << round_ for round_ in range((ranks - 1).bit_length())):
        if ranks & (ranks - 1):
            yield (rank + held) % ranks, min(held, ranks - held)
        else:  # The most bytes go to the nearest rank.
            yield rank ^ ranks // (2 * held), held


def _exchange(
    draft: _Draft,
    rounds: list[tuple[Ints, int]],
    first_waits: Sequence[tuple[Ints, Event]] = (),
    asks: bool = False,
) -> Pattern:
    """If it `asks`, a rank sends only once its peer has said that it is in the same round."""
    rank, earlier = np.arange(draft.ranks), list(first_waits)
    for peer, count in rounds:
        sent = draft.send(rank, peer, rank, count)
        for awaited, event in earlier:
            draft.wait(sent, awaited, event)
        if asks:
            draft.wait(sent, (ready := draft.send(rank, np.argsort(peer), 0, 0))[peer])
            for awaited, event in earlier:
                draft.wait(ready, awaited, event)
        earlier += (draft.received(sent, peer), Event.ARRIVAL), (sent, Event.ACK)
    return draft.pattern(draft.ranks)


def _halving_doubling(halves: bool, doubles: bool, ranks: int) -> Pattern:
    doubling = list(_doublings(ranks))
    halving = [(np.argsort(peer), count) for peer, count in reversed(doubling)]
    return _exchange(_Draft(ranks), halving * halves + doubling * doubles)


def _scatter_then_gather(ranks: int, asks: bool = False) -> Pattern:
    """Ranks that finish the scatter early would take the links of those that have not."""
    draft, (received, sent) = _Draft(ranks), np.full((2, ranks), NONE)
    for half in (1 << round_ for round_ in reversed(range((ranks - 1).bit_length()))):
        dst = np.arange(half, ranks, 2 * half)
        received[dst] = draft.send(dst - half, dst, dst, np.minimum(half, ranks - dst))
        draft.wait(received[dst], received[dst - half])
        draft.wait(received[dst], sent[dst - half], Event.ACK)
        sent[dst - half] = received[dst]
    scattered = (received, Event.ARRIVAL), (sent, Event.ACK)
    pattern = _exchange(draft, list(_doublings(ranks)), scattered, asks)
    return pattern._replace(for_large=partial(_scatter_then_gather, ranks, True))


def _chain(toward_root: bool, ranks: int) -> Pattern:
    draft = _Draft(ranks)
    order = np.roll(np.arange(ranks), -toward_root)
    sent = draft.send(order[:-1], order[1:])
    draft.wait(sent[1:], sent[:-1])
    return draft.pattern(1, _CHUNKS_PER_STAGE * (ranks - 2) or 1)


def _trees(ranks: int) -> Iterator[Ints]:
    """Each rank's parent, or `NONE`, in two binary trees. A rank has children in at most one."""
    # The numbers of the first tree are in order, and the odd ones are its leaves.
    number = np.arange(1, ranks + 1)
    parent, is_root = number, number == 1 << ranks.bit_length() - 1
    is_open = ~is_root
    while is_open.any():
        bit = parent & -parent
        parent = np.where(is_open, parent - bit | 2 * bit, parent)
        is_open &= parent > ranks
    first = np.where(is_root, NONE, parent - 1)
    yield first
    renamed = number % ranks if ranks % 2 else ranks - number
    second = np.empty_like(first)
    second[renamed] = np.where(is_root, NONE, renamed[first])
    yield second


def _in_step(draft: _Draft, stages: int, leading: list[Ints], received: list[Ints]) -> Pattern:
    """Each of those messages keeps in step with what its sender receives in each tree."""
    pattern, messages = draft.pattern(2, _CHUNKS_PER_STAGE * stages or 1), np.concatenate(leading)
    pairs = np.hstack([[messages, of_tree[pattern.src[messages]]] for of_tree in received])
    ahead, behind = pairs[:, pairs[1] != NONE]
    return pattern._replace(in_step=(ahead, behind), stages=stages)


def _tree_all_reduce(ranks: int, per_server: int = 1) -> Pattern:
    """As in NCCL, the trees join the servers' first ranks, and each server is a chain."""
    draft, leading, received, servers = _Draft(ranks), [], [], ranks // per_server
    for tree, of_servers in enumerate(_trees(servers)):
        parents = np.arange(ranks) - 1
        parents[::per_server] = np.where(of_servers == NONE, NONE, of_servers * per_server)
        child = np.flatnonzero(parents != NONE)
        parent = parents[child]
        up = draft.send(child, parent, tree, tree=tree)
        down = draft.send(parent, child, tree, tree=tree)
        is_top = parents[parent] == NONE
        draft.wait(draft.received(up, child)[parent[~is_top]], up[~is_top])
        draft.wait(down, draft.received(down, child)[parent])
        for reduced in up[is_top]:
            draft.wait(down[is_top], np.full(is_top.sum(), reduced))
        leading.append(up[~np.isin(child, parent)])
        received.append(draft.received(down, child))
    pattern = _in_step(draft, 2 * (servers.bit_length() + per_server - 2), leading, received)
    return pattern._replace(for_servers=partial(_tree_all_reduce, ranks))


def _tree_broadcast(ranks: int) -> Pattern:
    draft, child, leading, received = _Draft(ranks), np.arange(1, ranks), [], []
    for tree, parents in enumerate(_trees(ranks - 1)):
        sent = draft.send(parents + 1, child, tree, tree=tree)
        leading.append(sent)
        received.append(draft.received(sent, child))
        draft.wait(sent, received[-1][parents + 1])
    return _in_step(draft, (ranks - 1).bit_length() - 1, leading, received)


def _all_to_all(in_turn: bool, ranks: int) -> Pattern:
    """Each rank starts with its next neighbour, so that no receiver is everybody's first."""
    check_size((ranks - 1) * ranks)
    draft, rank, last = _Draft(ranks), np.arange(ranks), np.full(ranks, NONE)
    for shift in range(1, ranks):
        sent = draft.send(rank, (rank + shift) % ranks, shift, turn=shift)
        draft.wait(sent, last)
        last = np.roll(sent, shift) if in_turn else last
    return draft.pattern(ranks)


def _with_root(toward_root: bool, ranks: int) -> Pattern:
    draft, others = _Draft(ranks), np.arange(1, ranks)
    root = np.zeros_like(others)
    src, dst = (others, root) if toward_root else (root, others)
    draft.send(src, dst, others, turn=others)
    return draft.pattern(ranks)


def permutation(targets: Ints) -> Pattern:
    draft = _Draft(len(targets))
    draft.send(np.arange(len(targets)), targets)
    return draft.pattern(1)


# By collective. The first algorithm is the default.
ALGORITHMS: dict[str, dict[str, Callable[[int], Pattern]]] = {
    "all-reduce": {
        "ring": partial(_ring, 2),
        "tree": _tree_all_reduce,
        "halving-doubling": partial(_halving_doubling, True, True),
    },
    "all-gather": {
        "ring": partial(_ring, 1),
        "halving-doubling": partial(_halving_doubling, False, True),
    },
    "reduce-scatter": {
        "ring": partial(_ring, 1),
        "halving-doubling": partial(_halving_doubling, True, False),
    },
    "broadcast": {
        "ring": partial(_chain, False),
        "tree": _tree_broadcast,
        "halving-doubling": _scatter_then_gather,
    },
    "all-to-all": {"direct": partial(_all_to_all, False), "pairwise": partial(_all_to_all, True)},
    "permutation": {"direct": lambda ranks: permutation(np.roll(np.arange(ranks), -1))},
    "reduce": {"ring": partial(_chain, True)},
    "gather": {"direct": partial(_with_root, True)},
    "scatter": {"direct": partial(_with_root, False)},
}


def chosen_algorithm(collective: str, wanted: str | None) -> str:
    """The default one, if the collective has no such algorithm."""
    known = ALGORITHMS[collective]
    return wanted if wanted and wanted in known else next(iter(known))


@lru_cache(maxsize=16)
def pattern_of(collective: str, algorithm: str, ranks: int) -> Pattern:
    """Raises ValueError for too many ranks."""
    return ALGORITHMS[collective][algorithm](ranks)
