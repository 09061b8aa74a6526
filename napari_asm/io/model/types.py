"""The only classes that a model file can hold: the name in the file, and the dataclass under `napari_asm.core`.

The names and the fields are the format. A class can move freely; changing a field needs a migration.
"""

STORED_TYPES = {
    "model": "search.model:Model",
    "template": "shapes.template:Template",
    "part": "shapes.template:Part",
    "pose": "stats.alignment:Pose",
    "shape-model": "shape_model:ShapeModel",
    "canvas": "methods.classic.canvas:Canvas",
    "frame": "methods.classic.canvas:PlaceOnCanvas",
    "level": "methods.classic.search:Level",
    "search-rules": "methods.classic.search:SearchRules",
    "gaussians": "methods.classic.mahalanobis:Gaussians",
    "profile-model": "methods.classic.profiles:ProfileModel",
    "feature-bank": "methods.classic.optimal_features.features:FeatureBank",
    "classifiers": "methods.classic.optimal_features.classifiers:Classifiers",
    "strongest-edge": "methods.classic.profiles:StrongestEdge",
    "shape-prior": "methods.shared.prior:ShapePrior",
    "network": "methods.shared.mlp:Network",
    "inside-map": "methods.shared.inside_map:InsideMap",
    "regressor": "methods.shared.regressor:Regressor",
    "detector": "methods.locate.detector:Detector",
    "verifier": "methods.locate.verifier:Verifier",
    "border-detector": "methods.shared.border:BorderDetector",
    "object-frame": "methods.shared.object_frame:ObjectFrame",
    "locator": "methods.locate.locator:Locator",
    "focus": "methods.cascade.stages:Focus",
    "regression": "methods.cascade.stages:Regression",
    "border": "methods.cascade.stages:Border",
    "follow-pins": "methods.pins.stage:FollowPins",
    "judge": "methods.confidence:Confidence",
}
