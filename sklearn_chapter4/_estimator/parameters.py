"""What each constructor parameter may be, checked at `fit` without private API."""

import inspect
from collections.abc import Callable, Mapping
from functools import wraps
from numbers import Integral, Real
from typing import Any, NamedTuple, TypeVar, cast

import numpy as np
from sklearn.metrics import get_scorer_names

Method = TypeVar("Method", bound=Callable[..., Any])


# In `Ridge` and `LinearRegression`, `tol` bounds the residual of the normal equation.
# The excess of the objective goes with the square of that residual, and the margin is
# for the last step of theirs, which lands well below the bound.
TOL_MARGIN = 30


class InvalidParameterError(ValueError, TypeError):
    """Both kinds, as in scikit-learn, so that either `except` clause catches it."""


_CONVERT = (
    "Build scikit-learn's model and pass it to sklearn_chapter4.from_sklearn, since a "
    "new class name alone would run another algorithm, with other defaults. The manual "
    "lists our names (doc/migrating.rst)."
)


class Rule(NamedTuple):
    accepts: Callable[[Any], Any]
    description: str
    advice: str = ""  # for those who bring another library's spelling

    def advising(self, advice: str) -> "Rule":
        return self._replace(advice=f" {advice}")

    def __or__(self, other: "Rule") -> "Rule":
        return Rule(
            lambda value: self.accepts(value) or other.accepts(value),
            f"{self.description} or {other.description}",
            self.advice,
        )


def number(condition: Callable[[Any], Any], words: str, kind: type = Real) -> Rule:
    return Rule(lambda value: isinstance(value, kind) and condition(value), words)


def numbers(condition: Callable[[Any], Any], words: str) -> Rule:
    def accepts(value: Any) -> bool:
        try:
            values = np.asarray(value)
            if values.dtype == object:  # which may hold nothing but numbers
                values = np.array(values.tolist())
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
_SIGNS = numbers(lambda v: np.isin(v, (-1, 0, 1)), "the numbers 1, -1 and 0")


def _for_each_feature(rule: Rule) -> Rule:
    """Take values by the position of their columns, or by name."""

    def accepts(value: Any) -> bool:
        if isinstance(value, Mapping):
            return not value or rule.accepts(list(value.values()))
        return rule.accepts(value)

    return Rule(accepts, f"{rule.description}, a dict of such")


# A name means the same in every estimator, unless the estimator says otherwise. A
# default of None or "auto" is allowed too, and a flag needs no entry.
RULES: Mapping[str, Rule] = {
    "C": number(lambda v: v > 0, "a number > 0 (np.inf for no penalty)"),
    "Cs": COUNT | numbers(lambda v: v > 0, "numbers > 0"),
    "alpha": NON_NEGATIVE,
    "alpha_rule": one_of("best", "1se"),
    "alphas": COUNT | NON_NEGATIVES,
    "batch_size": COUNT,
    "class_weight": instance(dict, "a dict") | one_of("balanced"),
    "cv": number(lambda v: v >= 2, "an integer >= 2", Integral)
    | Rule(
        lambda v: (
            not isinstance(v, str) and (hasattr(v, "split") or hasattr(v, "__iter__"))
        ),
        "a splitter or a list of (train, test) indices",
    ),
    "decay_steps": POSITIVE,
    "eps": POSITIVE,
    "epsilon": POSITIVE,
    "family": (
        one_of("poisson", "gamma")
        | number(lambda v: 1 <= v <= 2, "a power from 1 to 2")
    ).advising("The normal family, power 0, is ManualRidge or ManualElasticNet."),
    "gcv_mode": one_of("auto", "svd", "eigen"),
    "intercept_scaling": POSITIVE,
    "l1_ratio": SHARE,
    "learning_rate": POSITIVE.advising(
        f"If that is one of SGDRegressor's schedules: {_CONVERT}"
    ),
    "loss": one_of("squared_error", "huber").advising(
        "For counts and amounts ('poisson', 'gamma' or 'tweedie'), use GLMRegressor. "
        "SGDRegressor's other losses are not offered; 'huber' is the one that resists "
        "outliers."
    ),
    "max_iter": COUNT,
    "monotonic_cst": number(lambda v: v in (-1, 0, 1), "1, -1 or 0")
    | _for_each_feature(_SIGNS),
    "n_alphas": COUNT,
    "n_iter_no_change": COUNT | NONE,
    "n_jobs": number(lambda v: v != 0, "a non-zero integer", Integral),
    "penalty_weights": _for_each_feature(NON_NEGATIVES),
    "power_t": NON_NEGATIVE,
    "precompute": FLAG | AUTO | Rule(lambda v: np.ndim(v) == 2, "a matrix"),
    "random_state": number(lambda v: 0 <= v < 2**32, "an integer >= 0", Integral)
    | instance(np.random.RandomState, "a RandomState"),
    "sampling": one_of("shuffle", "replacement", "cyclic"),
    "schedule": one_of("auto", "constant", "inverse", "invscaling") | CALLABLE,
    "scoring": Rule(
        lambda v: isinstance(v, str) and v in get_scorer_names(),
        "a name from sklearn.metrics.get_scorer_names()",
    )
    | CALLABLE,
    "selection": one_of("cyclic", "random"),
    "tol": NON_NEGATIVE,
    "validation_fraction": number(lambda v: 0 < v < 1, "a number between 0 and 1"),
    "verbose": FLAG | number(lambda v: v >= 0, "an integer >= 0", Integral),
}


def share_of_objective(tol: Any, automatic: float) -> float:
    """Return the share of the objective that least squares or ridge may leave."""
    return automatic if tol == "auto" else (min(tol, 1.0) / TOL_MARGIN) ** 2


def require(rule: Rule, name: str, value: Any, owner: str) -> None:
    if not rule.accepts(value):
        raise InvalidParameterError(
            f"The {name!r} parameter of {owner} must be {rule.description}. "
            f"Got {value!r} instead.{rule.advice}"
        )


Rules = Mapping[str, tuple[Rule, Any]]  # with a value known to pass: the default


def rules_for(init: Callable[..., None], **own: Rule) -> Rules:
    """Return a rule for each parameter of a constructor: from `own`, or the usual one.

    Parameters that a user's subclass adds have no rule, whatever their names.
    """
    rules = {}
    for name, parameter in list(inspect.signature(init).parameters.items())[1:]:
        default, known = parameter.default, {**RULES, **own}
        rule = known.get(name, FLAG) if isinstance(default, bool) else known[name]
        if default in (None, "auto") and not rule.accepts(default):
            rule |= NONE if default is None else AUTO
        rules[name] = rule, default
    return rules


def own_parameter(estimator: Any, name: str, otherwise: Any = None) -> Any:
    """Return a parameter that only some of our classes have, and never a subclass's."""
    return getattr(estimator, name) if name in estimator._rules else otherwise


def check_parameters(estimator: Any) -> None:
    for name, (rule, default) in estimator._rules.items():
        if (value := getattr(estimator, name, default)) is not default:
            require(rule, name, value, type(estimator).__name__)


# The parameters of scikit-learn's counterparts that one of our classes lacks.
_THEIR_NAMES = set(
    "average dual eta0 intercept_scaling l1_ratios link loss n_jobs penalty power "
    "refit shuffle solver use_legacy_attributes verbose".split()
)
_INSTEAD = dict.fromkeys(_THEIR_NAMES, _CONVERT) | {
    "multi_class": "Leave it out: three or more classes always get softmax regression.",
    "n_iter": "To run so many epochs, give them as max_iter, with tol=None.",
    "exposure": "Fit the rate y / exposure, with the exposure as sample_weight.",
    "offset": "Fit the rate y / exp(offset), with exp(offset) as sample_weight.",
}


def explains_other_spellings(method: Method) -> Method:
    """Make a method say what to do about a parameter of its counterpart."""

    @wraps(method)
    def explained(self: Any, *args: Any, **params: Any) -> Any:
        try:
            return method(self, *args, **params)
        except (TypeError, ValueError):
            for name in params:
                if name in _INSTEAD and name not in self._get_param_names():
                    problem = f"{type(self).__name__} has no parameter {name!r}."
                    raise InvalidParameterError(f"{problem} {_INSTEAD[name]}") from None
            raise

    return cast(Method, explained)
