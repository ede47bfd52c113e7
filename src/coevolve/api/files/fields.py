"""The fields of a case that have a known shape, and how a table's headers name fields."""

import re
import unicodedata

TEXT = frozenset({"id", "case_id", "query", "gold_answer"})
# Each list field, with what may part its items in one cell. A fact or a passage may itself hold a semicolon.
LISTS = {
    "expected_topics": "\n|;",
    "expected_entities": "\n|;",
    "required_facts": "\n|",
    "forbidden_content": "\n|",
    "knowledge_base": "\n",
}
KNOWN = TEXT | set(LISTS) | {"category", "group", "difficulty", "is_holdout"}


def field_name(header: str) -> str:
    """Such as gold_answer for " Gold Answer", "gold-answer" or "GoldAnswer"."""
    visible = "".join(each for each in unicodedata.normalize("NFC", header) if unicodedata.category(each) != "Cf")
    name = re.sub(r"[\s-]+", "_", visible.strip().lower())
    return next((known for known in KNOWN if known.replace("_", "") == name), name)
