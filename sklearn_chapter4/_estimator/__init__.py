"""What scikit-learn asks of an estimator: inputs, parameters, callbacks, searches."""
