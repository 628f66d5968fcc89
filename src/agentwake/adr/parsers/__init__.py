"""Where records come from."""

from agentwake.adr.parsers.base_parser import BaseParser

__all__ = ["BaseParser"]
