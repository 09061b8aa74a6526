"""The measurements of a project or a batch: a row a case, stacks' volumes, and curves over time."""

from napari_asm.workflows.measure.cases import measure_cases
from napari_asm.workflows.measure.stacks import stack_measurements, time_curve
from napari_asm.workflows.measure.table import MeasurementTable, export_measurements, measurement_table

__all__ = [
    "MeasurementTable",
    "export_measurements",
    "measure_cases",
    "measurement_table",
    "stack_measurements",
    "time_curve",
]
