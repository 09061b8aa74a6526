"""The parts of `evaluate`: what is compared, the folds, their scores, and the report."""
