#!/bin/sh
# -I keeps out the system's Python: its variables, its user packages and the working folder.
exec "$(dirname "$(readlink -f "$0")")/../runtime/bin/python3.11" -I -m trialtool "$@"
