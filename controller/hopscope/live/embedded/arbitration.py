"""Which of a device's clients is the primary of each role, by P4Runtime's section 5.3."""

import asyncio
from dataclasses import dataclass, field

from finsy.proto import U128, p4r, rpc_code
from grpc import StatusCode

from hopscope.targets.p4runtime.codec import Refusal, invalid

_MAX_CLIENTS = 64
_MAX_QUEUED_MESSAGES = 4096


@dataclass(eq=False)
class Client:
    """One stream."""

    outbox: asyncio.Queue[p4r.StreamMessageResponse | Refusal | None] = field(
        default_factory=asyncio.Queue
    )
    device_id: int | None = None
    role: str = ""
    election_id: int | None = None

    def offer(self, message: p4r.StreamMessageResponse) -> None:
        """A client that does not keep up loses packets and errors."""
        if self.outbox.qsize() < _MAX_QUEUED_MESSAGES:
            self.outbox.put_nowait(message)


class Arbiter:
    def __init__(self) -> None:
        self._clients: list[Client] = []
        self._highest: dict[str, int] = {}  # ever, by role

    def is_primary(self, client: Client) -> bool:
        return client.election_id == self._highest.get(client.role, -1)

    def primaries(self) -> list[Client]:
        return list(filter(self.is_primary, self._clients))

    def authorise(self, request: p4r.WriteRequest | p4r.SetForwardingPipelineConfigRequest) -> None:
        election_id = U128.decode(request.election_id) if request.HasField("election_id") else None
        if request.role and request.role not in {client.role for client in self._clients}:
            raise Refusal(StatusCode.NOT_FOUND, f"no client has the role {request.role!r}")
        if (request.role, election_id) not in [(c.role, c.election_id) for c in self.primaries()]:
            raise Refusal(StatusCode.PERMISSION_DENIED, "not the primary client")

    def _tell(self, client: Client) -> None:
        update = p4r.MasterArbitrationUpdate(device_id=client.device_id or 0)
        if client.role:
            update.role.name = client.role
        if client.role in self._highest:
            update.election_id.CopyFrom(U128.encode(self._highest[client.role]))
        if self.is_primary(client):
            update.status.code, update.status.message = rpc_code.OK, "you are the primary"
        elif any(other.role == client.role for other in self.primaries()):
            update.status.code, update.status.message = rpc_code.ALREADY_EXISTS, "you are a backup"
        else:
            update.status.code, update.status.message = rpc_code.NOT_FOUND, "there is no primary"
        client.outbox.put_nowait(p4r.StreamMessageResponse(arbitration=update))

    def _tell_all(self, role: str) -> None:
        for client in sorted(self._clients, key=self.is_primary):
            if client.role == role:
                self._tell(client)

    def bid(self, client: Client, update: p4r.MasterArbitrationUpdate) -> None:
        """A `Refusal` ends the stream."""
        role, known = update.role.name, client in self._clients
        election_id = U128.decode(update.election_id) if update.HasField("election_id") else None
        if known and role != client.role:
            raise Refusal(StatusCode.FAILED_PRECONDITION, "a stream cannot change its role")
        if update.role.HasField("config"):
            raise invalid("roles have no configuration here: each has the whole pipeline")
        others = [other for other in self._clients if other is not client and other.role == role]
        if election_id is not None and election_id in [other.election_id for other in others]:
            raise invalid("the election id is already used by another client")
        if not known:
            if len(self._clients) == _MAX_CLIENTS:
                cause = f"the device has its limit of {_MAX_CLIENTS} clients"
                raise Refusal(StatusCode.RESOURCE_EXHAUSTED, cause)
            self._clients.append(client)

        was_primary = self.is_primary(client)
        client.device_id, client.role, client.election_id = update.device_id, role, election_id
        if election_id is not None:
            self._highest[role] = max(election_id, self._highest.get(role, 0))
        if was_primary or self.is_primary(client):
            self._tell_all(role)
        else:
            self._tell(client)

    def leave(self, client: Client) -> None:
        self._clients.remove(client)
        if self.is_primary(client):
            self._tell_all(client.role)
