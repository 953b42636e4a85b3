"""Batch, mini-batch and stochastic gradient descent."""
