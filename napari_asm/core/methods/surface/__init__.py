"""The method for volumes: closed surfaces and loose 3-D points."""

STORED_TYPES: dict[str, str] = {
    "volume-prior": "methods.surface.prior:Prior",
    "volume-detector": "methods.surface.detector:Detector",
    "volume-verifier": "methods.surface.verifier:Verifier",
    "volume-framing": "methods.surface.training_views:Framing",
    "volume-locator": "methods.surface.locator:Locator",
    "volume-focus": "methods.surface.locator:Focus",
    "volume-regressor": "methods.surface.regression:Regressor",
    "volume-regression": "methods.surface.regression:Regression",
    "volume-confidence": "methods.surface.confidence:Confidence",
    "volume-recovery": "methods.surface.recovery:Recovery",
    "volume-follow-pins": "methods.surface.pins:FollowPins",
    "layers": "methods.surface.network:Layers",
    "surface-mesh": "methods.surface.surfaces:SurfaceMesh",
    "surface-border-detector": "methods.surface.border:BorderDetector",
    "surface-border": "methods.surface.border:Border",
}
"""The classes that a model file may hold, by their names there; see `napari_asm.io.model.types`."""
