"""Runs purvey and Pulumi's own Python servers in turn, and prints the medians and their ratios. Linux only."""

import argparse
import statistics
import tempfile

from benchmarks.rows import AGAINST_A_TENTH, AGAINST_PEER, BUILDS
from benchmarks.workspace import Workspace

_TABLES = (("purvey | Peer", AGAINST_PEER), ("Larger | Smaller", AGAINST_A_TENTH), ("purvey | Baseline", BUILDS))


def measure(row, rounds):
    """The samples of each of the row's two runs. The runs alternate, and swap their order in every round."""
    samples = [], []
    for number in range(rounds):
        for side in (1, 0) if number % 2 else (0, 1):
            samples[side].append(row.runs[side]())
    return samples


def lines(name, row, samples):
    for what, limit in row.limits.items():
        first, second = ([sample[what] for sample in side] for side in samples)
        medians = statistics.median(first), statistics.median(second)
        ratio, each = medians[0] / medians[1], [a / b for a, b in zip(first, second, strict=True)]
        amounts = " | ".join(_amount(what, median) for median in medians)
        verdict = "None" if limit is None else f"≤ {limit}" if ratio <= limit else f"≤ {limit}, **missed**"
        spread = f"{min(each):.2f} to {max(each):.2f} in {len(each)}"
        yield f"| `{name}` | {row.title}: {what} | {amounts} | {ratio:.2f} | {spread} | {verdict} |"


def _amount(what, value):
    if what == "requests":
        return f"{value:,.0f}"
    if what in ("memory", "size"):
        return f"{value:.1f} MB"
    return f"{value:.2f} s" if value >= 1 else f"{value * 1000:.3g} ms"


def main(argv=None):
    names = [*AGAINST_PEER, *AGAINST_A_TENTH, *BUILDS]
    parser = argparse.ArgumentParser("python -m benchmarks", description=__doc__)
    parser.add_argument("rows", nargs="*", metavar="ROW", help=f"any of {', '.join(names)}; all by default")
    parser.add_argument(
        "--rounds", type=int, metavar="N", help="how many times to run each side; by default 2 to 21, by row"
    )
    parser.add_argument(
        "--tiny", action="store_true", help="only check that the benchmarks run: tiny sizes, one round, no warm-up"
    )
    options = parser.parse_args(argv)
    if unknown := [name for name in options.rows if name not in names]:
        parser.error(f"there is no row {unknown[0]!r}; choose from {', '.join(names)}")
    if options.rounds is not None and options.rounds < 1:
        parser.error("--rounds must be at least 1")

    with tempfile.TemporaryDirectory(prefix="purvey-benchmarks-") as folder:
        workspace = Workspace(folder)
        for columns, table in _TABLES:
            chosen = [name for name in table if name in (options.rows or names)]
            if chosen:
                print(f"\n| Row | Work | {columns} | Ratio | By round | Target |\n{'|---' * 7}|", flush=True)
            for name in chosen:
                row = table[name](workspace, options.tiny)
                for run in () if options.tiny else row.warm_up:
                    run()
                samples = measure(row, options.rounds or (1 if options.tiny else row.rounds))
                print(*lines(name, row, samples), sep="\n", flush=True)


if __name__ == "__main__":
    main()
