"""Slow, plain encoders of flowsets and digests in any layout, to check the decoders with.

Under the CRC family they stand in for a switching chip.
"""

import zlib
from collections import defaultdict
from functools import cache
from math import isqrt

import numpy as np

from hopscope.model.snapshot import FLOW_KEY, SIGNATURE, Cells, Digest, Flowset

MASK = 2**64 - 1
PRIMES = (2, 3, 5, 7, 11, 13, 17, 19, 23, 29, 31, 37)
LANES = [isqrt(prime << 128) & MASK | 1 for prime in PRIMES]
# CRC-32, -32C, -32K, -32Q, -32D and CRC-32/AUTOSAR, reflected.
POLYNOMIALS = (0xEDB88320, 0x82F63B78, 0xEB31D82E, 0xD5828281, 0xD419CC15, 0xC8DF352F)


@cache
def _crc_table(polynomial):
    def step(value):
        for _ in range(8):
            value = value >> 1 ^ (polynomial if value & 1 else 0)
        return value

    return [step(byte) for byte in range(256)]


def crc(polynomial, seed, data):
    if polynomial == POLYNOMIALS[0]:
        return zlib.crc32(data, seed)
    value, table = seed ^ 0xFFFFFFFF, _crc_table(polynomial)
    for byte in data:
        value = value >> 8 ^ table[(value ^ byte) & 255]
    return value ^ 0xFFFFFFFF


def pack(fields, layout):
    return sum(value << 64 * layout[name][0] + layout[name][1] for name, value in fields.items())


class Hashes:
    def __init__(self, layout, key):
        self.layout, self.is_crc = layout, layout.hashing.family == "crc"
        if self.is_crc:
            data = key.to_bytes((layout.key_bits + 7) // 8)
            values = [crc(p, layout.hashing.seed, data) for p in layout.hashing.polynomials]
            self.table, self.rest = values[: layout.parts], values[layout.parts :]
            return
        mixed = layout.hashing.seed
        for shift in range(0, layout.key_bits, 64):
            mixed = (mixed ^ key >> shift & MASK) * 0xBF58476D1CE4E5B9 & MASK
            mixed = (mixed ^ mixed >> 32) * 0x94D049BB133111EB & MASK
            mixed ^= mixed >> 29
        values = [mixed * lane & MASK for lane in LANES]
        self.table, self.rest = values[: layout.parts], values[4:]

    def cells(self):
        size = self.layout.part_cells
        places = (
            value % size if self.is_crc else (value >> 32) * size >> 32 for value in self.table
        )
        return [part * size + place for part, place in enumerate(places)]

    def check(self):
        return 0 if not self.layout.check_bits else self.rest[0] >> (0 if self.is_crc else 32)

    def filter_bits(self):
        size = self.layout.filter_part_words
        for part, value in enumerate(self.rest[: self.layout.filter_parts]):
            if self.is_crc:
                yield part * size + value // 64 % size, 1 << value % 64
            else:
                bits = {value >> shift & 63 for shift in (26, 20, 14)}
                yield part * size + ((value >> 32) * size >> 32), sum(1 << bit for bit in bits)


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
        key = pack(fields, FLOW_KEY)
        hashes = Hashes(layout, key)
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
        place: [key & MASK, key >> 64, *(n % 2**bits for n, bits in zip(sums, widths, strict=True))]
        for place, (key, *sums) in table.items()
    }
    return Flowset(
        layout, _cells(rows, 5), _cells({word: [bits] for word, bits in bloom.items()}, 1)
    )


def encode_digest(layout, packets, denied=0):
    table = defaultdict(lambda: [0, 0, 0])
    for fields in packets:
        key = pack(fields, SIGNATURE)
        hashes = Hashes(layout, key)
        for place in hashes.cells():
            keys, count, checks = table[place]
            table[place] = [keys ^ key, count + 1, checks + hashes.check()]
    rows = {
        place: [
            key & MASK,
            key >> 64 & MASK,
            key >> 128,
            count % 2**layout.count_bits,
            checks % 2**layout.check_bits,
        ]
        for place, (key, count, checks) in table.items()
    }
    return Digest(layout, _cells(rows, 5), denied)
