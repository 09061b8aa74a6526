"""The coefficients that a new model is given. `python -m benchmarks.confidence` fits and prints them."""

WITH_BORDER = (-7.9, 8.1, 3.8, -4.3, -2.4, -2.7, 0, 0, 0, 0, 0, 0)
"""The log-odds of a good fit, per unit of each of `SIGNS`."""
WITHOUT_BORDER = (-7.9, 8.1, 3.8, -4.3, -2.4, -2.7, 0, 0, 0, 0, 0, 0)
"""The same for a model that has no border detector."""
ERRORS_ON_CONTOURS = (0.14, -1.3, 1, 0, 0, 0, 0, 0)
"""The logarithm of a landmark's error over the radius, per unit of each of `Confidence.error_signs`."""
ERRORS_ELSEWHERE = (0.14, -1.3, 1, 0, 0, 0, 0, 0)
"""The same for loose points, and without a border detector."""
