"""Slow, plain encoders of flowsets and digests in any layout, to check the decoders with."""

from collections import defaultdict
from math import isqrt

import numpy as np

from hopscope.model.snapshot import Cells, Digest, Flowset

MASK = 2**64 - 1
PRIMES = (2, 3, 5, 7, 11, 13, 17, 19, 23, 29, 31, 37)
FACTORS = [isqrt(prime << 128) & MASK | 1 for prime in PRIMES]


def pack(fields, layout):
    return sum(value << layout[name].offset for name, value in fields.items())


class Hashes:
    def __init__(self, layout, key, key_words):
        self.layout = layout
        mixed = layout.hashing.seed
        for shift in range(0, 64 * key_words, 64):
            mixed = (mixed ^ key >> shift & MASK) * 0xBF58476D1CE4E5B9 & MASK
            mixed = (mixed ^ mixed >> 32) * 0x94D049BB133111EB & MASK
            mixed ^= mixed >> 29
        values = [mixed * factor & MASK for factor in FACTORS]
        self.table, self.rest = values[: layout.parts], values[4:]

    def cells(self):
        size = self.layout.part_cells
        places = ((value >> 32) * size >> 32 for value in self.table)
        return [part * size + place for part, place in enumerate(places)]

    def check(self):
        return 0 if not self.layout.check_bits else self.rest[0] >> 32

    def filter_bits(self):
        size = self.layout.filter_part_words
        for part, value in enumerate(self.rest[: self.layout.filter_parts]):
            bits = {value >> shift & 63 for shift in (26, 20, 14)}
            yield part * size + ((value >> 32) * size >> 32), sum(1 << bit for bit in bits)


def _words(key, layout):
    return [key >> 64 * word & MASK for word in range(layout.words)]


def _cells(rows, width):
    kept = sorted((index, row) for index, row in rows.items() if any(row))
    return Cells(
        np.array([index for index, _ in kept], np.uint32),
        np.array([row for _, row in kept], np.uint64).reshape(-1, width),
    )


def encode_flowset(layout, flows):
    """`flows` has the fields of each key, with its packets and its bytes."""
    bloom, table = defaultdict(int), defaultdict(lambda: [0, 0, 0, 0])
    for fields, packets, size in flows:
        key = pack(fields, layout.entry)
        hashes = Hashes(layout, key, layout.entry.words)
        is_new = any(bloom[word] & bits != bits for word, bits in hashes.filter_bits())
        for word, bits in hashes.filter_bits():
            bloom[word] |= bits
        for place in hashes.cells():
            keys, count, all_packets, all_bytes = table[place]
            table[place] = [
                keys ^ key * is_new,
                count + is_new,
                all_packets + packets,
                all_bytes + size,
            ]
    widths = (layout.count_bits, layout.packet_bits, layout.byte_bits)
    rows = {
        place: [
            *_words(key, layout.entry),
            *(n % 2**bits for n, bits in zip(sums, widths, strict=True)),
        ]
        for place, (key, *sums) in table.items()
    }
    return Flowset(
        layout,
        _cells(rows, layout.entry.words + 3),
        _cells({word: [bits] for word, bits in bloom.items()}, 1),
    )


def encode_digest(layout, packets, denied=0):
    table = defaultdict(lambda: [0, 0, 0])
    for fields in packets:
        key = pack(fields, layout.signature)
        hashes = Hashes(layout, key, layout.signature.words)
        for place in hashes.cells():
            keys, count, checks = table[place]
            table[place] = [keys ^ key, count + 1, checks + hashes.check()]
    rows = {
        place: [
            *_words(key, layout.signature),
            checks % 2**layout.check_bits << 32 | count % 2**layout.count_bits,
        ]
        for place, (key, count, checks) in table.items()
    }
    return Digest(layout, _cells(rows, layout.signature.words + 1), denied)
