"""Features, learners and training data that several methods and stages use."""
