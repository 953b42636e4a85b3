"""The promise, on a slice of the audit's draws: every model, on small tables."""

import pytest
from audit import outcome
from draws import SMALL, draw
from judge import judge

SEED = 0


@pytest.mark.parametrize("number", range(150))
def test_a_drawn_problem_is_solved_quietly(number):
    problem = draw(SEED, number, SMALL)
    kind, details, _ = outcome(problem)
    is_in_batches = getattr(problem.model, "batch_size", None)
    expected = "optimal", "no finite optimum", "warned" if is_in_batches else None
    assert kind in expected, f"{problem.description}: {details}"


@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize("number", range(12))
def test_the_judge_notices_a_model_that_is_a_little_off(number):
    problem = draw(SEED, number, [(400, 25)])._replace(in_chunks=False)
    model = problem.fit()
    model.coef_ = 1.01 * model.coef_ + 1e-3 / abs(problem.X).max()
    assert not judge(model, problem.X, problem.y, problem.weights).is_within()


def test_wide_data_with_weights_over_six_decades():
    problem = draw(905, 1151)
    assert "150 x 700" in problem.description and "six decades" in problem.description
    assert outcome(problem)[0] == "optimal"
