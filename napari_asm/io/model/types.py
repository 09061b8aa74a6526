"""The only classes that a model file can hold: the name in the file, and the dataclass under `napari_asm.core`.

The names and the fields are the format. A class can move freely; changing a field needs a migration.
"""

from napari_asm.core.methods import classic, surface

STORED_TYPES = {
    **classic.STORED_TYPES,
    **surface.STORED_TYPES,
    "model": "search.model:Model",
    "template": "shapes.template:Template",
    "part": "shapes.part:Part",
    "measurement": "shapes.named_measurement:Measurement",
    "site": "shapes.named_measurement:Site",
    "pose": "stats.alignment:Pose",
    "shape-model": "shape_model:ShapeModel",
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
    "judge": "methods.confidence.stage:Confidence",
    "habits": "methods.locate.habits:Habits",
    "contest": "methods.cascade.stages:Contest",
    "ribbon": "methods.ribbon.midline:Ribbon",
    "ribbon-marks": "methods.ribbon.marks:Marks",
    "trace-ribbons": "methods.ribbon.stages:TraceRibbons",
    "ribbon-border": "methods.ribbon.stages:RibbonBorder",
    "ribbon-judge": "methods.ribbon.stages:RibbonConfidence",
    "sharpen": "methods.cascade.sharpen:Sharpen",
    "tidy": "methods.cascade.tidy:Tidy",
}
