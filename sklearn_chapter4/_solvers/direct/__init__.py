"""Least squares and ridge in closed form, by factorising a matrix."""
