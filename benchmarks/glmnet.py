"""R's cv.glmnet as a peer. It is timed inside R, so starting R is not counted."""

import shutil
import subprocess
import tempfile
from dataclasses import dataclass
from functools import cache
from pathlib import Path

import numpy as np
from scipy import sparse
from timing import QUICK, Timing


@cache
def is_installed():
    probe = ["Rscript", "-e", "find.package('glmnet')"]
    return bool(
        shutil.which("Rscript")
        and subprocess.run(probe, capture_output=True).returncode == 0
    )


@dataclass
class Glmnet:
    """`lambdas` multiply the penalty beside the mean loss; `splits` are K folds."""

    X: object
    y: np.ndarray
    family: str
    l1_ratio: float
    lambdas: np.ndarray
    splits: list

    name = "glmnet"
    target = 1

    def arrays(self):
        folds = np.empty(len(self.y))
        for number, (_, test) in enumerate(self.splits, 1):
            folds[test] = number
        arrays = {"X": self.X, "y": self.y, "lambdas": self.lambdas, "folds": folds}
        if sparse.issparse(self.X):
            X = self.X.tocsc()
            arrays |= {"X": X.data, "rows": X.indices, "starts": X.indptr}
        return arrays

    def time(self, method):
        script = Path(__file__).with_suffix(".R")
        is_quick = method.clock is QUICK.clock
        settings = (
            self.family,
            str(self.l1_ratio),
            str(is_quick),
            str(method.peer_limit),
        )
        with tempfile.TemporaryDirectory() as folder:
            for name, values in self.arrays().items():
                values.astype(float).ravel(order="F").tofile(Path(folder, name))
            printed = subprocess.check_output(["Rscript", script, folder, *settings])
        seconds, is_finished = printed.split()
        return Timing(float(seconds), is_finished=is_finished == b"TRUE")
