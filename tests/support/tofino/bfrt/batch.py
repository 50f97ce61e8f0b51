"""One Write or Read: its items in order, its transaction, and its errors."""

import threading
import time

from grpc import StatusCode

from support.tofino.bfrt.protocol import messages
from support.tofino.bfrt.runs import runs
from support.tofino.bfrt.status import (
    NOT_IMPLEMENTED,
    NOT_MODELLED,
    NOT_SUPPORTED,
    BatchRefusal,
    Refusal,
)
from support.tofino.bfrt.tables import Access


class Batch:
    """`server` is the StandIn. `metadata` has the options that come beside the request."""

    def __init__(self, server, client, request, metadata):
        self._server, self._client, self._request = server, client, request
        self._device = server.device
        self._errors_in_response = metadata.get("error_in_resp") == "1"
        self._ignore_not_found = metadata.get("ignore_not_found") == "1"
        self._failures, self._syncs = {}, []
        self._deadline, self._sync_limit_seconds = None, server.sync_limit_seconds
        if metadata.keys() & {"deadline_sec", "deadline_nsec"}:
            seconds, ns = (int(metadata.get(f"deadline_{unit}", 0)) for unit in ("sec", "nsec"))
            now = divmod(time.time_ns(), 10**9)
            self._deadline, self._sync_limit_seconds = (now[0] + seconds, now[1] + ns), seconds

    def _check_deadline(self, rpc):
        """The real server compares the nanoseconds even while there are seconds to spare."""
        now = divmod(time.time_ns(), 10**9)
        if self._deadline and (now[0] > self._deadline[0] or now[1] > self._deadline[1]):
            raise Refusal((StatusCode.DEADLINE_EXCEEDED, f"{rpc} RPC request timed out"))

    def _fail(self, places, refusal):
        self._failures |= dict.fromkeys(places, refusal)
        self._server.errors += [str(refusal)] * len(places)

    def _statuses(self, count):
        failures, success = self._failures, messages().Error()
        return [failures[n].as_error() if n in failures else success for n in range(count)]

    def read(self):
        """Returns one response with all that could be read, and the refusal that follows it."""
        request, parts = self._request, []
        with self._server.chip.lock:
            for run in runs(request.entities, messages().Entity, self._device.tables):
                self._check_deadline("Read")
                if run.entity.HasField("table_operation"):
                    raise Refusal(NOT_SUPPORTED, "Read operation not available on TableOperation")
                try:
                    parts.append(self._device.read(run, request.target))
                except Refusal as refusal:
                    self._fail(run.places, refusal)
        if self._errors_in_response:
            statuses = messages().ReadResponse(status=self._statuses(len(request.entities)))
            return b"".join([*parts, statuses.SerializeToString()]), None
        return b"".join(parts), self._failures and BatchRefusal("Read Error Status", self._failures)

    def write(self):
        """Returns the response, and the refusal that takes its place."""
        request = self._request
        if request.atomicity == messages().WriteRequest.DATAPLANE_ATOMIC:
            raise Refusal(NOT_IMPLEMENTED, "DATAPLANE_ATOMIC isn't implemented")
        undo = [] if request.atomicity == messages().WriteRequest.ROLLBACK_ON_ERROR else None
        with self._server.chip.lock:
            notes, whole = {}, False
            try:
                whole = self._update_all(undo, notes)
            finally:
                while undo and not whole:
                    undo.pop()()
        # A Sync that takes too long is only logged. Its late end then satisfies the next wait.
        with self._server.sync_ended:
            synced = self._client.synced
            for table in self._syncs:
                self._server.sync_ended.wait_for(
                    lambda t=table: t in synced, self._sync_limit_seconds
                )
                synced.discard(table)
        if self._errors_in_response:
            notes = dict(enumerate(self._statuses(len(request.updates)))) | notes
        response = messages().WriteResponse(status=notes.values()).SerializeToString()
        return response, self._failures and BatchRefusal("Write Error Status", self._failures)

    def _update_all(self, undo, notes):
        """Returns false if a transaction has to be taken back."""
        updates, tables = self._request.updates, self._device.tables
        plan = list(runs(updates, messages().Update, tables))
        if (victim := self._choose_victim(plan)) is not None:
            plan = runs(updates, messages().Update, tables, alone=victim)
        for run in plan:
            self._check_deadline("Write")
            try:
                if self._update(run, undo, victim in run.places):
                    notes[run.places[0]] = {"code": StatusCode.ALREADY_EXISTS.value[0]}
            except Refusal as refusal:
                ignored = self._ignore_not_found and refusal.code == StatusCode.NOT_FOUND
                if ignored and self._errors_in_response and run.item.type == run.item.DELETE:
                    notes[run.places[0]] = {"code": refusal.code.value[0], "message": str(refusal)}
                elif undo is None or ignored:
                    self._fail(run.places, refusal)
                else:
                    self._fail(run.places[:1], refusal)
                    return False
        return True

    def _choose_victim(self, plan):
        for table, times in self._server.to_refuse.items():
            ours = (run for run in plan if run.entity.table_entry.table_id == table)
            if times and (places := [place for run in ours for place in run.places]):
                self._server.to_refuse[table] -= 1
                return places[len(places) // 2]
        return None

    def _update(self, run, undo, out_of_space):
        kind, target = run.entity.WhichOneof("entity"), self._request.target
        if kind == "table_entry":
            return self._device.write(run, target, undo, out_of_space)
        if kind == "table_attribute":
            raise Refusal(NOT_MODELLED, kind)
        if kind != "table_operation":
            raise Refusal((NOT_SUPPORTED[0], "Invalid update."))
        operation = run.entity.table_operation
        complete = self._device.start_sync(operation, Access(target.pipe_id, undo=undo))

        def end():
            self._server.may_sync.wait()
            with self._server.sync_ended:
                complete()
                self._client.synced.add(operation.table_id)
                self._server.sync_ended.notify_all()

        self._syncs.append(operation.table_id)
        if self._server.may_sync.is_set():
            end()
        else:
            threading.Thread(target=end, daemon=True).start()
        return False
