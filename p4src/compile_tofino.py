"""Compiles the profiles of `tna/` into build/tofino/, and renews what `compiled/` has of them."""

import argparse
import hashlib
import json
import os
import re
import shutil
import subprocess
import sys
import tomllib
from pathlib import Path
from typing import Any

import tofino_report

# The steps of `bf-p4c` and `p4c`, which would hide the assembler's warnings.
COMPILER, ASSEMBLER, CONFIGURER = "p4c-barefoot", "bfas", "p4c-gen-conf"
_CHIPS = {"tofino": ("tna", 1), "tofino2": ("t2na", 2)}
_SIZES = {
    "flow_parts": (0, 3, 4),
    "flow_bits": range(16),
    "filter_parts": (0, 2, 3, 4),
    "filter_bits": range(16),
    "digest_bits": range(11),
    "slot_bits": range(8),
    "routes": range(1, 2**20),
    "buckets": range(256, 2**20),
    "rules": range(1, 2**20),
    "ipv6_routes": range(1, 2**20),
    "ipv6_rules": range(1, 2**20),
    "ipv6_hosts": range(2**20),
}
_TOGETHER = {
    "a flowset needs all of": ("flow_parts", "flow_bits", "filter_parts", "filter_bits"),
    "digests need both of": ("digest_bits", "slot_bits"),
}
_TABLE = re.compile(r"(?<=<!-- make tofino writes this table -->\n).*?(?=<!--)", re.S)

# Every warning that the sources give, with why it does no harm. Any other is shown.
EXPLAINED = {
    r"\[--Wwarn=unused\]": "shared/ has constants and headers that only v1model uses",
    "Unknown annotation: controller_header": "it is for P4Runtime",
    "min_parse_depth_accept_loop will be unrolled": "the compiler's own padding of egress's parser",
    r"\[--Wwarn=uninitialized-": "values that are used only where they were set, or that a "
    "RegisterAction names above its call; the tests fill whatever is unset with garbage",
    "[Cc]onstant [Kk]ey (field|element)": "the meter in egress has no drop to look at",
    "duplicate hash group|previous definition here": "the halves of a 32-bit hash share a group",
    "mergeable conflict|conflicting hash group definition here": "tables share a hash group, each "
    "with its own bits",
    r"hashtable \d+ does not exist in table": "a table names all of a group that it shares",
    "(non-exlusive|and) table tbl_choose_bucket_hash": "a gateway runs only one of the two hashes",
}
_BROKEN_PARSER = "Can't match parser state due to previous match"


class Failure(Exception):
    pass


def profiles(root: Path) -> dict[str, dict[str, Any]]:
    path = root / "tna/profiles.toml"
    try:
        found = tomllib.loads(path.read_text("utf-8-sig"))
    except ValueError as error:
        raise Failure(f"{path}: {error}") from None
    allowed: dict[str, Any] = {"chip": tuple(_CHIPS)} | _SIZES
    for name, sizes in found.items():
        if not re.fullmatch(r"[a-z0-9-]+", name) or not isinstance(sizes, dict):
            raise Failure(f"{path}: {name!r} is no [profile] of small letters, digits and dashes")
        if odd := sizes.keys() ^ allowed.keys():
            key = min(odd)
            raise Failure(f"{path}: {name}: {key} is {'unknown' if key in sizes else 'missing'}")
        for key, value in sizes.items():
            if type(value) is not type(allowed[key][0]) or value not in allowed[key]:
                raise Failure(f"{path}: {name}: {key} cannot be {value!r}")
        for needs, keys in _TOGETHER.items():
            if len({bool(sizes[key]) for key in keys}) > 1:
                raise Failure(f"{path}: {name}: {needs} {', '.join(keys)}; or set each to 0")
    return found


def fingerprint(root: Path, name: str) -> str:
    """Of the profile's sources, and of what is committed of its output."""
    patterns = ("shared/*.p4", "tna/*.p4", f"compiled/tofino/{name}/*.json")
    texts = [path.read_text() for pattern in patterns for path in sorted(root.glob(pattern))]
    whole = json.dumps([profiles(root)[name], texts], sort_keys=True)
    return hashlib.sha256(whole.encode()).hexdigest() + "\n"


def is_stale(root: Path, name: str) -> bool:
    kept = root / "compiled/tofino" / name / "sources.sha256"
    return not kept.exists() or kept.read_text() != fingerprint(root, name)


def find_tools() -> Path | None:
    """Their folder: the SDE's, or else one on PATH."""
    sde = os.environ.get("SDE_INSTALL")
    found = (sde and shutil.which(COMPILER, path=Path(sde, "bin"))) or shutil.which(COMPILER)
    return Path(found).absolute().parent if found else None


def _run(command: list[str | Path], folder: Path) -> list[str]:
    """Gives its warnings."""
    output = {"stdout": subprocess.PIPE, "stderr": subprocess.STDOUT}
    done = subprocess.run(command, cwd=folder, text=True, **output)  # type: ignore[call-overload]
    with (folder / "build.log").open("a") as log:
        log.write(done.stdout)
    if _BROKEN_PARSER in done.stdout:
        raise Failure(
            "this p4c makes parsers that never branch, so its program would not forward. Take one "
            "from before February 2026, or with github.com/p4lang/p4c/pull/5753."
        )
    if done.returncode:
        errors = [line for line in done.stdout.splitlines() if re.search("error|Bug", line)]
        summary = f"{Path(command[0]).name} failed. Its whole output is in {folder}/build.log."
        raise Failure("\n".join([*errors[:10], summary]))
    return [line for line in done.stdout.splitlines() if "warning:" in line]


def compile_profile(root: Path, name: str, into: Path, tools: Path) -> dict[str, Any]:
    """Gives the report. The .conf expects `into` to be copied to $SDE_INSTALL/tofino/NAME."""
    sizes, program = profiles(root)[name], "hopscope_" + name.replace("-", "_")
    chip, (architecture, generation) = sizes["chip"], _CHIPS[sizes["chip"]]
    shutil.rmtree(into, ignore_errors=True)
    for folder in ("shared", "tna"):  # so that the output names no folder above it
        shutil.copytree(root / folder, into / folder)
    defines = [f"-D{key.upper()}={sizes[key]}" for key in _SIZES]
    options = [f"-D__TARGET_TOFINO__={generation}", "--target", chip, "--arch", architecture]
    here = f"../{into.name}"  # it takes "." for no folder at all
    options += ["-g", "-o", here, "--bf-rt-schema", "bfrt.json", "tna/switch.p4"]
    warnings = _run([tools / COMPILER, *defines, *options], into)
    assembly, pipe = "pipe/switch.bfa", into / "pipe"
    resources = tofino_report.resources(pipe)
    used, stages = resources["Stages"]
    if used > stages:
        raise Failure(f"{name} needs {used} stages, and the chip has {stages}.")
    try:
        options = ["--target", chip, "--log-hashes", "-o", "pipe", assembly]
        warnings += _run([tools / ASSEMBLER, *options], into)
    except Failure:
        (pipe / f"{chip}.bin").unlink(missing_ok=True)
        raise
    options = ["--conf-type", "BF-RT", "--p4-version", "p4-16", "--device", chip, "--pipe", "pipe"]
    options += ["--name", program, "--outputdir", ".", "--installdir", f"tofino/{name}"]
    _run([tools / CONFIGURER, *options, "--bfrt-name", f"tofino/{name}/bfrt.json"], into)
    return {
        "profile": sizes,
        "resources": resources,
        "unexplained": [
            warning for warning in warnings if not re.search("|".join(EXPLAINED), warning)
        ],
        "hashes": tofino_report.hashes(pipe, (into / assembly).read_text()),
    }


def _an_item_a_line(sections: dict[str, Any]) -> str:
    def section(value: Any) -> str:
        if isinstance(value, dict):
            return "{\n" + ",\n".join(f'"{k}": {json.dumps(v)}' for k, v in value.items()) + "\n}"
        if isinstance(value, list) and value:
            return "[\n" + ",\n".join(map(json.dumps, value)) + "\n]"
        return json.dumps(value)

    return "{\n" + ",\n".join(f'"{key}": {section(v)}' for key, v in sections.items()) + "\n}\n"


def _keep(root: Path, name: str, built: Path, report: dict[str, Any]) -> None:
    kept = root / "compiled/tofino" / name
    kept.mkdir(parents=True, exist_ok=True)
    (kept / "bfrt.json").write_text(_an_item_a_line(json.loads((built / "bfrt.json").read_text())))
    (kept / "report.json").write_text(_an_item_a_line(report))
    (kept / "sources.sha256").write_text(fingerprint(root, name))


def page_with_table(root: Path) -> str:
    kept = {name: root / "compiled/tofino" / name / "report.json" for name in profiles(root)}
    reports = {name: json.loads(path.read_text()) for name, path in kept.items() if path.exists()}
    return _TABLE.sub(tofino_report.table(reports), (root.parent / "docs/tofino.md").read_text())


def make(root: Path, names: list[str]) -> None:
    known = profiles(root)
    if unknown := set(names) - known.keys():
        raise Failure(f"{min(unknown)!r} is no profile: there are {', '.join(known)}")
    if (tools := find_tools()) is None:
        raise Failure(
            f"{COMPILER} is neither in $SDE_INSTALL/bin nor on PATH. It comes with the SDE, and "
            "with p4c's Tofino back end: https://github.com/p4lang/p4c/tree/main/backends/tofino"
        )
    for name in names or known:
        print(f"Compiling {name}. It takes a few minutes.", flush=True)
        built = root.parent / "build/tofino" / name
        report = compile_profile(root, name, built, tools)
        for warning in report["unexplained"]:
            print(warning, file=sys.stderr)
        print("{} fits in {} of {} stages.".format(built, *report["resources"]["Stages"]))
        if is_stale(root, name):
            _keep(root, name, built, report)
            (root.parent / "docs/tofino.md").write_text(page_with_table(root))


def main() -> None:
    arguments = argparse.ArgumentParser(description=__doc__)
    arguments.add_argument("profiles", nargs="*", help="by default all")
    try:
        make(Path(__file__).resolve().parent, arguments.parse_args().profiles)
    except (Failure, OSError) as failure:
        sys.exit(str(failure))


if __name__ == "__main__":
    main()
