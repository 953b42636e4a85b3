"""Minimise a quadratic plus the penalty: once for the lasso, and in each Newton step.

Near coefficients w, the smooth part of a cost is modelled by

    q(w + d) = q(w) - c'd + d'H d / 2,

where c is minus its gradient and H its Hessian. For least squares the model is exact: H
is the Gram matrix of the columns, and c holds their correlations with the residual.
"""
