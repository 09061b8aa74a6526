"""The coefficients that a new model is given. `python -m benchmarks.confidence` fits and prints them."""

WITH_BORDER = (-5.5, 2.9, 5.5, -1.05, -0.9, 0.0, -0.5, -0.76, 1.3, 2.0, 0.0, 0.0)
"""The log-odds of a good fit, per unit of each of `SIGNS`."""
WITHOUT_BORDER = (-5.5, 2.9, 5.5, -1.05, -0.9, 0.0, -0.5, -0.76, 1.3, 2.0, 0.0, 0.0)
"""The same for a model that has no border detector."""
ERRORS_ON_CONTOURS = (-1.34, -0.8, 0.35, 0.11, 0.07, 0.2, 0.44, 0.55)
"""The logarithm of a landmark's error over the radius, per unit of each of `Confidence.error_signs`."""
ERRORS_ELSEWHERE = (-2.09, -1.83, 0.4, 0.13, -0.07, 0.0, 0.0, 0.0)
"""The same for loose points, and without a border detector."""
