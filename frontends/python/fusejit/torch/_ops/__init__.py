"""ATen's ops as formulas over ours. Importing this registers the rules of every module here."""

import pkgutil
from importlib import import_module

for _module in pkgutil.iter_modules(__path__):
    import_module(f".{_module.name}", __name__)
