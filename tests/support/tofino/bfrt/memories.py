"""Registers and counters. A read sees the driver's shadow of them, unless it says `from_hw`."""

import numpy as np

from support.tofino.bfrt import ALL_PIPES
from support.tofino.bfrt.protocol import messages
from support.tofino.bfrt.status import (
    EXISTS,
    INVALID,
    NOT_FOUND,
    NOT_IN_TRANSACTION,
    NOT_SUPPORTED,
    Refusal,
)
from support.tofino.bfrt.tables import Served


class Memory(Served):
    """The index in a key may be an array, which stands for as many requests."""

    def __init__(self, spec, live):
        super().__init__(spec)
        self._live, self._shadow = live, live.copy()
        self.syncing = False

    def _indexes(self, values):
        indexes = np.atleast_1d(next(iter(values.values()), 0))
        if indexes.max() >= self.size:
            raise Refusal(INVALID)
        return indexes

    def _store(self, place, words, access):
        if access.undo is not None:
            for array in (self._live, self._shadow):
                old = array[place].copy()
                access.undo.append(lambda array=array, old=old: array.__setitem__(place, old))
        self._live[place] = self._shadow[place] = words

    def modify(self, values, data, access):
        self.insert(values, data, access)

    def start_sync(self, access):
        """Returns the function that completes it."""
        pipes = self._pipes(access)
        self.syncing = True

        def complete():
            self._shadow[pipes], self.syncing = self._live[pipes], False

        return complete

    def read_all(self, request, access):
        return self.read(request, {0: np.arange(self.size)}, access, keyed=False)

    def read(self, request, values, access, keyed=True):
        if request.data.fields or (keyed and request.data.action_id):
            what = f"Data Allocate failed during entry read table:{self.name}"
            raise Refusal(NOT_SUPPORTED, what)
        indexes = self._indexes(values)
        place = self._pipes(access), indexes
        if access.from_hw:
            self._shadow[place] = self._live[place]
        columns = [(*self.keys.values(), indexes), *self._columns(self._shadow[place])]

        # The entries differ only in their values, so two samples show where those go.
        zeros, ones = (self._sample(request, columns, keyed, byte) for byte in (b"\0", b"\xff"))
        rows = np.tile(zeros, (len(indexes), 1))
        parts = [values.astype(f">u{field.size}")[:, None].view("u1") for field, values in columns]
        rows[:, zeros != ones] = np.hstack(parts)
        return rows.tobytes()

    def _sample(self, request, columns, keyed, byte):
        response = messages().ReadResponse()
        entry = self.add_entry(response, request, keyed)
        index, *fields = (field for field, _ in columns)
        entry.key.fields.add(field_id=index.id).exact.value = byte * index.size
        for field in fields:
            entry.data.fields.add(field_id=field.id, stream=byte * field.size)
        return np.frombuffer(response.SerializeToString(), "u1")


class Register(Memory):
    sync_names = "Sync", "SyncRegisters"

    def __init__(self, spec, chip):
        super().__init__(spec, chip.registers[spec["name"].partition(".")[2]])
        self._initial = chip.initial_words(self.short_name)

    def _pipes(self, access):
        if access.pipe == ALL_PIPES:
            return slice(None)
        if access.pipe >= len(self._live):
            raise Refusal(INVALID)
        return slice(access.pipe, access.pipe + 1)

    def _columns(self, words):
        """A field's value in each pipe, and then the next field's."""
        fields = enumerate(sorted(self.data.values()))
        return [(field, pipe[:, word]) for word, field in fields for pipe in words]

    def insert(self, values, data, access):
        if not data[1]:
            raise Refusal(INVALID)
        words = [data[1].get(number, 0) for number in sorted(self.data)]
        self._store((self._pipes(access), self._indexes(values)), words, access)

    def clear(self, access):
        """It clears every pipe, whichever one it is aimed at."""
        self._store(slice(None), self._initial, access)

    def start_sync(self, access):
        if self.syncing:
            raise Refusal(EXISTS)
        return super().start_sync(access)


class Counter(Memory):
    sync_names = "Sync", "SyncCounters"
    _WORDS = "$COUNTER_SPEC_PKTS", "$COUNTER_SPEC_BYTES"

    def __init__(self, spec, chip):
        super().__init__(spec, chip.counters[spec["name"].partition(".")[2]])

    def _pipes(self, access):
        if access.pipe != ALL_PIPES:
            raise Refusal(NOT_FOUND)
        return slice(None)

    def _columns(self, words):
        sums = words.sum(axis=0)
        return [(f, sums[:, self._WORDS.index(f.name)]) for f in sorted(self.data.values())]

    def insert(self, values, data, access):
        words = np.zeros((len(self._live), 1, 2), np.uint64)
        for number, value in data[1].items():
            words[0, 0, self._WORDS.index(self.data[number].name)] = value
        # The driver keeps no record from which to roll a counter back.
        self._store((self._pipes(access), self._indexes(values)), words, access._replace(undo=None))

    def clear(self, access):
        if access.undo is not None:
            raise Refusal(NOT_IN_TRANSACTION)
        self._store(self._pipes(access), 0, access)

    def start_sync(self, access):
        if access.undo is not None:
            raise Refusal(NOT_IN_TRANSACTION)
        return super().start_sync(access)
