"""Tries the loader on many more misleading files than the tests do: `python benchmarks/decoys.py FIRST LAST`.

Each seed from FIRST up to LAST makes one simulated file for each layout and fault of tests/importing/test_decoys.py.
"""

import sys
from collections import Counter
from itertools import product
from pathlib import Path

sys.path.insert(0, str(Path(__file__).parents[1]))

from tests.importing.test_decoys import FAULTS, LAYOUTS, loads_right

outcomes = Counter()
for seed, layout, fault in product(range(*map(int, sys.argv[1:3])), LAYOUTS, FAULTS):
    try:
        outcomes["right" if loads_right(layout, fault, seed) else "a question or an error"] += 1
    except AssertionError as error:
        outcomes["another number"] += 1
        print(layout, fault.__name__, error, flush=True)
print(dict(outcomes))
sys.exit(1 if outcomes["another number"] else 0)
