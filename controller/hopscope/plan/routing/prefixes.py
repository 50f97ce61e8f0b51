"""Covers labelled addresses with as few prefixes as will do, none inside another."""

from bisect import bisect_left
from collections.abc import Iterator, Sequence

import numpy as np

from hopscope.model.addresses import address_bits
from hopscope.model.flows import Ints


def cover_labels(addresses: Sequence[int], labels: Ints) -> Iterator[tuple[int, int, int]]:
    """The value, mask and label of each prefix, for addresses of one family in rising order.

    A prefix may take in addresses that are not listed, but only as far as its own members need.
    """
    runs = np.concatenate([[0], np.cumsum(labels[1:] != labels[:-1])])
    spans = [(0, len(addresses))]
    while spans:
        low, high = spans.pop()
        size = 1 << (addresses[low] ^ addresses[high - 1]).bit_length()
        value = addresses[low] & -size
        if runs[low] == runs[high - 1]:
            yield value, (1 << address_bits(value)) - size, int(labels[low])
        else:
            middle = bisect_left(addresses, value + size // 2, low, high)
            spans += [(middle, high), (low, middle)]
