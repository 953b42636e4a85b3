"""Time what users do every day, at default settings, against the usual peers.

A row has three names: its section, its model and its data (see --list). It runs
if each word given matches one of them. A word may hold alternatives and wildcards.

python benchmarks/everyday.py                         every row but the next
python benchmarks/everyday.py text-search             a long row, run only by name
python benchmarks/everyday.py regressors,classifiers  the tables of defaults
python benchmarks/everyday.py lasso                   one column
python benchmarks/everyday.py regressors diabetes^3   one data set
python benchmarks/everyday.py lasso diabetes^3        one cell
python benchmarks/everyday.py '*-cv' 'parabola*'      six cells
python benchmarks/everyday.py cliffs --quick          on a busy machine

Times are of whole calls after a warm-up, and a peer gets the better of one and two
BLAS threads. A lead is the peer's time over ours. ">" marks a lower bound, where a
slow call was stopped, and "!" a row on which we warn.
"""

import argparse
import warnings
from fnmatch import fnmatch
from statistics import geometric_mean

from timing import QUICK, THOROUGH, print_table, say

# isort: split
import cliffs
import defaults
import searches
import summaries
from outside_data import MissingData
from races import Skipped, run, verdict

ROWS = [*defaults.ROWS, *cliffs.ROWS, *searches.ROWS, *summaries.ROWS]
GRIDS = "regressors", "classifiers"  # the sections whose rows are cells of a table


def is_chosen(row, words):
    choices = [word.lower().split(",") for word in words]
    if row.only_by_name and not any(row.model in choice for choice in choices):
        return False
    return all(
        any(fnmatch(name.lower(), pattern) for name in row.names for pattern in choice)
        for choice in choices
    )


def seconds_text(timing):
    return f"{'' if timing.is_finished else '>'}{timing.seconds:.3g}"


def lead_text(outcome, k=0):
    ours, theirs = outcome.ours.is_finished, outcome.peers[k][1].is_finished
    if not (ours or theirs):
        return "?"
    return f"{'<' if not ours else '' if theirs else '>'}{outcome.lead(k):.3g}"


def columns(row, outcome):
    peers = []
    for k, (peer, timing) in enumerate(outcome.peers):
        text = f"{lead_text(outcome, k)}x {peer.name}, {seconds_text(timing)} s"
        if peer.target:
            is_met = outcome.ours.is_finished and outcome.lead(k) >= peer.target
            text += f" {verdict(is_met, f'{peer.target:g}x')}"
        peers.append(text)
    return [
        f"{row.model} {row.data}{' !' * bool(outcome.warned)}",
        f"{seconds_text(outcome.ours)} s",
        "; ".join(peers),
        "" if outcome.peak is None else f"{outcome.peak / 1e6:.3g} MB",
        outcome.remark,
    ]


def print_grid(section, outcomes):
    models = dict.fromkeys(row.model for row in outcomes)
    lines = {row.data: dict.fromkeys(models, "") for row in outcomes}
    for row, outcome in outcomes.items():
        text = lead_text(outcome) if outcome.peers else seconds_text(outcome.ours)
        lines[row.data][row.model] = text + "!" * bool(outcome.warned)
    print_table([[section, *models], *([k, *v.values()] for k, v in lines.items())])


def print_summary(leads):
    mean, worst = geometric_mean(leads.values()), min(leads, key=leads.get)
    behind = sum(lead < 1 for lead in leads.values())
    few, close = behind <= len(leads) / 10, leads[worst] >= 0.5
    print(f"geometric mean {mean:.3g}x {verdict(mean >= 3, '3x')}")
    print(f"behind on {behind} of {len(leads)} cells {verdict(few, 'a tenth')}")
    print(f"worst {leads[worst]:.2g}x, {worst} {verdict(close, '0.5x')}")


def report(outcomes):
    for section in dict.fromkeys(row.section for row in outcomes):
        part = {row: it for row, it in outcomes.items() if row.section == section}
        if section in GRIDS:
            print_grid(section, part)
        else:
            header = [section, "ours", "lead, peer, its time", "our memory", "remark"]
            print_table([header, *(columns(*item) for item in part.items())])
    leads = {
        f"{row.model} {row.data}": outcome.lead()
        for row, outcome in outcomes.items()
        if row.section in GRIDS and outcome.peers
    }
    if leads:
        print_summary(leads)
    for row, outcome in outcomes.items():
        if outcome.warned:
            print(f"! {row.model} {row.data}: {outcome.warned[0].strip()[:200]}")


def parse_arguments():
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawTextHelpFormatter
    )
    parser.add_argument("words", nargs="*")
    for flag, meaning in {
        "--quick": "take the least CPU time of a few runs on one thread",
        "--ours-only": "give our seconds, and run no peer",
        "--list": "name the rows, and run none",
    }.items():
        parser.add_argument(flag, action="store_true", help=meaning)
    arguments = parser.parse_intermixed_args()
    if not any(is_chosen(row, arguments.words) for row in ROWS):
        parser.error("no row matches every word; --list names the rows")
    return arguments


def main():
    arguments = parse_arguments()
    rows = [row for row in ROWS if is_chosen(row, arguments.words)]
    if arguments.list:
        for row in rows if arguments.words else ROWS:
            print(*row.names)
        return
    warnings.simplefilter("ignore")
    method, outcomes = QUICK if arguments.quick else THOROUGH, {}
    for number, row in enumerate(rows, 1):
        try:
            outcomes[row] = run(row.make(), method, arguments.ours_only)
            text = "  ".join(filter(None, columns(row, outcomes[row])))
        except (MissingData, Skipped) as reason:
            text = f"{row.model} {row.data} skipped: {reason}"
        say(f"[{number}/{len(rows)}] {text}")
    report(outcomes)


if __name__ == "__main__":
    main()
