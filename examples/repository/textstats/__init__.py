"""Simple figures about a text."""

from textstats.document import Document
from textstats.layout import shorten

__all__ = ["Document", "shorten"]
