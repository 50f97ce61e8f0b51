"""Changes to a stored run's files."""

import json
from contextlib import contextmanager

from hopscope.store.manifest import FILE_NAME, with_checksum


def _read(folder):
    data = json.loads((folder / FILE_NAME).read_text())
    del data["checksum"]
    return data


@contextmanager
def edited_manifest(folder):
    """Gives the manifest's keys to change, and stores them with a checksum that fits."""
    yield (data := _read(folder))
    (folder / FILE_NAME).write_bytes(with_checksum(json.dumps(data, indent=1)))


def remove_checksums(folder, format_version):
    data = _read(folder) | {"format_version": format_version}
    del data["checksums"]
    (folder / FILE_NAME).write_text(json.dumps(data))


def flip_bit(path, bit):
    content = bytearray(path.read_bytes())
    content[bit // 8] ^= 1 << bit % 8
    path.write_bytes(content)
