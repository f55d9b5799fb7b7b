"""`python -m benchmarks [peers] [features] [commands] [browser]` prints the tables of docs/performance.md."""

import sys

from benchmarks import doors, library

PARTS = {
    "peers": library.peers,
    "features": library.features,
    "commands": doors.command_line,
    "browser": doors.browser,
}

for part in sys.argv[1:] or PARTS:
    PARTS[part]()
