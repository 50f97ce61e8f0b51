"""The answer of `rerun --flow`, with the files that go with it."""

from os import PathLike

import pyarrow as pa

from hopscope.analyse.rerun.connections import connections
from hopscope.analyse.rerun.packets import packet_table
from hopscope.analyse.rerun.pcap import write_pcap
from hopscope.analyse.rerun.running import command_for, saved
from hopscope.analyse.rerun.sources import Sources, libraries
from hopscope.analyse.rerun.ways import ways_of
from hopscope.errors import InputError
from hopscope.store.outputs import output
from hopscope.store.reader import Reader


def rerun(
    reader: Reader,
    flow: int | str | None,
    pcap: str | PathLike[str] | None,
    at: str | None,
    sources: Sources,
) -> pa.Table:
    if at is not None and pcap is None:
        raise InputError("at: it says where the capture is taken, so give `pcap` too")
    ways = ways_of(reader, connections(reader, flow), libraries(reader, sources))
    if pcap is not None:
        # A simulation's own captures count from 0 too.
        start_unix_ns = reader.manifest.start_unix_ns * (not reader.recording.is_simulated)
        with output(pcap, [reader.folder]) as file:
            write_pcap(file, ways, start_unix_ns, at)
    return packet_table(ways)


def save(reader: Reader, flow: int | str, out: str | PathLike[str], sources: Sources) -> list[str]:
    chosen, compiled = connections(reader, flow), libraries(reader, sources)
    with output(out, [reader.folder]) as file:
        file.write(saved(reader, chosen))
    return [*command_for(chosen[0], compiled), str(out)]
