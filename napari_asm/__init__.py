"""Learn to outline a structure from a handful of examples with Active Shape Models.

The public names are listed in `__init__.pyi` and imported on first use, so importing the package loads neither
napari, Qt nor numba.
"""

import lazy_loader

__version__ = "0.2.0"
__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
