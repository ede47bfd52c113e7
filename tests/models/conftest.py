import os

import pytest

from coevolve.models import retry

PROVIDER_VARIABLES = ("AWS_", "AZURE_", "GOOGLE_", "CLOUD_ML_", "ANTHROPIC_", "OPENAI_", "GEMINI_", "OPENROUTER_")


@pytest.fixture(autouse=True)
def short_waits(monkeypatch):
    monkeypatch.setattr(retry, "FIRST_WAIT", 0.001)


@pytest.fixture(autouse=True)
def made_up_credentials(monkeypatch, tmp_path):
    """With these, no SDK reads a file of the user's, or asks a metadata service."""
    for name in [name for name in os.environ if name.startswith(PROVIDER_VARIABLES)]:
        monkeypatch.delenv(name)
    made_up = {
        "MY_KEY": "made-up-key",
        "AZURE_OPENAI_API_KEY": "made-up-key",
        "AWS_ACCESS_KEY_ID": "MADEUP",
        "AWS_SECRET_ACCESS_KEY": "made-up-secret",
        "AWS_REGION": "us-east-1",
        "AWS_EC2_METADATA_DISABLED": "true",
        "AWS_CONFIG_FILE": str(tmp_path / "absent"),
        "AWS_SHARED_CREDENTIALS_FILE": str(tmp_path / "absent"),
        "BOTO_CONFIG": str(tmp_path / "absent"),
        "GOOGLE_CLOUD_PROJECT": "mine",
        "GOOGLE_APPLICATION_CREDENTIALS": str(tmp_path / "absent"),
        "NO_GCE_CHECK": "true",
    }
    for name, value in made_up.items():
        monkeypatch.setenv(name, value)
