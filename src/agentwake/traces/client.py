"""Posting to an OTLP/HTTP endpoint, with the retries that the protocol allows and no others."""

import gzip
import random
import re
from collections.abc import Callable
from time import monotonic, sleep
from urllib.parse import unquote, urlsplit
from urllib.request import getproxies, proxy_bypass

import urllib3
from urllib3.exceptions import (
    ConnectTimeoutError,
    HTTPError,
    InvalidHeader,
    ProtocolError,
    ProxyError,
)

from agentwake.privacy.secrets import scrub
from agentwake.traces.endpoint import Endpoint
from agentwake.traces.failures import DeliveryError, TooLargeError
from agentwake.version import __version__

_ATTEMPTS = 7
_FIRST_WAIT_SECONDS = 0.2
_RETRIED_STATUSES = (429, 502, 503, 504)
_MAX_REPLY_BYTES = 4 << 20
_QUOTED_CHARACTERS = 200
_LOOPBACK = ("localhost", "127.0.0.1", "::1")


class _PassingError(DeliveryError):
    """Another attempt may succeed."""


class Client:
    """`patience` is the most seconds that retrying one request may take."""

    def __init__(self, endpoint: Endpoint, warn: Callable[[str], None], patience: float) -> None:
        self.endpoint, self._warn, self._patience = endpoint, warn, patience
        self._pool = _pool(endpoint)
        self._headers = {
            "user-agent": f"agentwake/{__version__}",
            **endpoint.headers,
            "content-type": endpoint.encoding.content_type,
            **({"content-encoding": "gzip"} if endpoint.gzip else {}),
        }

    def post(self, body: bytes) -> int:
        """Returns how many items the backend rejected, which must not be sent again."""
        if self.endpoint.gzip:
            body = gzip.compress(body, compresslevel=3)
        deadline, attempt = monotonic() + self._patience, 0
        while True:
            try:
                return self._attempt(body)
            except _PassingError as failure:
                wait = failure.retry_after or _FIRST_WAIT_SECONDS * 2**attempt * _jitter()
                attempt += 1
                if attempt == _ATTEMPTS or monotonic() + wait > deadline:
                    raise
                if wait > 1:
                    self._warn(f"{failure}; trying again in {wait:.0f} s")
                sleep(wait)

    def _attempt(self, body: bytes) -> int:
        name = self.endpoint.name
        try:
            response = self._pool.request(
                "POST", self.endpoint.url, body, headers=self._headers, preload_content=False
            )
            reply = response.read(_MAX_REPLY_BYTES)
            if len(reply) == _MAX_REPLY_BYTES:
                response.close()
            response.release_conn()
        except HTTPError as error:
            # After a timeout the backend may well have the request, so that is not tried again.
            may_pass = isinstance(error, ConnectTimeoutError | ProtocolError | ProxyError)
            kind = _PassingError if may_pass else DeliveryError
            raise kind(f"cannot deliver to {name}: {_cause(error)}") from error
        is_page = "html" in response.headers.get("content-type", "")
        if 200 <= response.status < 300 and not is_page:
            rejected, remark = self.endpoint.encoding.partial_success(reply)
            if remark:
                self._warn(f"{name} says: {self._quoted(remark)}")
            return rejected
        message = f"{name} answered {response.status} {self._quoted(response.reason or '')}"
        if not is_page and (text := self._quoted(_readable(reply))):
            message += f": {text}"
        if response.status in _RETRIED_STATUSES:
            wait = _retry_after(response)
            raise _PassingError(message + (f" (Retry-After {wait:.0f} s)" if wait else ""), wait)
        if response.status == 413:
            raise TooLargeError(message)
        if response.status < 300:
            message += " with a web page"
        if response.status in (200, 404, 405) and "/v1/" not in name:
            message += ". An endpoint is a full URL, such as one that ends in /v1/traces"
        raise DeliveryError(message)

    def _quoted(self, text: str) -> str:
        """A backend may repeat the key that it refuses."""
        for value in self.endpoint.headers.values():
            if len(secret := value.rpartition(" ")[2]) >= 8:
                text = text.replace(secret, "<header>")
        return " ".join(scrub(text).split())[:_QUOTED_CHARACTERS]


def _pool(endpoint: Endpoint) -> urllib3.PoolManager:
    options = {
        "retries": False,
        "timeout": endpoint.timeout_seconds,
        "ca_certs": endpoint.certificate,
        "cert_file": endpoint.client_certificate,
        "key_file": endpoint.client_key,
    }
    url = urlsplit(endpoint.url)
    proxy = getproxies().get(url.scheme)
    if not proxy or url.hostname in _LOOPBACK or proxy_bypass(url.netloc):
        return urllib3.PoolManager(**options)  # type: ignore[arg-type]
    proxy = proxy if "://" in proxy else f"http://{proxy}"
    login = unquote(urlsplit(proxy).netloc.rpartition("@")[0])
    headers = urllib3.make_headers(proxy_basic_auth=login or None)
    return urllib3.ProxyManager(proxy, proxy_headers=headers, **options)  # type: ignore[arg-type]


def _jitter() -> float:
    return random.uniform(0.5, 1)


def _retry_after(response: urllib3.BaseHTTPResponse) -> float:
    try:
        return urllib3.Retry().get_retry_after(response) or 0
    except InvalidHeader:
        return 0


def _cause(error: BaseException) -> str:
    """urllib3's own messages are full of the names of its objects."""
    inner = error.__cause__ or next((a for a in error.args if isinstance(a, BaseException)), None)
    return _cause(inner) if inner else getattr(error, "strerror", None) or str(error)


def _readable(reply: bytes) -> str:
    """Plain text as it is, and of a `google.rpc.Status` its message."""
    return re.sub(r"(?s)^(?:\x08.)?\x12\ufffd?.", "", reply.decode(errors="replace"))
