import pytest


@pytest.fixture(scope="package", autouse=True)
def _english(english):
    """Every test here skips without WordNet or spaCy's model."""
