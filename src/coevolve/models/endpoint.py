"""A model server behind its SDK: which key it is sent, and what its failures mean."""

import asyncio
import ipaddress
import json
import os
import re
import time
from collections.abc import Mapping
from email.utils import parsedate_to_datetime
from importlib import import_module
from typing import Any
from urllib.parse import urlsplit

from coevolve.core.errors import InputError, Outage
from coevolve.core.identity import Json
from coevolve.models.retry import Transient

KEY_VARIABLES = {"anthropic": "ANTHROPIC_API_KEY", "openai": "OPENAI_API_KEY"}
KEY_HEADERS = {"anthropic": "x-api-key", "openai": "authorization"}
CLIENTS = {"anthropic": "AsyncAnthropic", "openai": "AsyncOpenAI"}
# The SDKs add account ids and custom headers from the environment. A server named by base_url gets these and no other.
PLAIN_HEADERS = frozenset(
    {"host", "accept", "accept-encoding", "connection", "content-length", "content-type", "user-agent"}
    | {"anthropic-version"}
)
OUT_OF_CREDIT = re.compile(r"insufficient_quota|billing_\w+|spend.limit|credit balance|usage limits", re.IGNORECASE)
PASSING = (408, 409, 425, 429)
CROWDED = (429, 529)


class Refusal(Exception):
    """The server answered with an error status. `body` is its whole answer, and the message the part for a reader."""

    def __init__(self, status: int, body: str, wait: float | None = None) -> None:
        super().__init__(f"HTTP {status}, {_reason(body)}")
        self.status = status
        self.body = body
        self.wait = wait


class Endpoint:
    """With `base_url`, the server gets the key in `api_key_env` and nothing else of the user's.

    The SDK is imported, and the key read, at the first call. `key` is the endpoint's place in the task, for errors.
    """

    def __init__(
        self,
        provider: str,
        *,
        base_url: str | None = None,
        api_key_env: str | None = None,
        timeout: float = 600,
        key: tuple[str | int, ...] = (),
    ) -> None:
        self.provider = provider
        self.base_url = base_url
        self.variable = api_key_env or (None if base_url else KEY_VARIABLES[provider])
        self.timeout = timeout
        self.key = key
        self._secret = ""
        self._sdk: Any = None
        self._client: Any = None

    @property
    def lacks_key(self) -> bool:
        return self.variable is not None and not os.environ.get(self.variable, "").strip()

    async def send(self, path: str, body: Json = None) -> Json:
        """One POST of `body`, or one GET with none. `path` is below the base URL, or a whole URL on the same server.

        Raises Refusal for an error status: read it, then `raise endpoint.meaning(refusal)`. Raises Transient where no
        answer came.
        """
        client = self._client or self._connect()
        try:
            async with asyncio.timeout(self.timeout):
                if body is None:
                    return await client.get(path, cast_to=object)
                return await client.post(path, body=body, cast_to=object)
        except self._sdk.APIStatusError as error:
            response = error.response
            raise Refusal(response.status_code, self.hide_key(response.text), _wait(response.headers)) from None
        except (TimeoutError, self._sdk.APITimeoutError):
            raise Transient(f"no answer in {self.timeout:g} s. If the model is only slow, raise its timeout.") from None
        except self._sdk.APIConnectionError as error:
            cause = self.hide_key(str(error.__cause__ or error)).rstrip(".")
            raise Transient(f"cannot reach {client.base_url} ({cause}). Is the server running?") from None
        except (json.JSONDecodeError, UnicodeDecodeError):
            raise Transient("the answer is not JSON.") from None

    def meaning(self, refusal: Refusal, name: str) -> Exception:
        """What to raise for a refusal of the model `name`: Transient, Outage or InputError."""
        status = refusal.status
        if status == 402 or (status in (400, 403, 429) and OUT_OF_CREDIT.search(refusal.body)):
            return Outage(f"{name} is out of credit or over its spend limit: {refusal}")
        if status in PASSING or status >= 500:
            return Transient(str(refusal), wait=refusal.wait, crowded=status in CROWDED)
        if status in (401, 403):
            fix = f"Check the key in {self.variable}." if self.variable else "Name the key's variable in api_key_env."
        elif status == 404:
            fix = "The model may be retired or misspelt" + (", or base_url may lack /v1." if self.base_url else ".")
        elif status < 400:
            fix = "Set base_url to the address that it redirects to."
        else:
            fix = "Check the model's settings."
        return InputError(f"{name} was refused ({refusal}). {fix}", key=self.key)

    def hide_key(self, text: str) -> str:
        """Servers echo keys in errors. A key of a few letters is a dummy, and hiding it would mangle ordinary words."""
        return text.replace(self._secret, "[key]") if len(self._secret) >= 8 else text

    async def aclose(self) -> None:
        client, self._client = self._client, None
        if client is not None:
            await client.close()

    def _connect(self) -> Any:
        if self.lacks_key:
            raise InputError(f"The environment variable {self.variable} is not set. Put the key in it.", key=self.key)
        self._secret = os.environ[self.variable].strip() if self.variable else ""
        if not (self._secret.isascii() and self._secret.isprintable()):
            raise InputError(f"{self.variable} holds a character that no key has. Copy the key again.", key=self.key)
        self._sdk = import_module(self.provider)
        options: dict[str, Any] = {"api_key": self._secret or "none", "max_retries": 0, "timeout": self.timeout}
        if self.base_url:
            # Anthropic's SDK adds /v1 by itself, so that one address serves for both providers.
            options["base_url"] = self.base_url.removesuffix("/v1") if self.provider == "anthropic" else self.base_url
            options["http_client"] = self._private_transport(self.base_url)
        self._client = getattr(self._sdk, CLIENTS[self.provider])(**options)
        return self._client

    def _private_transport(self, base_url: str) -> Any:
        import httpx2

        async def strip_headers(request: httpx2.Request) -> None:
            for header in [name for name in request.headers if name not in PLAIN_HEADERS]:
                del request.headers[header]
            if self._secret:
                scheme = "Bearer " if self.provider == "openai" else ""
                request.headers[KEY_HEADERS[self.provider]] = scheme + self._secret

        return httpx2.AsyncClient(
            event_hooks={"request": [strip_headers]},
            follow_redirects=False,
            trust_env=not is_local(base_url),
            limits=httpx2.Limits(max_connections=None, max_keepalive_connections=None),
        )


def is_local(url: str) -> bool:
    host = urlsplit(url).hostname or ""
    try:
        return ipaddress.ip_address(host).is_loopback
    except ValueError:
        return host == "localhost"


def _reason(body: str) -> str:
    try:
        found = json.loads(body)
    except ValueError:
        found = body
    for field in ("error", "detail", "message"):
        if isinstance(found, dict) and found.get(field):
            found = found[field]
    return " ".join(str(found).split())[:400] or "no reason given"


def _wait(headers: Mapping[str, str]) -> float | None:
    """Retry-After comes as seconds or as a date."""
    for header, unit in (("retry-after-ms", 0.001), ("retry-after", 1.0)):
        if re.fullmatch(r"\d+(\.\d+)?", headers.get(header, "")):
            return float(headers[header]) * unit
    try:
        return max(0.0, parsedate_to_datetime(headers.get("retry-after", "")).timestamp() - time.time())
    except ValueError:
        return None
