"""Lay a summary out as text or as HTML. Names are only ever text in either."""

from collections.abc import Callable
from html import escape
from textwrap import fill
from typing import Any, NamedTuple

import numpy as np

from .._data.arrays import Array

Row = tuple[str, ...]

_WIDTH = 79
_MAX_RANGE = 1e6  # between the largest and the least number of a column in fixed point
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
    heads: Row
    groups: list[tuple[str, list[Row]]]  # a caption, and a row for each term
    notes: list[str]


def tabulate(summary: Any, title: str, method: str) -> Table:
    """Leave out the statistics and the columns that do not apply."""
    facts = [("Rows", f"{summary.n_rows}")]
    for name, label in _STATISTICS.items():
        if not np.isnan(value := getattr(summary, name)):
            is_large = 1e5 <= abs(value) < 1e9  # differences of AIC count in units
            facts.append((label, f"{value:.0f}" if is_large else f"{value:.5g}"))
    letter, tail = "t" if summary.classes is None else "z", 50 * (1 - summary.level)
    estimate = _estimate_format(summary.coef, summary.std_error)
    columns = [
        ("coef", summary.coef, estimate),
        ("std error", summary.std_error, estimate),
    ]
    if not np.isnan(summary.statistic).all():
        columns += [
            (letter, summary.statistic, _ratio),
            (f"P>|{letter}|", summary.p_value, _probability),
            (f"{tail:.6g}%", summary.lower, estimate),
            (f"{100 - tail:.6g}%", summary.upper, estimate),
        ]
    columns.append(
        ("VIF", summary.vif, lambda vif: "" if np.isnan(vif) else _ratio(vif))
    )
    groups = []
    for k, caption in enumerate(captions(summary.classes)):
        cells = (map(show, np.atleast_2d(values)[k]) for _, values, show in columns)
        rows = zip(map(printable, summary.names), *cells, strict=True)
        groups.append((printable(caption), list(rows)))
    heads = ("", *(head for head, _, _ in columns))
    return Table(title, facts, heads, groups, [method, *map(printable, summary.notes)])


def captions(classes: Any) -> list[str]:
    """Say what each row of coefficients is the log-odds of."""
    if classes is None:
        return [""]
    return [f"{label} against {classes[0]}" for label in classes[1:]]


def printable(text: str) -> str:
    """Spell out line breaks and control codes, which would break the table."""
    return "".join(c if c.isprintable() else repr(c)[1:-1] for c in text)


def _estimate_format(coef: Array, error: Array) -> Callable[[float], str]:
    """Give every error three digits or more, in fixed point if the units allow."""
    sizes = np.append(np.abs(coef), error)
    least = np.min(error, where=error > 0, initial=np.inf)
    largest = np.max(sizes, where=sizes > 0, initial=1.0)
    if not largest / _MAX_RANGE < least < np.inf or largest > _MAX_RANGE:
        return "{:.5g}".format
    return f"{{:.{max(2 - int(np.floor(np.log10(least))), 0)}f}}".format


def _ratio(value: float) -> str:
    return f"{value:.2f}" if abs(value) < 1e4 else f"{value:.1e}"


def _probability(value: float) -> str:
    return "<0.0001" if value < 1e-4 else f"{value:.4f}"


def as_text(table: Table) -> str:
    rows = [table.heads, *(row for _, group in table.groups for row in group)]
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]

    def line(row: Row) -> str:
        numbers = map(str.rjust, row[1:], widths[1:])
        return "  ".join([row[0].ljust(widths[0]), *numbers]).rstrip()

    facts = [f"{label + ':':<18}{value:>12}" for label, value in table.facts]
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

    def line(row: Row, cell: str = "td") -> str:
        numbers = "".join(f"<{cell} {right}>{escape(x)}</{cell}>" for x in row[1:])
        return f"<tr><th {left}>{escape(row[0])}</th>{numbers}</tr>"

    body = ""
    for caption, group in table.groups:
        if caption:
            span = f'colspan="{len(table.heads)}" {left}'
            body += f"<tr><td {span}><em>Log-odds of {escape(caption)}</em></td></tr>"
        body += "".join(map(line, group))
    fact = '<span style="white-space:nowrap;margin-right:1.5em">{}: {}</span>'
    facts = " ".join(fact.format(*pair) for pair in table.facts)
    notes = "".join(f"<li>{escape(note)}</li>" for note in table.notes)
    # The classes keep a notebook from reading text between dollar signs as a formula.
    return (
        '<div class="tex2jax_ignore mathjax_ignore" style="max-width:50em">'
        f"<p><strong>{escape(table.title)}</strong><br/>{facts}</p>"
        f"<table><thead>{line(table.heads, 'th')}</thead><tbody>{body}</tbody></table>"
        f"<ul>{notes}</ul></div>"
    )
