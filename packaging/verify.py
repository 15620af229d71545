"""Test the built installers, on a Debian machine that can be spared. `debian` installs with apt, as root."""

import os
import sys
from argparse import ArgumentParser
from pathlib import Path

from acceptance import on_linux, on_wine
from acceptance.installed import EVIDENCE, missed_targets, screen

_TESTS = {"debian": on_linux.debian, "wine": on_wine.windows}

if __name__ == "__main__":
    parser = ArgumentParser(description=__doc__)
    parser.add_argument("--only", choices=_TESTS, help="the portable archive is tested in any case")
    parser.add_argument(
        "--earlier", type=Path, metavar="FOLDER", help="a release's installers, to upgrade from"
    )
    arguments = parser.parse_args()
    only, earlier = arguments.only, arguments.earlier.resolve() if arguments.earlier else None
    if only != "wine" and os.geteuid():
        sys.exit("Installing the Debian package needs root. Use sudo, or --only wine.")
    EVIDENCE.mkdir(parents=True, exist_ok=True)
    with screen():
        print("== portable")
        reference = on_linux.portable()
        for name in [only] if only else _TESTS:
            print(f"== {name}")
            _TESTS[name](reference, earlier)
    if not earlier:
        print("Upgrading was not tested: that needs --earlier.")
    if missed_targets:
        sys.exit("FAIL  Too slow (was the machine busy?): " + "; ".join(missed_targets))
    print(f"All passed. The reports and screenshots are in {EVIDENCE}.")
