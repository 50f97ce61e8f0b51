"""Runs the command in a process that is forked from one with its imports done.

Imports are most of a short command's time. The tests of the guides and of signals start it afresh.
"""

import multiprocessing
import os
import subprocess
import sys
import tempfile
from pathlib import Path

_PATIENCE_SECONDS = 120
_SERVER = multiprocessing.get_context("forkserver")
_SERVER.set_forkserver_preload(
    [f"hopscope.{name}" for name in ("cli.main", "api.runs", "analyse.run", "analyse.diagnosis")]
)


def _run(arguments, folder, environment, outputs):
    from hopscope.cli.main import main

    os.chdir(folder)
    os.environ.clear()
    os.environ.update(environment)
    for descriptor, path in enumerate(outputs, 1):
        os.dup2(os.open(path, os.O_WRONLY | os.O_CREAT), descriptor)
    sys.argv = arguments
    main()


def run_command(arguments, folder):
    arguments = ["hopscope", *map(str, arguments)]
    with tempfile.TemporaryDirectory() as scratch:
        outputs = Path(scratch, "out"), Path(scratch, "err")
        process = _SERVER.Process(target=_run, args=(arguments, folder, dict(os.environ), outputs))
        process.start()
        process.join(_PATIENCE_SECONDS)
        if process.exitcode is None:
            process.kill()
            raise subprocess.TimeoutExpired(arguments, _PATIENCE_SECONDS)
        return subprocess.CompletedProcess(
            arguments, process.exitcode, *(path.read_text() for path in outputs)
        )
