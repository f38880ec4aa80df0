"""The two servers' own clients, set up from the environment alone."""

import os
from typing import Any, NamedTuple
from urllib.parse import urlsplit

from ..utils.errors import InputError
from ..utils.extras import require
from .server import ServerRetriever

# The clients try again at once, which suits a lost connection. A busy server is `server.py`'s job.
_RETRIES = {"max_retries": 3, "retry_on_timeout": True, "retry_on_status": ()}


class _Connection(NamedTuple):
    url: str
    login: tuple[str, str] | None
    api_key: str | None
    ca_certs: str | None
    timeout: float


def _from_environment(server: str) -> _Connection:
    """Read only our own variables. One meant for another program must not receive transcripts."""
    prefix = f"DIALOG_COPY_{server.upper()}_"

    def get(name: str) -> str | None:
        return os.environ.get(prefix + name) or None

    url, user = get("URL") or "", get("USERNAME")
    try:
        parts, timeout = urlsplit(url), float(get("TIMEOUT") or 30)
        port = parts.port or {"http": 80, "https": 443}.get(parts.scheme)
    except ValueError:
        raise InputError(f"{prefix}URL or {prefix}TIMEOUT is not valid.") from None
    if parts.scheme not in ("http", "https") or not parts.hostname:
        raise InputError(
            f"The {server} back end needs a server: set {prefix}URL, as in http://localhost:9200. "
            "`dialog-copy cases index DIR --retriever bm25` frees a model from needing one."
        )
    if not parts.port:
        url = parts._replace(netloc=f"{parts.netloc}:{port}").geturl()
    if get("API_KEY") and (user or parts.username):
        raise InputError(f"Give a login or {prefix}API_KEY, not both.")
    login = (user, get("PASSWORD") or "") if user else None
    return _Connection(url, login, get("API_KEY"), get("CA_CERTS"), timeout)


class ElasticsearchRetriever(ServerRetriever):
    name = "elasticsearch"

    @classmethod
    def connect(cls) -> Any:
        library, to = require("elasticsearch", cls.name), _from_environment(cls.name)
        trust = {"ca_certs": to.ca_certs} if to.ca_certs else {}
        return library.Elasticsearch(
            to.url,
            basic_auth=to.login,
            api_key=to.api_key,
            request_timeout=to.timeout,
            **trust,
            **_RETRIES,
        )


class OpenSearchRetriever(ServerRetriever):
    name = "opensearch"

    @classmethod
    def connect(cls) -> Any:
        library, to = require("opensearchpy", cls.name), _from_environment(cls.name)
        if to.api_key:
            raise InputError("OpenSearch takes no API key: set DIALOG_COPY_OPENSEARCH_USERNAME.")
        return library.OpenSearch(
            to.url, http_auth=to.login, ca_certs=to.ca_certs, timeout=to.timeout, **_RETRIES
        )
