"""Methods that use the cost's curvature, for losses without a closed form."""
