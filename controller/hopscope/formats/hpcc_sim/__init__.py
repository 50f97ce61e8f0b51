"""The files of the HPCC authors' simulator, in and out. See docs/hpcc-files.md."""
