"""A bare P4Runtime client, which sends whatever it is given."""

import queue

import grpc
from finsy.proto import U128, p4r, p4r_grpc, rpc_code, rpc_status

from hopscope.targets.channels import client_options
from hopscope.targets.p4runtime.program import built_in

PROGRAM = built_in(True)
INSERT, MODIFY, DELETE = p4r.Update.INSERT, p4r.Update.MODIFY, p4r.Update.DELETE
Set = p4r.SetForwardingPipelineConfigRequest


def code_name(number):
    return rpc_code.Code.Name(number)


def outcomes(error):
    """The codes of a batch's parts."""
    assert error.code() == grpc.StatusCode.UNKNOWN, error
    status = rpc_status.Status.FromString(
        dict(error.trailing_metadata())["grpc-status-details-bin"]
    )
    return [code_name(p4r.Error.FromString(part.value).canonical_code) for part in status.details]


def entry(table, match=(), action=None, params=(), **more):
    """`match` has a FieldMatch's keywords for each field in turn, or None to leave it out."""
    made = p4r.TableEntry(table_id=PROGRAM.ids.get(table, 77), **more)
    for number, field in enumerate(match, start=1):
        if field is not None:
            made.match.add(field_id=number, **field)
    if action is not None:
        names = (name for name in PROGRAM.ids if f".{name}".endswith(f".{action}"))
        made.action.action.action_id = PROGRAM.ids[next(names)]
        for number, value in enumerate(params, start=1):
            made.action.action.params.add(param_id=number, value=value)
    return p4r.Entity(table_entry=made)


class Client:
    def __init__(self, address):
        self._channel = grpc.insecure_channel(address, client_options())
        self.stub = p4r_grpc.P4RuntimeStub(self._channel)
        self._outgoing = queue.SimpleQueue()
        self.stream = self.stub.StreamChannel(iter(self._outgoing.get, None), timeout=300)
        self.election_id = U128.encode(0)

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self._outgoing.put(None)
        self._channel.close()

    def send(self, **message):
        self._outgoing.put(p4r.StreamMessageRequest(**message))

    def told(self):
        update = next(self.stream).arbitration
        return code_name(update.status.code), U128.decode(update.election_id)

    def bid(self, number, device_id=1):
        self.election_id = None if number is None else U128.encode(number)
        self.send(arbitration={"device_id": device_id, "election_id": self.election_id})
        return self.told()

    def configure(self, action=Set.VERIFY_AND_COMMIT, config=PROGRAM.config):
        request = Set(device_id=1, election_id=self.election_id, action=action, config=config)
        self.stub.SetForwardingPipelineConfig(request)

    def write(self, *updates, **more):
        """Gives the outcome of each."""
        listed = [p4r.Update(type=kind, entity=entity) for kind, entity in updates]
        request = p4r.WriteRequest(
            device_id=1, election_id=self.election_id, updates=listed, **more
        )
        try:
            self.stub.Write(request)
        except grpc.RpcError as error:
            if error.code() != grpc.StatusCode.UNKNOWN:
                raise
            return outcomes(error)
        return ["OK"] * len(updates)

    def read(self, *entities):
        replies = self.stub.Read(p4r.ReadRequest(device_id=1, entities=entities))
        return [entity for reply in replies for entity in reply.entities]
