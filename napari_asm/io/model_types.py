"""The only classes that a model file can hold: the name in the file, and the dataclass under `napari_asm.core`.

The names and the fields are the format. A class can move freely; changing a field needs a migration.
"""

STORED_TYPES = {
    "model": "model:Model",
    "template": "template:Template",
    "part": "template:Part",
    "pose": "alignment:Pose",
    "shape-model": "shape_model:ShapeModel",
    "canvas": "papers.frame:Canvas",
    "frame": "papers.frame:Frame",
    "level": "papers.level:Level",
    "search-rules": "papers.level:SearchRules",
    "gaussians": "papers.mahalanobis:Gaussians",
    "profile-model": "papers.profiles:ProfileModel",
    "feature-bank": "papers.features:FeatureBank",
    "classifiers": "papers.classifiers:Classifiers",
    "strongest-edge": "papers.profiles:StrongestEdge",
    "shape-prior": "cascade.prior:ShapePrior",
    "network": "cascade.network:Network",
    "inside-map": "cascade.inside:InsideMap",
    "regressor": "cascade.regression:Regressor",
    "detector": "cascade.detector:Detector",
    "verifier": "cascade.verifier:Verifier",
    "border-detector": "cascade.border:BorderDetector",
    "object-frame": "cascade.frames:Frame",
    "locator": "cascade.locator:Locator",
    "focus": "cascade.stages:Focus",
    "regression": "cascade.stages:Regression",
    "border": "cascade.stages:Border",
    "follow-pins": "cascade.follow:FollowPins",
    "judge": "cascade.judge:Judge",
}
