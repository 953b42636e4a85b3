"""Lay a summary out as text or as HTML. Names are only ever text in either."""

from collections.abc import Callable
from html import escape
from textwrap import fill
from typing import Any

import numpy as np

from .._data.arrays import Array
from .._model.losses import Loss

Row = tuple[str, ...]

_WIDTH = 79
_MAX_RANGE = 1e6  # between the largest and the least number of a column in fixed point
_STATISTICS = {
    "df_model": "Model df",
    "df_residual": "Residual df",
    "residual_std": "Residual std",
    "r2": "R-squared",
    "pseudo_r2": "McFadden's R-squared",
    "deviance": "Deviance",
    "null_deviance": "Null deviance",
    "dispersion": "Dispersion",
    "log_likelihood": "Log-likelihood",
    "aic": "AIC",
    "bic": "BIC",
    "condition_number": "Condition number",
}


class Layout:
    """A summary's cells and notes, without the numbers that do not apply to it."""

    def __init__(self, summary: Any) -> None:
        columns = _columns(summary)
        self.title = _title(type(summary._model).__name__, summary._loss)
        self.facts = _facts(summary)
        self.heads = ("", *(head for head, _, _ in columns))
        self.groups = []  # each a caption, and a row for each term
        for k, caption in enumerate(captions(summary.classes)):
            cells = (map(show, np.atleast_2d(values)[k]) for _, values, show in columns)
            rows = zip(map(printable, summary.names), *cells, strict=True)
            self.groups.append((printable(caption), list(rows)))
        self.notes = [_method(summary, summary._loss), *map(printable, summary.notes)]


def _columns(summary: Any) -> list[tuple[str, Array, Callable[[float], str]]]:
    letter = "z" if summary._uncertainty["df"] is None else "t"
    tail = 50 * (1 - summary.level)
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
    # Dependent columns are no fault under a penalty, and a note names them.
    vif = np.where(summary._is_penalised & np.isinf(summary.vif), np.nan, summary.vif)
    if not np.isnan(vif).all():
        columns.append(("VIF", vif, lambda vif: "" if np.isnan(vif) else _ratio(vif)))
    return columns


def _title(model_name: str, loss: Loss) -> str:
    if loss.epsilon:
        return f"{model_name} with the Huber loss, epsilon = {loss.epsilon:.4g}"
    if power := loss.power:
        family = {1.0: "Poisson", 2.0: "gamma"}.get(power, f"Tweedie power {power:g}")
        return f"{model_name}: {family}, log link"
    return model_name


def _facts(summary: Any) -> list[tuple[str, str]]:
    facts = [("Rows", f"{summary.n_rows}")]
    if summary.n_clusters:
        facts.append(("Clusters", " and ".join(map(str, summary.n_clusters))))
    labels = _STATISTICS
    if not summary._has_constant:
        labels = labels | {"r2": "R-squared around zero"}
    for name, label in labels.items():
        value = getattr(summary, name)
        if not (np.isnan(value) or (summary._is_penalised and value == np.inf)):
            is_large = 1e5 <= abs(value) < 1e9  # differences of AIC count in units
            facts.append((label, f"{value:.0f}" if is_large else f"{value:.5g}"))
    if test := summary.overall_test:
        label = f"Wald chi2({test.df})"
        if test.df_denominator is not None:
            label = f"F({test.df}, {test.df_denominator:.0f})"
        facts.append((label, _ratio(test.statistic)))
        facts.append(("P of all features", _probability(test.p_value)))
    return facts


def _method(summary: Any, loss: Loss) -> str:
    """Say what kind the errors are, and how they take the weights."""
    if summary.covariance == "cluster":
        ways = "two ways" if len(summary.n_clusters) == 2 else "one way"
        text = f"Standard errors are clustered {ways}."
        if (df := summary._uncertainty["df"]) and not summary._is_penalised:
            text += f" The tests have {df:.0f} degrees of freedom."
    elif summary.covariance == "hac":
        text = (
            f"Standard errors are HAC (Newey-West) with max_lag={summary.max_lag}. "
            "They take the rows to be in time order."
        )
    else:
        sandwich = "sandwich" if loss.predicts_classes else "HC3 sandwich"
        kind = f"robust ({sandwich})" if summary.covariance == "robust" else "classical"
        text = f"Standard errors are {kind}. They take the rows to be independent."
    if summary._has_weights:
        text += f" {_meaning_of_weights(summary, loss)}"
    return text


def _meaning_of_weights(summary: Any, loss: Loss) -> str:
    if summary.sampling_weights:
        return (
            "Weights are sampling weights: each row is one draw that stands for more."
        )
    if loss.predicts_classes:
        return "Weights are counts: weight 2 means a row that was seen twice."
    if loss.epsilon:
        return (
            "The fit counts a row of weight 2 as two rows. The errors take each row as "
            "one draw, whatever its weight."
        )
    if loss.power:
        return "Weights are exposures, or precisions: weight 2 means half the variance."
    return "Weights are precisions: weight 2 means half the variance."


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


def as_text(table: Layout) -> str:
    rows = [table.heads, *(row for _, group in table.groups for row in group)]
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]

    def line(row: Row) -> str:
        numbers = map(str.rjust, row[1:], widths[1:])
        return "  ".join([row[0].ljust(widths[0]), *numbers]).rstrip()

    room = max(30, *(len(label + value) + 2 for label, value in table.facts))
    facts = [
        f"{label}:{value:>{room - len(label) - 1}}" for label, value in table.facts
    ]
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


def as_html(table: Layout) -> str:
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
    facts = " ".join(fact.format(*map(escape, pair)) for pair in table.facts)
    notes = "".join(f"<li>{escape(note)}</li>" for note in table.notes)
    # The classes keep a notebook from reading text between dollar signs as a formula.
    return (
        '<div class="tex2jax_ignore mathjax_ignore" style="max-width:50em">'
        f"<p><strong>{escape(table.title)}</strong><br/>{facts}</p>"
        f"<table><thead>{line(table.heads, 'th')}</thead><tbody>{body}</tbody></table>"
        f"<ul>{notes}</ul></div>"
    )
