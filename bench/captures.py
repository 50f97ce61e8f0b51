"""How `replay` grows with a capture's epochs. Give it another `hopscope` to measure that too."""

import random
import struct
import sys
import tempfile
from pathlib import Path

from measuring import HOPSCOPE, cpu_name, measure

FLOWS, LOST_ONE_IN = 47, 100
HOUR_US = 3600 * 10**6
# The capture's length, and its frames. At these rates nearly every frame has an epoch to itself.
CAPTURES = {
    "1 hour, 5,000 frames": (HOUR_US, 5_000),
    "1 hour, 50,000 frames": (HOUR_US, 50_000),
    "100 hours, 50,000 frames": (100 * HOUR_US, 50_000),
    "10 hours, 500,000 frames": (10 * HOUR_US, 500_000),
}


# A pcap record with the first 54 bytes of a TCP frame.
_RECORD, _FRAME = struct.Struct("<4I"), struct.Struct("!12xIHH2xBB2xIIHHI4xH6x")


def write_capture(path: Path, span_us: int, frames: int, downstream: bool) -> None:
    dice = random.Random(1)
    with path.open("wb") as file:
        file.write(struct.pack("<IHHIIII", 0xA1B2C3D4, 2, 4, 0, 0, _FRAME.size, 1))
        for n, time_us in enumerate(sorted(dice.randrange(span_us) for _ in range(frames))):
            if not downstream or n % LOST_ONE_IN != LOST_ONE_IN // 2:
                times = divmod(10**15 + time_us + 77 * downstream, 10**6)
                ip = 1000, n % 2**16, 64 - downstream, 6, 10 << 24 | n % FLOWS, 11 << 24
                file.write(_RECORD.pack(*times, _FRAME.size, 1014))
                file.write(_FRAME.pack(0x0800_4500, *ip, 1024, 80, n // FLOWS * 960, 0x5010))


def main() -> None:
    print(cpu_name())
    for program in (HOPSCOPE, *map(Path, sys.argv[1:])):
        print(program)
        for name, (span_us, frames) in CAPTURES.items():
            with tempfile.TemporaryDirectory() as scratch:
                folder = Path(scratch)
                write_capture(folder / "a.pcap", span_us, frames, downstream=False)
                write_capture(folder / "b.pcap", span_us, frames, downstream=True)
                costs = [
                    measure([program, "replay", "a.pcap", *options], folder)
                    for options in (["-o", "one"], ["-o", "two", "--downstream", "b.pcap"])
                ]
                said = (folder / "output.txt").read_text()
            if costs[0].status or f" {frames // LOST_ONE_IN:,} packets lost" not in said:
                sys.exit(said)
            print(f"  {name:26} {costs[0]}; with --downstream {costs[1]}", flush=True)


if __name__ == "__main__":
    main()
