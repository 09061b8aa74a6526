"""What every method shares: the training set, the stages, and the model that runs them."""
