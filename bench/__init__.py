"""The Python API: one function for each command, with the command's flags as keywords."""

import lazy_loader

# The stub beside this file lists them. Each is imported when it is first used, so that a command does not
# wait for every other's libraries.
__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
