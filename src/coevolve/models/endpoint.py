"""A model server behind its SDK: which key it is sent, how an answer arrives, and what its failures mean."""

import asyncio
import ipaddress
import json
import os
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from importlib import import_module
from typing import Any
from urllib.parse import urlsplit

from coevolve.core.errors import InputError, Outage
from coevolve.core.identity import Json
from coevolve.models.providers import CLOUDS, PROVIDERS, Unconfigured, make_client, sdk_name
from coevolve.models.refusals import OUT_OF_CREDIT, Refusal, status_within
from coevolve.models.retry import Transient
from coevolve.models.spec import VARIABLE, ModelSpec

# The SDKs add account ids and custom headers from the environment. Another server gets these and no other.
PLAIN_HEADERS = frozenset(
    {"host", "accept", "accept-encoding", "connection", "content-length", "content-type", "user-agent"}
    | {"anthropic-version"}
)
STREAM_TYPES = ("text/event-stream", "application/vnd.amazon.eventstream")
PASSING = (408, 409, 425, 429)
CROWDED = (429, 529)
SECONDS_TO_CONNECT = 20.0
# A model may think unseen while its server sends only keep-alives. This many timeouts of that are a hang.
TIMEOUTS_OF_KEEP_ALIVE = 3


class Endpoint:
    """With `base_url`, the server gets the key in `api_key_env`, the spec's headers, and nothing else of the user's.

    The SDK is imported, and the key read, at the first call. `key` is the endpoint's place in the task, for errors.
    """

    def __init__(self, spec: ModelSpec, *, key: tuple[str | int, ...] = ()) -> None:
        self.spec, self.key = spec, key
        self._secrets: list[str] = []
        self._sdk: Any = None
        self._client: Any = None

    @property
    def missing_variables(self) -> list[str]:
        return [name for name in self.spec.variables if not os.environ.get(name, "").strip()]

    async def send(self, path: str, body: Json = None) -> Json:
        """One POST of `body`, or one GET with none. `path` is below the base URL, or a whole URL on the same server.

        Raises Refusal for an error status: read it, then `raise endpoint.meaning(refusal)`. Raises Transient where no
        answer came.
        """
        client = self.connect()
        with self._failures():
            async with asyncio.timeout(self.spec.timeout):
                if body is None:
                    return await client.get(path, cast_to=object)
                return await client.post(path, body=body, cast_to=object)

    async def stream(self, path: str, body: Json) -> list[Json] | dict[str, Json]:
        """As `send`, for a request that asks for a stream: its events, or the answer of a server that answers whole.

        The timeout is on silence, so a slow answer that keeps coming is waited for.
        """
        client, events = self.connect(), list[Json]()
        patience, clock = TIMEOUTS_OF_KEEP_ALIVE * self.spec.timeout, asyncio.get_running_loop().time
        with self._failures(events):
            async with asyncio.timeout(patience) as deadline:
                kind = self._sdk.AsyncStream[object]
                async with await client.post(path, body=body, cast_to=object, stream=True, stream_cls=kind) as stream:
                    if not stream.response.headers.get("content-type", "").lower().startswith(STREAM_TYPES):
                        return self._whole(await stream.response.aread())
                    async for event in stream:
                        events.append(event)
                        deadline.reschedule(clock() + patience)
        return events

    def _whole(self, content: bytes) -> dict[str, Json]:
        answer = json.loads(content)
        if not isinstance(answer, dict):
            raise Transient("the answer is not a JSON object.", billed=True)
        if answer.get("error") and not (answer.get("choices") or answer.get("output")):
            raise self.refusal_within(answer, billed=False)
        return answer

    def refusal_within(self, error: Json, *, billed: bool) -> Refusal:
        return Refusal(status_within(error), self.hide_key(json.dumps(error)), billed=billed)

    @contextmanager
    def _failures(self, events: list[Json] | None = None) -> Iterator[None]:
        """Turn the SDK's errors into Refusal and Transient. A request that reached the model may be billed."""
        import httpx2

        sdk = self._sdk
        try:
            yield
        except (sdk.APIConnectionError, httpx2.RequestError, TimeoutError) as error:
            cause = error.__cause__ or error if isinstance(error, sdk.APIConnectionError) else error
            said = self.hide_key(str(cause)).rstrip(".") or type(cause).__name__
            if isinstance(cause, httpx2.ConnectError | httpx2.ConnectTimeout | httpx2.ProxyError):
                raise Transient(f"cannot reach {self._client.base_url} ({said}). Is the server running?") from None
            if isinstance(error, sdk.APITimeoutError | httpx2.TimeoutException | TimeoutError):
                slow = f"no answer in {self.spec.timeout:g} s. If the model is only slow, raise its timeout."
                raise Transient(slow, billed=True) from None
            raise Transient(f"the connection broke ({said}).", billed=True) from None
        except sdk.APIError as error:
            response = getattr(error, "response", None)
            if response is None or response.is_success:
                raise self.refusal_within(error.body or str(error), billed=bool(events)) from None
            raise Refusal(response.status_code, self.hide_key(response.text), response.headers) from None
        except (json.JSONDecodeError, UnicodeDecodeError):
            raise Transient("the answer is not JSON.", billed=True) from None
        except (Refusal, Transient):
            raise
        except Exception as error:
            if self.spec.provider not in CLOUDS or events:
                raise
            # Credentials are looked up at the first request, by libraries whose errors share no base.
            raise self._unusable(f"Its credentials cannot be used: {error}") from None

    def meaning(self, refusal: Refusal, name: str) -> Exception:
        """What to raise for a refusal of the model `name`: Transient, Outage or InputError."""
        status, variable = refusal.status, self.spec.key_variable
        if status == 402 or (status in (400, 403, 429) and OUT_OF_CREDIT.search(refusal.body)):
            return Outage(f"{name} is out of credit or over its spend limit: {refusal}")
        if status in PASSING or status >= 500:
            return Transient(str(refusal), wait=refusal.wait, crowded=status in CROWDED, limited=status == 429)
        if status in (401, 403) or "api key" in refusal.reason.lower():
            fix = f"Check the key in {variable}." if variable else "Name the key's variable in api_key_env."
            fix = "Check the cloud's credentials." if self.spec.provider in CLOUDS and not variable else fix
        elif status == 404:
            fix = "The model may be retired or misspelt" + (
                ", or base_url may lack /v1." if self.spec.base_url else "."
            )
        elif status < 400:
            fix = "Set base_url to the address that it redirects to."
        else:
            fix = "Check the model's settings."
        return InputError(f"{name} was refused ({refusal}). {fix}", key=self.key)

    def hide_key(self, text: str) -> str:
        """Servers echo keys in errors. A key of a few letters is a dummy, and hiding it would mangle ordinary words."""
        for secret in self._secrets:
            text = text.replace(secret, "[key]") if len(secret) >= 8 else text
        return text

    async def aclose(self) -> None:
        client, self._client = self._client, None
        if client is not None:
            await client.close()

    def connect(self) -> Any:
        """The SDK's client. Raises InputError where a key or a setting is missing."""
        if self._client is not None:
            return self._client
        import httpx2

        spec = self.spec
        values = {name: self._read(name) for name in spec.variables}
        self._secrets = list(values.values())
        self._sdk = import_module(sdk_name(spec.provider, spec.model))
        headers, query = (_filled(given, values) for given in (spec.headers, spec.query))
        secret = values.get(spec.key_variable or "", "")
        timeout = httpx2.Timeout(spec.timeout, connect=min(spec.timeout, SECONDS_TO_CONNECT))
        options = {"max_retries": 0, "timeout": timeout, "default_headers": headers, "default_query": query}
        address = spec.base_url or PROVIDERS[spec.provider].address
        if spec.provider == "azure":
            address = address or os.environ.get("AZURE_OPENAI_ENDPOINT", "").strip().rstrip("/")
        if address:
            options["http_client"] = self._private_transport(address, secret, headers)
        try:
            self._client = make_client(spec.provider, spec.model, address, secret, options)
        except (Unconfigured, ValueError, getattr(self._sdk, "OpenAIError", ValueError)) as error:
            raise self._unusable(str(error)) from None
        return self._client

    def _unusable(self, why: str) -> InputError:
        return InputError(f"{self.spec.name} cannot be reached. {self.hide_key(why).rstrip('.')}.", key=self.key)

    def _read(self, variable: str) -> str:
        if not (value := os.environ.get(variable, "").strip()):
            raise InputError(f"The environment variable {variable} is not set. Put the key in it.", key=self.key)
        if not (value.isascii() and value.isprintable()):
            raise InputError(f"{variable} holds a character that no key has. Copy the key again.", key=self.key)
        return value

    def _private_transport(self, address: str, secret: str, headers: Mapping[str, str]) -> Any:
        import httpx2

        async def strip_headers(request: httpx2.Request) -> None:
            for header in [name for name in request.headers if name not in PLAIN_HEADERS]:
                del request.headers[header]
            if secret and self.spec.provider in ("anthropic", "azure"):
                request.headers["x-api-key" if self.spec.provider == "anthropic" else "api-key"] = secret
            elif secret:
                request.headers["authorization"] = f"Bearer {secret}"
            request.headers.update(headers)

        return httpx2.AsyncClient(
            # A cloud's client signs the headers that it sends.
            event_hooks={"request": [] if self.spec.provider in CLOUDS else [strip_headers]},
            follow_redirects=False,
            trust_env=not is_local(address),
            limits=httpx2.Limits(max_connections=None, max_keepalive_connections=None),
        )


def _filled(given: Mapping[str, str], values: Mapping[str, str]) -> dict[str, str]:
    return {name: VARIABLE.sub(lambda found: values[found[1]], text) for name, text in given.items()}


def is_local(url: str) -> bool:
    host = urlsplit(url).hostname or ""
    try:
        return ipaddress.ip_address(host).is_loopback
    except ValueError:
        return host == "localhost"
