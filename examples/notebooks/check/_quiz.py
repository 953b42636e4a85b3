"""Quizzes: dictionaries whose answers are words or numbers.

An answer that cannot be read is told what to write, and is not called a wrong idea.
A question's hint is about the question, so it holds for every wrong answer.
"""

import re
from dataclasses import dataclass
from functools import partial

import numpy as np

from ._feedback import NotAnswered, WrongAnswer, report, require

# Other ways to write a choice, besides its capitals, hyphens and FILLERS.
SYNONYMS = {
    "True": ["yes", "y", "1"],
    "False": ["no", "n", "0"],
    "descent": ["gradient descent", "batch descent", "batch gradient descent", "gd"],
    "normal equation": ["normal equations", "closed form"],
    "converges": ["converge"],
    "bounces": ["bounce"],
    "freezes": ["freeze"],
    "underfits": ["underfit", "underfitting"],
    "overfits": ["overfit", "overfitting"],
    "more rows": ["more data", "more training rows", "more training data"],
    "penalty": ["regularization", "regularisation"],
    "bias": ["high bias", "underfits", "underfitting"],
    "variance": ["high variance", "overfits", "overfitting"],
    "raise": ["raise alpha", "increase", "higher", "up"],
    "lower": ["lower alpha", "decrease", "reduce", "down"],
    "ridge": ["ManualRidge"],
    "lasso": ["ManualLasso"],
    "elastic net": ["ManualElasticNet"],
    "lower the rate": ["lower the learning rate"],
    "go back to the best epoch": ["go back", "best epoch"],
    "keep going": ["continue", "keep training"],
}
FILLERS = {"a", "the", "it", "regression", "regressions"}


def _plain(word):
    words = re.split(r"[\s_]+|\b-", str(word).lower().rstrip(".!"))
    return "".join(word for word in words if word not in FILLERS)


def _items(answer):
    if isinstance(answer, np.ndarray):
        return answer.ravel().tolist()
    return list(answer) if isinstance(answer, list | tuple | set) else [answer]


@dataclass
class Choice:
    """One of `choices` is right, or several if `right` is a list."""

    choices: list
    right: object
    hint: str

    def judge(self, question, items):
        listed = ", ".join(map(repr, self.choices)).replace("'", '"')
        known = {
            _plain(word): choice
            for choice in self.choices
            for word in [choice, *SYNONYMS.get(str(choice), [])]
        }
        given = []
        for item in items:
            text = f"{item:g}" if isinstance(item, float) else str(item)
            for word in re.split(r",\s*(?:and )?| and ", text):
                require(
                    _plain(word) in known,
                    f"{question}: the check cannot read {word!r}. It knows {listed}.",
                )
                given.append(known[_plain(word)])
        if not isinstance(self.right, list):
            require(len(given) == 1, f"{question}: choose just one of {listed}.")
        require(set(given) == set(_items(self.right)), f"{question}: {self.hint}")


@dataclass
class Estimate:
    """A number, which is right within 2%."""

    right: float
    hint: str

    def judge(self, question, items):
        try:
            (item,) = items
            text = re.sub(r"[,\s]|(x|times|tb|terabytes)$", "", str(item).lower())
            base, *power = map(float, re.split(r"\^|\*\*", text, maxsplit=1))
            value = np.power(base, *power or [1])
        except ValueError:
            hint = "the check cannot read that. Write one number, like 2500 or 2.5e3."
            raise WrongAnswer(f"{question}: {hint}") from None
        require(abs(value / self.right - 1) < 0.02, f"{question}: {self.hint}")


def true_or_false(right, hint):
    return Choice([True, False], right, hint)


def quiz(key):
    """Make a check from a `Choice` or an `Estimate` for each question."""
    return partial(report, partial(_judge, key))


def _judge(key, answers):
    require(isinstance(answers, dict), "Pass the whole dictionary of answers.")
    missing = [question for question in key if question not in answers]
    require(not missing, f"Keep the questions as they were. Missing: {missing}")
    is_complete = True
    for question, expected in key.items():
        items = _items(answers[question])
        if any(item is ... for item in items):
            is_complete = False
        else:
            expected.judge(f'"{question}"', items)
    if not is_complete:
        raise NotAnswered
