"""The libraries that only the fleet needs."""

from importlib import import_module
from typing import Any

from agentwake.errors import AgentwakeError


def require(module: str, extra: str) -> Any:
    try:
        return import_module(module)
    except ImportError as error:
        raise AgentwakeError(
            f"this needs {module.partition('.')[0]} ({error}): pip install 'agentwake[{extra}]'"
        ) from error
