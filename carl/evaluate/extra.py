"""The comparison methods' libraries are optional."""

import logging
import warnings
from importlib import import_module

log = logging.getLogger(__name__)


def installed(library: str, method: str) -> bool:
    try:
        with warnings.catch_warnings(action="ignore"):  # myfm warns of its own old imports, which no shop can mend.
            import_module(library)
    except ImportError:
        log.warning(
            "The comparison leaves out %s, which needs %s: run `pip install '.[compare]'` in Carl's source folder.",
            method,
            library,
        )
        return False
    return True
