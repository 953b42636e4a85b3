"""The private or experimental names of other libraries that the package relies on."""

import subprocess
import sys

import dask.dataframe as dd
import pandas as pd
import pytest
from sklearn.callback import ProgressBar

from sklearn_chapter4 import ManualRidge
from sklearn_chapter4._estimator.dask import _SHUFFLE


def test_scikit_learn_keeps_callbacks_where_we_look_for_them():
    """The name is private. If it changed, every callback would be ignored."""
    callback = ProgressBar()
    assert ManualRidge().set_callbacks(callback)._skl_callbacks == [callback]


def test_the_package_outlives_a_rename_in_the_experimental_api():
    script = (
        "import pytest, sklearn.callback\n"
        "del sklearn.callback.ProgressBar\n"
        "from sklearn_chapter4 import ManualRidge\n"
        "model = ManualRidge().fit([[0], [1]], [0, 1])\n"
        "pytest.raises(ImportError, model.set_callbacks)"
    )
    subprocess.run([sys.executable, "-c", script], check=True)


@pytest.mark.parametrize("method", ["tasks", "disk", "p2p"])
@pytest.mark.parametrize("n_partitions", [2, 40])  # many are shuffled in stages
def test_dask_names_its_shuffles_as_we_expect(method, n_partitions):
    """If it did not, rows that were shuffled apart would be paired without a word."""
    frame = dd.from_pandas(pd.DataFrame({"id": range(80), "a": 1.0}), n_partitions)

    def is_noticed(frame):
        keys = frame.to_dask_array().__dask_graph__()
        return any(_SHUFFLE.match(str(k[0])) for k in keys if isinstance(k, tuple))

    assert not is_noticed(frame)
    assert is_noticed(frame.shuffle("id", shuffle_method=method))
    assert is_noticed(frame.merge(frame + 1, on="id", shuffle_method=method))
