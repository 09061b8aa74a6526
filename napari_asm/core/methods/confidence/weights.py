"""The coefficients that a new model is given. `python -m benchmarks.confidence` fits and prints them."""

ODDS_OF_GOOD = (-6.49, 4.64, 3.13, -0.69, -0.78, 0.0, -0.53, -0.95, 2.16, 1.9)
"""The log-odds of a good fit, per unit of each of `SIGNS`."""
ERRORS_ON_CONTOURS = (-1.44, -0.69, 0.08, 0.04, 0.33, 0.58, 0.37, 0.45)
"""The logarithm of a landmark's error over the radius, per unit of each of `Evidence.error_signs`."""
ERRORS_ELSEWHERE = (-2.27, -1.39, 0.11, 0.06, 0.12, 0.59, 0.0, 0.0)
"""The same for loose points, and without a border detector."""
