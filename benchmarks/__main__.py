"""`python -m benchmarks [PART]...` prints Markdown tables, for these parts or for all."""

import sys

from benchmarks import doors, false_alarms, library, limits, soak

PARTS = {
    "peers": library.peers,
    "tasks": library.tasks,
    "features": library.features,
    "commands": doors.command_line,
    "browser": doors.browser,
    "limits": limits.at_the_limits,
    "soak": soak.soak,
    "false-alarms": false_alarms.false_alarms,
}

for part in sys.argv[1:] or PARTS:
    PARTS[part]()
