"""What each constructor parameter may be, checked at `fit` without private API."""

import inspect
from collections.abc import Callable, Iterable, Mapping
from functools import wraps
from numbers import Integral, Real
from typing import Any, NamedTuple, TypeVar, cast

import numpy as np
from sklearn.metrics import get_scorer_names

Method = TypeVar("Method", bound=Callable[..., Any])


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
_SIGNS = numbers(lambda v: np.isin(v, (-1, 0, 1)), "the numbers 1, -1 and 0")


def _for_each_feature(rule: Rule) -> Rule:
    """Take values by the position of their columns, or by name."""

    def accepts(value: Any) -> bool:
        if isinstance(value, Mapping):
            return not value or rule.accepts(list(value.values()))
        return rule.accepts(value)

    return Rule(accepts, f"{rule.description}, a dict of such") | NONE


# A name means the same in every estimator, unless the estimator says otherwise.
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
    "family": (
        one_of("poisson", "gamma")
        | number(lambda v: 1 <= v <= 2, "a power from 1 to 2")
    ).advising("The normal family, power 0, is ManualRidge or ManualElasticNet."),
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
        "For counts and amounts ('poisson', 'gamma' or 'tweedie'), use GLMRegressor. "
        "SGDRegressor's other losses are not offered; 'huber' is the one that resists "
        "outliers."
    ),
    "max_iter": COUNT,
    "monotonic_cst": _for_each_feature(_SIGNS),
    "n_alphas": COUNT,
    "n_iter_no_change": COUNT | NONE,
    "n_jobs": number(lambda v: v != 0, "a non-zero integer", Integral) | NONE,
    "penalty_weights": _for_each_feature(NON_NEGATIVES),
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


Rules = Mapping[str, tuple[Rule, Any]]  # with a value known to pass: the default


def rules_for(init: Callable[..., None], **own: Rule) -> Rules:
    """Return a rule for each parameter of a constructor: from `own`, or the usual one.

    Parameters that a user's subclass adds have no rule, whatever their names.
    """
    _, *parameters = inspect.signature(init).parameters.values()
    return {p.name: (own.get(p.name) or RULES[p.name], p.default) for p in parameters}


def check_parameters(estimator: Any) -> None:
    for name, (rule, default) in estimator._rules.items():
        if (value := getattr(estimator, name, default)) is not default:
            require(rule, name, value, type(estimator).__name__)


# What to write for the parameters of scikit-learn's counterparts that we lack.
_INSTEAD = {
    "average": "Leave it out: learning_rate='auto' reaches the optimum without it.",
    "eta0": "For SGDRegressor's eta0=e, write learning_rate=e / 2.",
    "l1_ratios": "Write l1_ratio, which may be a list.",
    "multi_class": "Leave it out: three or more classes always get softmax regression.",
    "n_jobs": "Leave it out: threads follow the BLAS limit.",
    "penalty": "Write l1_ratio=0 for 'l2', l1_ratio=1 for 'l1', and alpha=0 for None.",
    "power": "Write it as family, which takes a power from 1 to 2.",
    "link": "Leave it out: the link is always the log.",
    "refit": "Leave it out: the best setting is always refitted on all rows.",
    "shuffle": "Write sampling='shuffle' for True, and sampling='cyclic' for False.",
    "verbose": "Leave it out, or use set_callbacks(sklearn.callback.ProgressBar()).",
    **dict.fromkeys(
        ["dual", "intercept_scaling", "solver", "use_legacy_attributes"],
        "Leave it out: the model does not depend on it.",
    ),
}


def _refuse_other_spellings(model: Any, names: Iterable[str]) -> None:
    for name in names:
        if name in _INSTEAD and name not in model._get_param_names():
            raise InvalidParameterError(
                f"{type(model).__name__} has no parameter {name!r}. {_INSTEAD[name]} "
                f"{SEE_CONVERSIONS}"
            )


def explains_other_spellings(method: Method) -> Method:
    """Make a constructor say what to write for a parameter of its counterpart."""

    @wraps(method)
    def explained(self: Any, *args: Any, **params: Any) -> Any:
        try:
            return method(self, *args, **params)
        except (TypeError, ValueError):
            _refuse_other_spellings(self, params)
            raise

    return cast(Method, explained)
