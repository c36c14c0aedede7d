"""Simulates how animals learn what to expect, as Brian2 circuits.

`__init__.pyi` lists the public names, where editors see them too. Each is imported on first use, so that
`import expectancy` and `expectancy --help` are quick.
"""

import lazy_loader

__version__ = "0.3.0"
__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
