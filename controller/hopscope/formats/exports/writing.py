"""`hopscope export`."""

from collections.abc import Iterator
from os import PathLike
from typing import BinaryIO

import pyarrow as pa
from pyarrow import csv

from hopscope.analyse.flows import check_top
from hopscope.analyse.records import records_query
from hopscope.analyse.run import Run
from hopscope.analyse.selection import Moment, Selection
from hopscope.errors import InputError
from hopscope.formats.exports import ipfix
from hopscope.formats.exports.collector import Collector
from hopscope.store.outputs import save

FORMATS = ("csv", "jsonl", "ipfix")


def export(
    run: Run | str | PathLike[str],
    out: str | PathLike[str] | BinaryIO | None = None,
    *,
    format: str = "csv",
    collector: str | None = None,
    switch: str | None = None,
    src: str | None = None,
    dst: str | None = None,
    vni: int | None = None,
    where: str | None = None,
    since: Moment = None,
    until: Moment = None,
    top: int | None = None,
    epochs: bool = False,
) -> int:
    """Writes a record for each flow, or with `epochs` for each flow and epoch. Gives their number.

    They go to the file `out`, or as IPFIX to a `collector`. The filters are those of `Run.flows`.
    Without `switch`, a flow counts once, where it entered.
    """
    if format not in FORMATS:
        raise InputError(f"format: {format!r} is none of {', '.join(FORMATS)}")
    if (out is None) == (collector is None):
        raise InputError("give either a file or a collector")
    if collector is not None and format != "ipfix":
        raise InputError("collector: it takes the format ipfix")
    target = None if collector is None else Collector(collector)
    reader = (run if isinstance(run, Run) else Run(run))._reader
    selection = Selection.of(reader, switch, src, dst, since, until, vni=vni, where=where)
    sql, parameters = records_query(reader, selection, check_top(top), epochs, format == "ipfix")
    if format == "jsonl":
        sql = f"SELECT to_json(record)::VARCHAR || chr(10) FROM ({sql}) record"
    stream, count = reader.stream(sql, parameters), 0

    def batches() -> Iterator[pa.RecordBatch]:
        nonlocal count
        for batch in stream:
            count += len(batch)
            yield batch

    def write(file: BinaryIO) -> None:
        if format == "ipfix":
            file.writelines(ipfix.messages(batches(), reader.manifest))
        elif format == "jsonl":
            file.writelines("".join(batch[0].to_pylist()).encode() for batch in batches())
        else:
            # No name or address can hold a comma or a quote, or start as a formula does.
            file.write(",".join(stream.schema.names).encode() + b"\n")
            options = csv.WriteOptions(include_header=False, quoting_style="none")
            for batch in batches():
                csv.write_csv(batch, file, options)

    if target is not None:
        target.send(ipfix.messages(batches(), reader.manifest))
    elif isinstance(out, str | PathLike):
        save(out, write, [reader.folder])
    elif out is not None:
        write(out)
    return count
