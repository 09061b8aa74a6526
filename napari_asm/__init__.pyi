from .core.alignment import Pose as Pose
from .core.errors import Cancelled as Cancelled
from .core.errors import InputError as InputError
from .core.measurements import measure as measure
from .core.model import Model as Model
from .core.overlap import overlap as overlap
from .core.pins import Pin as Pin
from .core.search import Box as Box
from .core.search import Click as Click
from .core.search import Fit as Fit
from .core.search import Step as Step
from .core.template import Part as Part
from .core.template import Template as Template
from .io.images import read_image as read_image
from .io.model_file import load_model as load_model
from .io.model_file import save_model as save_model
from .io.project import Project as Project
from .io.project import open_project as open_project
from .workflows.analysis import analyse as analyse
from .workflows.analysis_result import Analysis as Analysis
from .workflows.evaluate import evaluate as evaluate
from .workflows.evaluation.variants import Variant as Variant
from .workflows.propose import propose as propose
from .workflows.review import review_project as review_project
from .workflows.segment import segment as segment
from .workflows.train import train as train

__version__: str
