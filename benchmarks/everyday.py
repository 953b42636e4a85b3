"""Time what users do every day, at default settings, against the usual peers.

python benchmarks/everyday.py                         every row but the next
python benchmarks/everyday.py text-search             a long row, run only by name
python benchmarks/everyday.py regressors,classifiers  the tables of defaults
python benchmarks/everyday.py lasso                   one column
python benchmarks/everyday.py regressors diabetes^3   one data set
python benchmarks/everyday.py lasso diabetes^3        one cell
python benchmarks/everyday.py '*-cv' 'parabola*'      six cells
python benchmarks/everyday.py cliffs --quick          on a busy machine
"""

from statistics import geometric_mean

from timing import figure, print_table

# isort: split
import cliffs
import defaults
import races
import searches
import specialists
import summaries

ROWS = [
    *defaults.ROWS,
    *cliffs.ROWS,
    *searches.ROWS,
    *specialists.ROWS,
    *summaries.ROWS,
]
GRIDS = "regressors", "classifiers"  # the sections whose rows are cells of a table


def print_grid(outcomes):
    """Print our leads, or without peers our seconds, by data and model."""
    models = dict.fromkeys(row.model for row in outcomes)
    lines = {row.data: dict.fromkeys(models, "") for row in outcomes}
    for row, it in outcomes.items():
        text = races.lead_text(it) if it.peers else races.seconds_text(it.ours)
        lines[row.data][row.model] = text
    header = ["Data", *(defaults.HEADINGS[model] for model in models)]
    print_table([header, *([data, *line.values()] for data, line in lines.items())])


def print_summary(leads):
    worst = min(leads, key=leads.get)
    print(f"Geometric mean of the leads: {figure(geometric_mean(leads.values()), 3)}")
    print(f"Behind in {sum(lead < 1 for lead in leads.values())} of {len(leads)} cells")
    print(f"Worst lead: {figure(leads[worst])} ({worst})")


def main():
    outcomes = races.run_chosen(ROWS, __doc__)
    for section in dict.fromkeys(row.section for row in outcomes):
        part = {row: it for row, it in outcomes.items() if row.section == section}
        (print_grid if section in GRIDS else races.print_lines)(part)
    leads = {
        row.label: outcome.lead()
        for row, outcome in outcomes.items()
        if row.section in GRIDS and outcome.peers
    }
    if leads:
        print_summary(leads)
    races.print_notes(outcomes)


if __name__ == "__main__":
    main()
