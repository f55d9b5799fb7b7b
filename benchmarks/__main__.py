"""`python -m benchmarks [peers] [features] [commands] [browser] [soak]` prints Markdown tables."""

import sys

from benchmarks import doors, library, soak

PARTS = {
    "peers": library.peers,
    "features": library.features,
    "commands": doors.command_line,
    "browser": doors.browser,
    "soak": soak.soak,
}

for part in sys.argv[1:] or PARTS:
    PARTS[part]()
