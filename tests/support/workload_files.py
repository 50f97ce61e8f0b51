"""Writes GOAL schedules and Chakra traces, and has a small sample of each text format."""

import io
import random

from google.protobuf import proto

from hopscope.model.jobs import chakra_pb2 as pb

GOAL = """num_ranks 2
rank 0 {
work: calc 5000  // nanoseconds
out: send 100000b to 1 tag 7
back: recv 8b from 1 tag 1
out requires work
}
/* It answers
   when it has computed. */
rank 1 {
in: recv 100000b from 0 tag 7
work: calc 3000
reply: send 8b to 0 tag 1
work requires in
reply requires work
}
"""
MATRIX = """Nodes 16
Connections 3
Triggers 1
Failures 1
0->5 id 1 start 2.5 size 100000 send_done_trigger 1
1->9 id 2 start 0 size 900000 recv_done_trigger 1
5->0 id 3 trigger 1 size 1000
trigger id 1 barrier count 2
failure switch_type AGG switch_id 0 link_id 1
"""
TOPO = """Nodes 16
Tiers 3
Podsize 4

Tier 0
Downlink_speed_Gbps 200
Radix_Down 2
Radix_Up 2
Downlink_Latency_ns 1000
Switch_Latency_ns 100

Tier 1
Downlink_speed_Gbps 100
Radix_Down 2
Radix_Up 4
Downlink_Latency_ns 500

Tier 2
Downlink_speed_Gbps 50
Radix_Down 8
Downlink_Latency_ns 2000
Bundle 2
"""
COMPUTE, SEND, RECEIVE, COLLECTIVE = 4, 5, 6, 7


def random_goal(seed, ranks=6):
    """Its text; each rank's label, the one that it waits for, and whether only for its start;
    and each message's two ranks and label. Labels rise with an order in which all can run."""
    dice, lines, dependencies, messages = random.Random(seed), [[] for _ in range(ranks)], [], []
    labels = [[] for _ in range(ranks)]

    def add(rank, label, text):
        lines[rank].append(f"{label}: {text}")
        for earlier in dice.sample(labels[rank], min(len(labels[rank]), dice.randrange(3))):
            dependencies.append((rank, label, earlier, at_start := dice.random() < 0.2))
            lines[rank].append(f"{label} {'i' * at_start}requires {earlier}")
        labels[rank].append(label)

    for number in range(120):
        src, dst = dice.sample(range(ranks), 2)
        if number < ranks or dice.random() < 0.3:
            add(number % ranks, f"l{number}", f"calc {dice.randrange(9000)} cpu {number // 7 % 2}")
        else:
            size = dice.choice([0, 8, 5000, 90_000])
            add(src, f"l{number}", f"send {size}b to {dst} tag {number}")
            add(dst, f"l{number}", f"recv {size}b from {src} tag {number}")
            messages.append((src, dst, f"l{number}"))
    blocks = ("\n".join([f"rank {rank} {{", *block, "}"]) for rank, block in enumerate(lines))
    return "\n".join([f"num_ranks {ranks}", *blocks]), dependencies, messages


def node(number, kind, after=(), us=0, **attributes):
    def attribute(name, value):
        if isinstance(value, list):
            return pb.Attribute(name=name, flags=pb.Flags(values=value))
        field = {bool: "flag", int: "integer", str: "text"}[type(value)]
        return pb.Attribute(name=name, **{field: value})

    return pb.Node(
        id=number,
        name=f"n{number}",
        type=kind,
        data_dependencies=after,
        duration_us=us,
        attributes=[attribute(*pair) for pair in attributes.items()],
    )


def trace_bytes(nodes):
    stream = io.BytesIO()
    for message in (pb.Header(version="0.0.4"), *nodes):
        proto.serialize_length_prefixed(message, stream)
    return stream.getvalue()


def write_chakra(prefix, nodes_by_rank):
    for rank, nodes in enumerate(nodes_by_rank):
        prefix.with_name(f"{prefix.name}.{rank}.et").write_bytes(trace_bytes(nodes))
    return str(prefix)
