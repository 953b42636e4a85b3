"""The notebooks run blank and with their answers, and their checks tell the truth."""

import ast
import importlib
import json
import re
from functools import cache
from pathlib import Path

import matplotlib.pyplot as plt
import numpy as np
import other_answers
import pytest
from scipy import sparse
from sklearn.linear_model import Ridge
from student_answers import MISTAKES, QUIZZES

EXAMPLES = Path(__file__).parents[1] / "examples"
NOTEBOOKS = sorted(path.stem for path in (EXAMPLES / "notebooks").glob("*.ipynb"))
ODD_VALUES = [
    "seven",
    np.nan,
    -np.inf,
    10**400,
    2j,
    (),
    {"theta": 1},
    (np.ones((4, 1)), 3),
    (Ridge(), Ridge()),
    [[1, 2], [3]],
    np.ones((2, 2, 2)),
    np.array([]),
    sparse.eye_array(2),
    Ridge().fit([[0], [1]], [0, 1]),
    len,
]


@pytest.fixture(autouse=True)
def check(monkeypatch):
    monkeypatch.syspath_prepend(EXAMPLES / "notebooks")
    plt.switch_backend("Agg")
    monkeypatch.setattr(plt, "show", lambda: plt.close("all"))
    return importlib.import_module("check")


def code_cells(notebook):
    text = (EXAMPLES / "notebooks" / f"{notebook}.ipynb").read_text(encoding="utf-8")
    return [cell for cell in json.loads(text)["cells"] if cell["cell_type"] == "code"]


def source(cell):
    return "".join(cell["source"])


def is_exercise(cell):
    return "exercise" in cell["metadata"].get("tags", [])


@cache
def exercises(notebook):
    """Return the blank cell and the worked answer, by the name of their check."""
    text = (EXAMPLES / "answers" / f"{notebook}.py").read_text(encoding="utf-8")
    answers = re.split(r"# %% Exercise \d+\n", text)[1:]
    blanks = [source(cell) for cell in code_cells(notebook) if is_exercise(cell)]
    return {
        re.search(r"^(?:def )?(\w+)", blank, re.MULTILINE)[1]: (blank, answer)
        for blank, answer in zip(blanks, answers, strict=True)
    }


def exercise(name):
    """Return its blank cell, its answer, and the notebook's imports and functions."""
    (notebook,) = (notebook for notebook in NOTEBOOKS if name in exercises(notebook))
    lesson = source(code_cells(notebook)[0])
    names = {"textbook": other_answers.textbook}
    exec("\n".join(re.findall(r"^(?:import|from) .*", lesson, re.MULTILINE)), names)
    for other in exercises(notebook).keys() & MISTAKES.keys():
        exec(exercises(notebook)[other][1], names)
    return *exercises(notebook)[name], names


def quiz_answers(name):
    questions = ast.literal_eval(ast.parse(exercise(name)[0]).body[0].value)
    return dict(zip(questions, QUIZZES[name][0], strict=True))


def hint(check, name, answer):
    with pytest.raises(check.WrongAnswer) as refusal:
        getattr(check, name)(answer)
    return str(refusal.value)


@pytest.mark.parametrize("notebook", NOTEBOOKS)
def test_a_notebook_runs_blank_and_then_with_its_answers(notebook, capsys):
    names = {}
    for cell in code_cells(notebook):
        assert cell["outputs"] == [] and cell["execution_count"] is None
        exec(source(cell), names)
    n_exercises = len(exercises(notebook))
    assert capsys.readouterr().out.count("Not answered yet.") == n_exercises > 0
    for name, (_, answer) in exercises(notebook).items():
        exec(f"{answer}\ncheck.{name}({name})", names)
        assert capsys.readouterr().out.endswith("Correct.\n")


def test_every_exercise_has_two_wrong_answers():
    wrong = MISTAKES | {name: answers for name, (_, answers) in QUIZZES.items()}
    assert set(wrong) == {name for each in NOTEBOOKS for name in exercises(each)}
    assert min(map(len, wrong.values())) >= 2


@pytest.mark.parametrize("name", MISTAKES)
def test_a_wrong_function_gets_the_hint_for_its_own_mistake(check, name):
    _, answer, names = exercise(name)
    for right, wrong, words in MISTAKES[name]:
        assert right in answer
        exec(answer.replace(right, wrong), names)
        assert words in hint(check, name, names[name]), wrong


@pytest.mark.parametrize("name", MISTAKES)
def test_the_cases_of_a_check_tell_all_its_mistakes_apart(check, name, monkeypatch):
    calls, module = [], importlib.import_module(getattr(check, name).__module__)
    compare = module.compare
    monkeypatch.setattr(module, "compare", lambda *a, **k: calls.append((a, k)))
    getattr(check, name)(len)
    (((_, cases, right, advice, mistakes, *names), options),) = calls
    for text, mistake in mistakes.items():
        with np.errstate(all="ignore"), pytest.raises(check.WrongAnswer) as refusal:
            compare(mistake, cases, right, advice, mistakes, *names, **options)
        assert str(refusal.value) == text


@pytest.mark.parametrize("name", MISTAKES)
def test_a_right_function_passes_however_it_is_written(check, name, capsys):
    getattr(check, name)(getattr(other_answers, name))
    assert capsys.readouterr().out == "Correct.\n"


@pytest.mark.parametrize("name", MISTAKES)
def test_any_odd_result_gets_a_hint_and_no_traceback(check, name):
    assert "function itself" in hint(check, name, 0.5)
    for value in ODD_VALUES:
        assert hint(check, name, lambda *arguments, value=value: value)


@pytest.mark.parametrize("name", QUIZZES)
def test_a_quiz_takes_other_words_and_refuses_wrong_ideas(check, name, capsys):
    answers = quiz_answers(name)
    getattr(check, name)(answers)
    assert capsys.readouterr().out == "Correct.\n"
    for number, wrong in QUIZZES[name][1]:
        question = list(answers)[number]
        text = hint(check, name, answers | {question: wrong})
        assert text.startswith(f'"{question}"') and "cannot read" not in text


@pytest.mark.parametrize("name", QUIZZES)
def test_a_quiz_lists_its_words_in_the_cell_and_for_an_unknown_one(check, name):
    answers, blank = quiz_answers(name), exercise(name)[0]
    for question, right in answers.items():
        text = hint(check, name, answers | {question: f"not {right}"})
        assert "cannot read" in text
        if "Write one number" not in text:
            choices = text.split("It knows ")[1].rstrip(".").split(", ")
            assert all(choice in blank.split(" = {")[0] for choice in choices)
        for value in ODD_VALUES:
            assert hint(check, name, answers | {question: value})
    for value in ODD_VALUES:
        assert hint(check, name, value)
