"""Lay a summary out as text or as HTML. Names are only ever text in either."""

from html import escape
from textwrap import fill
from typing import Any, NamedTuple

import numpy as np

_WIDTH = 79
_STATISTICS = {
    "df_model": "Model df",
    "df_residual": "Residual df",
    "residual_std": "Residual std",
    "r2": "R-squared",
    "log_likelihood": "Log-likelihood",
    "aic": "AIC",
    "bic": "BIC",
    "condition_number": "Condition number",
}


class Table(NamedTuple):
    title: str
    facts: list[tuple[str, str]]
    heads: list[str]
    groups: list[tuple[str, list[list[str]]]]  # a caption, and a row for each term
    notes: list[str]


def tabulate(summary: Any, title: str, method: str) -> Table:
    """Leave out the statistics and the columns that do not apply."""
    facts = [("Rows", f"{summary.n_rows:,}")]
    for name, label in _STATISTICS.items():
        if not np.isnan(value := getattr(summary, name)):
            is_count = name.startswith("df") and value == round(value)
            facts.append((label, f"{value:,.0f}" if is_count else _number(value, 5)))
    letter, tail = "t" if summary.classes is None else "z", 50 * (1 - summary.level)
    columns = [("coef", summary.coef, 5), ("std error", summary.std_error, 4)]
    if not np.isnan(summary.statistic).all():
        columns += [
            (letter, summary.statistic, 3),
            (f"P>|{letter}|", summary.p_value, 2),
            (f"{tail:.6g}%", summary.lower, 4),
            (f"{100 - tail:.6g}%", summary.upper, 4),
        ]
    cells = [
        np.array([[_number(x, digits) for x in row] for row in np.atleast_2d(values)])
        for _, values, digits in [*columns, ("VIF", summary.vif, 3)]
    ]
    cells[-1][np.isnan(np.atleast_2d(summary.vif))] = ""
    names = [printable(name) for name in summary.names]
    groups = [
        (printable(caption), np.column_stack([names, *(c[k] for c in cells)]).tolist())
        for k, caption in enumerate(captions(summary.classes))
    ]
    heads = ["", *(head for head, _, _ in columns), "VIF"]
    return Table(title, facts, heads, groups, [method, *map(printable, summary.notes)])


def captions(classes: Any) -> list[str]:
    """Say what each row of coefficients is the log-odds of."""
    if classes is None:
        return [""]
    return [f"{label} against {classes[0]}" for label in classes[1:]]


def printable(text: str) -> str:
    """Spell out line breaks and control codes, which would break the table."""
    return "".join(c if c.isprintable() else repr(c)[1:-1] for c in text)


def _number(value: float, digits: int) -> str:
    """Show this many significant digits, and all those before the point up to 1e7."""
    if 10 ** (digits - 1) <= abs(value) < 1e7:
        return f"{value:.0f}"
    return f"{value:#.{digits}g}".rstrip(".").replace("nan", "NaN")


def as_text(table: Table) -> str:
    rows = [table.heads, *(row for _, group in table.groups for row in group)]
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]

    def line(row: list[str]) -> str:
        numbers = map(str.rjust, row[1:], widths[1:])
        return "  ".join([row[0].ljust(widths[0]), *numbers]).rstrip()

    facts = [f"{label + ':':<18}{value:>11}" for label, value in table.facts]
    half = (len(facts) + 1) // 2
    facts = ["    ".join(facts[i::half]) for i in range(half)]
    width = max(len(line(table.heads)), len(facts[0]))
    lines = [table.title, "=" * width, *facts, "-" * width, line(table.heads)]
    for caption, group in table.groups:
        lines += [f"Log-odds of {caption}"] * bool(caption) + list(map(line, group))
    wrap: Any = {"break_long_words": False, "break_on_hyphens": False}
    notes = [
        fill(f"* {note}", min(width, _WIDTH), subsequent_indent="  ", **wrap)
        for note in table.notes
    ]
    return "\n".join([*lines, "=" * width, *notes])


def as_html(table: Table) -> str:
    left, right = (f'style="text-align:{s};padding:0 .6em"' for s in ("left", "right"))

    def line(row: list[str], cell: str = "td") -> str:
        numbers = "".join(f"<{cell} {right}>{escape(x)}</{cell}>" for x in row[1:])
        return f"<tr><th {left}>{escape(row[0])}</th>{numbers}</tr>"

    body = ""
    for caption, group in table.groups:
        if caption:
            span = f'colspan="{len(table.heads)}" {left}'
            body += f"<tr><td {span}><em>Log-odds of {escape(caption)}</em></td></tr>"
        body += "".join(map(line, group))
    facts = "; ".join(f"{label}: {value}" for label, value in table.facts)
    notes = "".join(f"<li>{escape(note)}</li>" for note in table.notes)
    # The classes keep a notebook from reading text between dollar signs as a formula.
    return (
        '<div class="tex2jax_ignore mathjax_ignore" style="max-width:50em">'
        f"<p><strong>{escape(table.title)}</strong><br>{facts}</p>"
        f"<table><thead>{line(table.heads, 'th')}</thead><tbody>{body}</tbody></table>"
        f"<ul>{notes}</ul></div>"
    )
