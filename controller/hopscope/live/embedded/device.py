"""One running program as a P4Runtime device: its configuration, entities and packets."""

from collections.abc import Callable, Iterator

from finsy.proto import p4i, p4r
from grpc import StatusCode

from hopscope.live.embedded.arbitration import Arbiter, Client
from hopscope.live.embedded.tables import Tables
from hopscope.system import _native, resources
from hopscope.targets.p4runtime.codec import Refusal, invalid
from hopscope.targets.p4runtime.program import built_in

_Set = p4r.SetForwardingPipelineConfigRequest
_Get = p4r.GetForwardingPipelineConfigRequest
_MAX_FRAME_BYTES = 65_535


class Device:
    def __init__(
        self, is_switch: bool, native: _native.LiveProgram, packet_out: Callable[[bytes], None]
    ) -> None:
        self.arbiter = Arbiter()
        self.native = native
        self._program = built_in(is_switch)
        self._packet_out = packet_out
        self._config: p4r.ForwardingPipelineConfig | None = None
        self._tables = Tables(self._program)
        self._saved = False  # the tables are not yet those of the running program

    def configure(self, request: _Set) -> None:
        if request.action == _Set.COMMIT:
            if request.HasField("config"):
                raise invalid("COMMIT takes no configuration")
            if not self._saved:
                raise Refusal(StatusCode.NOT_FOUND, "no configuration was saved")
        elif request.action == _Set.UNSPECIFIED or not request.HasField("config"):
            raise invalid("the request needs an action and a configuration")
        elif not self._program.is_in(request.config):
            name = self._program.name
            raise invalid(
                f"this device runs only its built-in program: {name}.json and {name}.p4info.txtpb "
                f"in {resources.COMPILED}. Another program needs BMv2, or a rebuild of hopscope"
            )
        if request.action == _Set.VERIFY:
            return
        if request.action != _Set.COMMIT:
            self._config = request.config
        if request.action in (_Set.VERIFY_AND_SAVE, _Set.VERIFY_AND_COMMIT):
            self._tables, self._saved = Tables(self._program), True
        if self._saved and request.action != _Set.VERIFY_AND_SAVE:
            self._saved = False
            self.native.reset()
            self.flush()

    def configuration(self, kind: int) -> p4r.GetForwardingPipelineConfigResponse:
        response = p4r.GetForwardingPipelineConfigResponse(config=self._config)
        if self._config is not None:
            if kind not in (_Get.ALL, _Get.P4INFO_AND_COOKIE):
                response.config.ClearField("p4info")
            if kind not in (_Get.ALL, _Get.DEVICE_CONFIG_AND_COOKIE):
                response.config.ClearField("p4_device_config")
        return response

    def require_config(self) -> None:
        if self._config is None:
            cause = "No forwarding pipeline config set for this device"  # clients look for this
            raise Refusal(StatusCode.FAILED_PRECONDITION, cause)

    def _counters(self, entry: p4r.CounterEntry) -> Iterator[tuple[p4i.Counter, range]]:
        chosen = [c for c in self._program.info.counters if entry.counter_id in (0, c.preamble.id)]
        if entry.counter_id and not chosen:
            raise invalid(f"no counter has the id {entry.counter_id}")
        index = entry.index.index
        for counter in chosen:
            if index < 0:
                raise invalid("a counter's index is not negative")
            if index >= counter.size:
                raise Refusal(StatusCode.OUT_OF_RANGE, f"the counter has {counter.size} entries")
            yield counter, range(index, index + 1 if entry.HasField("index") else counter.size)

    def write(self, update: p4r.Update) -> None:
        entity, kind = update.entity, update.entity.WhichOneof("entity")
        if update.type not in (p4r.Update.INSERT, p4r.Update.MODIFY, p4r.Update.DELETE) or not kind:
            raise invalid("an update needs a type and an entity")
        if kind == "table_entry":
            self._tables.write(update.type, entity.table_entry)
        elif kind not in ("counter_entry", "direct_counter_entry"):
            raise Refusal(StatusCode.UNIMPLEMENTED, f"a {kind} cannot be written")
        elif update.type != p4r.Update.MODIFY:
            raise invalid("a counter can only be modified")
        elif kind == "direct_counter_entry":
            self._tables.write_counter(entity.direct_counter_entry)
        elif not entity.counter_entry.counter_id:
            raise invalid("a write needs a counter's id")
        else:
            ((counter, indexes),) = self._counters(entry := entity.counter_entry)
            counts = entry.data.packet_count % 2**64, entry.data.byte_count % 2**64
            for index in indexes if entry.HasField("data") else ():
                self.native.set_counter(counter.preamble.name, index, *counts)

    def flush(self) -> None:
        if not self._saved:
            self._tables.flush(self.native)

    def _read_counters(self, wanted: p4r.CounterEntry) -> Iterator[p4r.Entity]:
        for counter, indexes in self._counters(wanted):
            places, rows = self.native.read(counter.preamble.name, indexes[0], len(indexes), 1)
            counts = dict(zip(places.tolist(), rows.astype("int64").tolist(), strict=True))
            for place, index in enumerate(indexes):
                size, packets = counts.get(place, (0, 0))
                entry = p4r.CounterEntry(
                    counter_id=counter.preamble.id,
                    index=p4r.Index(index=index),
                    data=p4r.CounterData(packet_count=packets, byte_count=size),
                )
                yield p4r.Entity(counter_entry=entry)

    def read(self, entity: p4r.Entity) -> Iterator[p4r.Entity]:
        """The programs have no action profiles, meters and the like, so there are none to read."""
        kind = entity.WhichOneof("entity")
        if kind is None:
            raise invalid("a read needs an entity")
        if kind in ("register_entry", "extern_entry"):
            raise Refusal(StatusCode.UNIMPLEMENTED, "registers are read with readouts, as on BMv2")
        if kind == "table_entry":
            yield from self._tables.read(self.native, entity.table_entry)
        elif kind == "direct_counter_entry":
            wanted = entity.direct_counter_entry.table_entry
            yield from self._tables.read_counters(self.native, wanted)
        elif kind == "counter_entry":
            yield from self._read_counters(entity.counter_entry)

    def packet_out(self, client: Client, packet: p4r.PacketOut) -> None:
        if not self.arbiter.is_primary(client):
            raise Refusal(StatusCode.PERMISSION_DENIED, "not the primary client")
        self.require_config()
        if packet.metadata or len(packet.payload) > _MAX_FRAME_BYTES:
            raise invalid(f"a packet has no metadata, and at most {_MAX_FRAME_BYTES:,} bytes")
        self._packet_out(packet.payload)

    def deliver_packets(self) -> None:
        clients = self.arbiter.primaries()
        for frame in self.native.take_packets_in():
            for client in clients:
                client.offer(p4r.StreamMessageResponse(packet=p4r.PacketIn(payload=frame)))
