"""The methods of van Ginneken et al. 2002 and Behiels et al. 1999."""

STORED_TYPES = {
    "canvas": "methods.classic.canvas:CommonCanvas",
    "frame": "methods.classic.canvas:PlaceOnCanvas",
    "level": "methods.classic.search:Level",
    "search-rules": "methods.classic.search:SearchRules",
    "gaussians": "methods.classic.mahalanobis:Gaussians",
    "profile-model": "methods.classic.profiles:ProfileModel",
    "feature-bank": "methods.classic.optimal_features.features:FeatureBank",
    "classifiers": "methods.classic.optimal_features.classifiers:Classifiers",
    "strongest-edge": "methods.classic.profiles:StrongestEdge",
}
"""The classes that a model file may hold, by their names there; see `napari_asm.io.model.types`."""
