"""Plays many seeds, and counts the broken guarantees by kind. For example: python -m tests.simulation 0 5000"""

import sys
import tempfile
from collections import defaultdict

from tests.simulation.drivers import InProcess
from tests.simulation.oracle import Broken
from tests.simulation.run import Simulation

first, last = map(int, sys.argv[1:])
seeds, outcomes = defaultdict(list), []
for seed in range(first, last):
    with tempfile.TemporaryDirectory() as home:
        try:
            outcomes += Simulation(seed, lambda spec, world, home=home: InProcess(spec, world, home)).play()
        except Broken as broken:
            seeds[broken.kind].append(seed)
            if last - first == 1:
                print(*broken.__notes__, broken, sep="\n")
for kind, found in sorted(seeds.items()):
    print(f"{len(found):5} {kind}, as in seeds {found[:5]}")
print(f"{last - first} seeds, {len(outcomes)} commands, of which {sum(outcome[0] for outcome in outcomes)} succeeded")
sys.exit(bool(seeds))
