"""The linear models of chapter 4 of *Hands-On Machine Learning*, for scikit-learn."""

from ._elastic_net import ManualElasticNet, ManualLasso
from ._elastic_net_cv import ManualElasticNetCV, ManualLassoCV
from ._from_sklearn import from_sklearn
from ._glm import GLMRegressor
from ._glm_cv import GLMRegressorCV
from ._gradient_descent import GDRegressor
from ._least_squares import ManualLinearRegression
from ._path import regularization_path
from ._ridge import ManualRidge
from ._ridge_cv import ManualRidgeCV
from ._softmax import SoftmaxClassifier
from ._softmax_cv import SoftmaxClassifierCV
from ._summary import Summary, summarize
from ._to_sklearn import to_sklearn

__version__ = "1.3.0"

__all__ = [
    "GDRegressor",
    "GLMRegressor",
    "GLMRegressorCV",
    "ManualElasticNet",
    "ManualElasticNetCV",
    "ManualLasso",
    "ManualLassoCV",
    "ManualLinearRegression",
    "ManualRidge",
    "ManualRidgeCV",
    "SoftmaxClassifier",
    "SoftmaxClassifierCV",
    "Summary",
    "from_sklearn",
    "regularization_path",
    "summarize",
    "to_sklearn",
]
