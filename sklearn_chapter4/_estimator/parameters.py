"""What each constructor parameter may be, checked at `fit` without private API."""

from collections.abc import Callable, Mapping
from functools import cache
from numbers import Integral, Real
from typing import Any, NamedTuple

import numpy as np
from sklearn.metrics import get_scorer_names

from .stored import default_parameters


class InvalidParameterError(ValueError, TypeError):
    """Both kinds, as in scikit-learn, so that either `except` clause catches it."""


SEE_CONVERSIONS = (
    'The page "From scikit-learn or the textbook" of the manual (doc/migrating.rst) '
    "has the conversions."
)


class Rule(NamedTuple):
    accepts: Callable[[Any], Any]
    description: str
    advice: str = ""  # for those who bring another library's spelling

    def advising(self, advice: str) -> "Rule":
        return self._replace(advice=f" {advice} {SEE_CONVERSIONS}")

    def __or__(self, other: "Rule") -> "Rule":
        return Rule(
            lambda value: self.accepts(value) or other.accepts(value),
            f"{self.description} or {other.description}",
        )


def number(condition: Callable[[Any], Any], words: str, kind: type = Real) -> Rule:
    return Rule(lambda value: isinstance(value, kind) and condition(value), words)


def numbers(condition: Callable[[Any], Any], words: str) -> Rule:
    def accepts(value: Any) -> bool:
        try:
            values = np.asarray(value)
        except ValueError:  # ragged
            return False
        if np.ma.is_masked(value):
            return False
        is_list = values.ndim == 1 and values.size > 0 and values.dtype.kind in "biuf"
        return is_list and bool(np.all(condition(values)))

    return Rule(accepts, f"a non-empty list of {words}")


def one_of(*options: str) -> Rule:
    words = ", ".join(map(repr, options))
    return Rule(
        lambda value: isinstance(value, str) and value in options,
        words if len(options) == 1 else f"one of {words}",
    )


def instance(kinds: type | tuple[type, ...], words: str) -> Rule:
    return Rule(lambda value: isinstance(value, kinds), words)


NONE = instance(type(None), "None")
AUTO = one_of("auto")
FLAG = instance((bool, np.bool_), "True or False")
CALLABLE = Rule(callable, "a callable")
COUNT = number(lambda v: v >= 1, "an integer >= 1", Integral)
POSITIVE = number(lambda v: 0 < v < np.inf, "a finite number > 0")
NON_NEGATIVE = number(lambda v: 0 <= v < np.inf, "a finite number >= 0")
NON_NEGATIVES = numbers(lambda v: (v >= 0) & (v < np.inf), "finite numbers >= 0")
SHARE = number(lambda v: 0 <= v <= 1, "a number from 0 to 1")
SHARES = numbers(lambda v: (v >= 0) & (v <= 1), "numbers from 0 to 1")


def _are_factors(value: Any) -> bool:
    if isinstance(value, Mapping):
        return not value or NON_NEGATIVES.accepts(list(value.values()))
    return NON_NEGATIVES.accepts(value)


# A name means the same in every estimator, unless the estimator's `_rules` differ.
RULES: Mapping[str, Rule] = {
    "C": number(lambda v: v > 0, "a number > 0 (np.inf for no penalty)"),
    "Cs": COUNT | numbers(lambda v: v > 0, "numbers > 0") | NONE,
    "alpha": NON_NEGATIVE,
    "alpha_per_target": FLAG,
    "alpha_rule": one_of("best", "1se"),
    "alphas": COUNT | NON_NEGATIVES,
    "batch_size": COUNT | NONE,
    "class_weight": instance(dict, "a dict") | one_of("balanced") | NONE,
    "copy_X": FLAG,
    "cv": number(lambda v: v >= 2, "an integer >= 2", Integral)
    | Rule(
        lambda v: (
            not isinstance(v, str) and (hasattr(v, "split") or hasattr(v, "__iter__"))
        ),
        "a splitter or a list of (train, test) indices",
    )
    | NONE,
    "decay_steps": POSITIVE,
    "dual": FLAG,
    "early_stopping": FLAG,
    "eps": POSITIVE | AUTO,
    "epsilon": POSITIVE | NONE,
    "fit_intercept": FLAG,
    "gcv_mode": one_of("auto", "svd", "eigen") | NONE,
    "intercept_scaling": POSITIVE,
    "l1_ratio": SHARE,
    "learning_rate": (POSITIVE | AUTO).advising(
        "For SGDRegressor's learning_rate='constant' or 'invscaling' with eta0=e, "
        "write learning_rate=e / 2 and give that name as schedule. For 'optimal' or "
        "'adaptive', write learning_rate='auto'."
    ),
    "loss": one_of("squared_error", "huber").advising(
        "SGDRegressor's other losses are not offered; 'huber' is the one that resists "
        "outliers."
    ),
    "max_iter": COUNT,
    "n_alphas": COUNT,
    "n_iter_no_change": COUNT | NONE,
    "n_jobs": number(lambda v: v != 0, "a non-zero integer", Integral) | NONE,
    "penalty_weights": Rule(
        _are_factors, f"{NON_NEGATIVES.description}, a dict of such"
    )
    | NONE,
    "positive": FLAG,
    "power_t": NON_NEGATIVE,
    "precompute": FLAG | AUTO | Rule(lambda v: np.ndim(v) == 2, "a matrix"),
    "random_state": number(lambda v: 0 <= v < 2**32, "an integer >= 0", Integral)
    | instance(np.random.RandomState, "a RandomState")
    | NONE,
    "sampling": one_of("shuffle", "replacement", "cyclic"),
    "schedule": one_of("auto", "constant", "inverse", "invscaling") | CALLABLE,
    "scoring": Rule(
        lambda v: isinstance(v, str) and v in get_scorer_names(),
        "a name from sklearn.metrics.get_scorer_names()",
    )
    | CALLABLE
    | NONE,
    "selection": one_of("cyclic", "random"),
    "standardize": FLAG,
    "store_cv_results": FLAG,
    "store_path": FLAG,
    "tol": NON_NEGATIVE,
    "validation_fraction": number(lambda v: 0 < v < 1, "a number between 0 and 1"),
    "verbose": FLAG | number(lambda v: v >= 0, "an integer >= 0", Integral),
    "warm_start": FLAG,
}


def require(rule: Rule, name: str, value: Any, owner: str) -> None:
    if not rule.accepts(value):
        raise InvalidParameterError(
            f"The {name!r} parameter of {owner} must be {rule.description}. "
            f"Got {value!r} instead.{rule.advice}"
        )


@cache
def _rules_of(cls: Any) -> dict[str, tuple[Rule, Any]]:
    """Return each rule, with a value that it is known to accept: the default."""
    defaults, rules = default_parameters(cls), {**RULES, **cls._rules}
    valid = {n: v for n, v in defaults.items() if n in rules and rules[n].accepts(v)}
    return {name: (rule, valid.get(name, object())) for name, rule in rules.items()}


def check_parameters(estimator: Any) -> None:
    cls: Any = type(estimator)
    rules = _rules_of(cls)
    for name, value in vars(estimator).items():
        if name in rules and value is not rules[name][1]:
            require(rules[name][0], name, value, cls.__name__)
