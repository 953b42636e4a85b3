"""The notebooks run blank and with their answers, and their checks catch mistakes."""

import json
import re
from pathlib import Path

import matplotlib.pyplot as plt
import pytest

FOLDER = Path(__file__).parents[1] / "examples" / "notebooks"
each_notebook = pytest.mark.parametrize(
    "name", sorted(path.stem for path in FOLDER.glob("*.ipynb"))
)

# For each check, edits that turn the right answer into a likely wrong one.
MISTAKES = {
    "mse": [("np.mean", "np.sum"), ("- y", "- y.ravel()"), ("return ", "")],
    "least_squares": [("textbook.add_bias(X)", "X"), ("@ y", "@ y.ravel()")],
    "million_features": [("1000**3", "1000**2"), ("8 * ", ""), ('"descent"', '"both"')],
    "mse_gradient": [("2 /", "1 /"), ("2 / len(X_b)", "2"), ("return ", "return -")],
    "largest_rate": [(".max()", ".min()"), ("1 /", "2 /"), ("1 /", "0.5 /")],
    "scale": [("X_train.", "X_new."), ("axis=0", ""), (".std(", ".var(")],
    "minds_units": [("False", "True"), ('"ridge": True', '"ridge": False')],
    "epoch": [("len(rows)", "batch_size"), ("len(rows)", "len(X_b)"), ("2 /", "1 /")],
    "schedule": [("20 / (t + 100)", "0.2 * 0.5 ** (t / 100)"), ("20 /", "10 /")],
    "endings": [("bounces", "converges"), ("freezes", "converges")],
    "best_batch_size": [("best(2)", "100"), ("best(1000)", "1")],
    "diagnosis": [(', "penalty"', ""), ('["higher', '["more rows", "higher')],
    "learning_curves": [
        ("(X_seen) - y_seen", "(X_train) - y_train"),
        ("(X_val) - y_val", "(X_val[:size]) - y_val[:size]"),
        ("return training, validation", "return validation, training"),
    ],
    "n_columns": [(" - 1", ""), ("math.comb(n + d, d) - 1", "n * d")],
    "bias_and_variance": [
        ("np.mean(bias**2)", "np.mean(bias) ** 2"),
        ("predictions.mean(axis=0)", "predictions"),
        ("var(axis=0)", "var()"),
    ],
    "with_penalty_rows": [("np.sqrt(alpha)", "alpha"), ("[1:]", "")],
    "ridge_alpha": [(" / 2", ""), ("m * a", "a")],
    "best_alpha": [
        ("(X_val) - y_val", "(X_train) - y_train"),
        ("alphas[np.argmin(errors)]", "np.argmin(errors)"),
        ("argmin", "argmax"),
    ],
    "next_move": [('"lower"', '"raise"'), ('"variance"', '"bias"')],
    "lasso_coefficient": [("np.sign(c) * ", ""), ("max(abs(c) - alpha, 0)", "abs(c)")],
    "alpha_max": [(" - y.mean()", ""), (" / len(y)", ""), ("np.abs", "")],
    "penalty_for": [('"elastic net"', '"lasso"')],
    "remedies": [("keep going", "go back to the best epoch")],
    "best_epoch": [(">=", ">"), ("break", "pass"), ("error <", "error <=")],
    "best_model": [
        ("deepcopy(model)", "model"),
        ("from copy import deepcopy", "from sklearn import clone as deepcopy"),
        ("(X_val) - y_val", "(X_train) - y_train"),
    ],
    "log_loss": [("-np.mean", "np.mean"), ("np.log", "np.log2"), ("mean", "sum")],
    "measured_gradient": [("(2 * h)", "h"), ("nudge[j]", "nudge[:]")],
    "boundary": [("np.log(p / (1 - p))", "0"), ("p / (1 - p)", "p")],
    "findings": [("False", "True")],
    "model_for": [('"logistic"', '"softmax"')],
    "softmax": [
        (" - Z.max(axis=1, keepdims=True)", ""),
        ("Z.max(axis=1, keepdims=True)", "Z.max()"),
        ("axis=1", "axis=0"),
    ],
    "cross_entropy": [("np.mean", "np.sum"), ("np.arange(len(y))", ":")],
    "train": [
        ("return best_theta", "return theta"),
        ("theta = theta - eta", "theta -= eta"),
        (" / len(X_b)", ""),
        ("X_val_b @ theta), y_val", "X_b @ theta), y_train"),
        (">= patience", "> patience"),
        (">= patience", ">= patience - 1"),
        ("break", "pass"),
    ],
    "poisson_gradient": [("np.exp", ""), (" / len(X_b)", "")],
    "percent_change": [("np.exp(w * step) - 1", "w * step"), (" - 1", "")],
    "expected_claims": [
        (" * years_new", ""),
        (", sample_weight=years", ""),
        ("claims / years", "claims"),
    ],
    "dispersion": [(" - n_parameters", ""), ("/ expected", "/ expected**2")],
}


@pytest.fixture(autouse=True)
def as_in_jupyter(monkeypatch):
    monkeypatch.syspath_prepend(FOLDER)
    plt.switch_backend("Agg")
    monkeypatch.setattr(plt, "show", lambda: plt.close("all"))


def code_cells(name):
    notebook = json.loads((FOLDER / f"{name}.ipynb").read_text(encoding="utf-8"))
    return [cell for cell in notebook["cells"] if cell["cell_type"] == "code"]


def is_exercise(cell):
    return "exercise" in cell["metadata"].get("tags", [])


@each_notebook
def test_a_blank_notebook_runs_and_stores_no_output(name, capsys):
    cells, names = code_cells(name), {}
    for cell in cells:
        assert cell["outputs"] == [] and cell["execution_count"] is None
        exec("".join(cell["source"]), names)
    printed = capsys.readouterr().out
    assert printed.count("Not answered yet.") == sum(map(is_exercise, cells)) > 0


@each_notebook
def test_the_answers_pass_and_likely_mistakes_do_not(name, capsys):
    text = (FOLDER / "answers" / f"{name}.py").read_text(encoding="utf-8")
    answers = re.split(r"# %% Exercise \d+\n", text)[1:]
    cells, names = iter(code_cells(name)), {}
    for cell in cells:
        if not is_exercise(cell):
            exec("".join(cell["source"]), names)
            continue
        answer, check = answers.pop(0), "".join(next(cells)["source"])
        for right, wrong in MISTAKES[re.match(r"check\.(\w+)", check)[1]]:
            assert right in answer
            with pytest.raises(names["check"].WrongAnswer):
                exec(answer.replace(right, wrong) + check, names)
        exec(answer + check, names)
        assert capsys.readouterr().out.endswith("Correct.\n")
    assert not answers
