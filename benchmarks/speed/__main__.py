"""Print the speed figures as a Markdown table, and exit with 1 if one misses its target."""

import argparse
import sys
from statistics import median

from benchmarks.speed import measures, peer, storage

MEASURES = {
    function.__name__: function
    for function in (
        peer.against_peer,
        peer.always_reminded,
        measures.whole_round,
        measures.checkpoints,
        storage.postgres_bytes,
        storage.postgres_throughput,
        storage.sqlite_bytes,
        measures.ledger_size,
        measures.replayed_holds,
        measures.huge_text,
        measures.import_time,
    )
}


def main() -> int:
    parser = argparse.ArgumentParser(prog="python -m benchmarks.speed", description=__doc__)
    parser.add_argument(
        "--only", nargs="+", choices=MEASURES, default=list(MEASURES), metavar="NAME", help="%(choices)s"
    )
    parser.add_argument("--plot", metavar="FILE", help="draw the comparison with the peer")
    arguments = parser.parse_args()

    missed = False
    print("| Measure | Ours | Against | Ratio | Target |\n|---|--:|--:|--:|---|")
    for name in arguments.only:
        rows = list(MEASURES[name]())
        for row in rows:
            values = f"{median(row.ours):.3g} {row.unit} | {median(row.against):.3g} {row.unit} | {row.ratio:.3f}"
            print(f"| {row.what} | {values} | {row.target} |", flush=True)
            missed |= row.missed
        if name == "against_peer" and arguments.plot:
            peer.plot(rows, arguments.plot)
    return int(missed)


if __name__ == "__main__":
    sys.exit(main())
