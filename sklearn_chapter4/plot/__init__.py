"""Displays in scikit-learn's style. Drawing needs the ``plot`` extra."""

from ._alpha_search import AlphaSearchDisplay
from ._coefficients import CoefficientDisplay
from ._descent_path import DescentPathDisplay
from ._grid_search import GridSearchDisplay
from ._loss_curve import LossCurveDisplay
from ._regularization_path import RegularizationPathDisplay

__all__ = [
    "AlphaSearchDisplay",
    "CoefficientDisplay",
    "DescentPathDisplay",
    "GridSearchDisplay",
    "LossCurveDisplay",
    "RegularizationPathDisplay",
]
