"""Public data sets that are not shipped, found through SKLEARN_CHAPTER4_DATA."""

import json
import os
from pathlib import Path

import numpy as np

NIST = ["Norris", "Pontius", "NoInt1", "NoInt2", "Filip", "Longley"]
NIST += [f"Wampler{k}" for k in range(1, 6)]


class MissingData(Exception):
    pass


def path(name):
    folder = os.environ.get("SKLEARN_CHAPTER4_DATA")
    if not folder or not (Path(folder) / name).exists():
        raise MissingData(f"set SKLEARN_CHAPTER4_DATA to a folder that holds {name}")
    return Path(folder) / name


def table(name):
    return np.loadtxt(path(name), delimiter=",", skiprows=1)


def california():
    data = table("california_housing.csv.gz")
    return data[:, :-1], data[:, -1]


def nist(name):
    """Return X, y and the certified facts of a NIST StRD set."""
    facts = json.loads(path("nist/certified.json").read_text())[name]
    data = table(f"nist/{name}.csv")
    X = data[:, 1:]
    if facts["degree"]:
        X = X ** np.arange(1, facts["degree"] + 1)
    return X, data[:, 0], facts


def correct_digits(model, facts):
    """Return the correct digits of the worst coefficient, at most 15."""
    certified = np.array(facts["coefficients"], dtype=float)
    found = np.append([model.intercept_] * facts["intercept"], model.coef_)
    error = np.max(np.abs(found - certified) / np.abs(certified))
    return float(np.clip(-np.log10(max(error, 1e-300)), 0, 15))
