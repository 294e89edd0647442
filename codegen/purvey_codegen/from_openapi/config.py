"""Writes the generated provider's config class, which makes the HTTP client from the address and the credentials."""

from urllib.parse import urlsplit

from purvey_codegen.from_openapi.plan import Plan
from purvey_codegen.from_schema.files import import_from
from purvey_codegen.from_schema.names import snake
from purvey_codegen.from_schema.text import INDENT, docstring, string

Lines = list[str]

_HEADER = '''\
class ProviderHeader(Model):
    """A header that may hold a credential."""

    name: str
    value: Secret[str]'''

_TRUST = """\
def _trust(self) -> ssl.SSLContext | bool:
    if not (self.ca_file or self.client_cert_file):
        return True
    context = httpx.create_ssl_context()
    try:
        if self.ca_file:
            context.load_verify_locations(self.ca_file)
    except OSError as failure:
        raise ProviderError(f"caFile {self.ca_file} cannot be used: {failure}") from None
    try:
        if self.client_cert_file:
            # With no password, OpenSSL would ask the terminal for that of an encrypted key.
            context.load_cert_chain(self.client_cert_file, self.client_key_file, password="")
    except OSError as failure:
        raise ProviderError(f"clientCertFile {self.client_cert_file} or its key cannot be used: {failure}") from None
    return context"""

_TOKENS = '''\
class _Tokens(httpx_auth.OAuth2ClientCredentials):
    """Gets a new token when the old one expires, and when the API refuses it."""

    def request_new_token(self) -> tuple[str, str, int]:
        try:
            # A token that comes with no lifetime is used for five minutes.
            key, token, lifetime, *_ = *super().request_new_token(), 300
            return key, token, lifetime
        except httpx_auth.GrantNotProvided:
            # The library's message has the whole reply, which may hold a token under another key.
            raise ProviderError(f"{self.token_url} answered with no access_token") from None
        except (httpx_auth.HttpxAuthException, httpx.HTTPError, ValueError) as failure:
            raise ProviderError(f"{self.token_url} gave no token for the client: {failure}") from None

    def auth_flow(self, request: httpx.Request) -> Generator[httpx.Request, httpx.Response, None]:
        if (yield next(super().auth_flow(request))).status_code == 401:
            httpx_auth.OAuth2.token_cache.clear()
            yield from super().auth_flow(request)'''

_OAUTH = """\
if self.client_id:
    if not (self.client_secret and self.token_url):
        raise ProviderError("clientId needs a clientSecret and a tokenUrl")
    url = str(httpx.URL(str(http.base_url)).join(self.token_url))
    issuer = httpx.Client(verify=trust)
    http.auth = _Tokens(url, self.client_id, self.client_secret, scope=self.scopes, client=issuer)"""


def config_source(name: str, plan: Plan) -> tuple[list[Lines], list[Lines]]:
    """The sections of imports and the statements that define `Config`. They expect a `router`."""
    fields: Lines = []

    def setting(key: str, about: str, hint: str = "Secret[str] | None", default: str = "None", more: str = "") -> None:
        annotation = f"Annotated[{hint}, Env({string(f'{snake(name)}_{key}'.upper())}){more}]"
        fields.extend([f"{key}: {annotation}" + (f" = {default}" if default else ""), *docstring(about, "")])

    url = urlsplit(plan.base_url)
    about = "The API's address." + (f" With no path, {url.path} is added." if url.path else "")
    setting(
        "base_url",
        about,
        "str",
        string(plan.base_url) if url.netloc else "",
        ', Field(pattern="^https?://[^/@]+(/|$)")',
    )
    client = [
        "trust = self._trust()",
        "headers = (self.plain_headers or {}) | {it.name: it.value for it in self.headers or ()}",
        "http = httpx.Client(base_url=self.base_url, headers=headers, verify=trust, timeout=60)",
    ]
    if url.path:
        client += [
            'if http.base_url.path == "/":',
            f"{INDENT}http.base_url = http.base_url.copy_with(path={string(url.path)})",
        ]
    for key, it in (({"api_key": plan.api_key} if plan.api_key else {}) | plan.more_keys).items():
        setting(key, f"What to send, as it is, in the {it.place} named {it.name}.")
        forms = {
            "header": f"http.headers[{string(it.name)}] = self.{key}",
            "cookie": f"http.cookies[{string(it.name)}] = self.{key}",
            "query": f"http.params = http.params.set({string(it.name)}, self.{key})",
        }
        client += [f"if self.{key}:", INDENT + forms[it.place]]
    if plan.token:
        setting("token", "A bearer token.")
        client += ["if self.token:", f'{INDENT}http.headers["Authorization"] = f"Bearer {{self.token}}"']
    if plan.basic:
        setting("username", "The user, for basic authentication.", "str | None")
        setting("password", "That user's password.")
        client += ["if self.username:", f'{INDENT}http.auth = (self.username, self.password or "")']
    if plan.oauth:
        setting("client_id", "The client, for OAuth 2 client credentials.", "str | None")
        setting("client_secret", "That client's secret.")
        setting("token_url", "Where the client gets its tokens.", "str", string(plan.oauth.token_url))
        setting("scopes", "The scopes to ask for, with spaces between.", "str", string(" ".join(plan.oauth.scopes)))
        client += _OAUTH.splitlines()
    setting("ca_file", "The path of a PEM file with further certificate authorities to trust.", "str | None")
    setting("client_cert_file", "The path of a PEM file with a client certificate.", "str | None")
    setting("client_key_file", "The path of that certificate's key, if it has a file of its own.", "str | None")
    setting("headers", "Headers to send with every request. Their values are secret.", "list[ProviderHeader] | None")
    # No ID may contain a secret, and an ID often contains the name of a tenant.
    setting("plain_headers", "Further headers that anyone may see, such as a tenant's name.", "dict[str, str] | None")

    method = ["def client(self) -> httpx.Client:", *(INDENT + line for line in [*client, "return http"])]
    body = [*fields, "", *method, "", *_TRUST.splitlines()]
    config = ["@router.config", "class Config(Model):", *(line and INDENT + line for line in body)]
    imports = [
        ["from __future__ import annotations"],
        [
            "import ssl",
            *(["from collections.abc import Generator"] if plan.oauth else []),
            "from typing import Annotated",
        ],
        [
            "import httpx",
            *(["import httpx_auth"] if plan.oauth else []),
            *import_from("purvey", ["Env", "Model", "ProviderError", "Router", "Secret"]),
            "from pydantic import Field",
        ],
    ]
    return imports, [_HEADER.splitlines(), config, *([_TOKENS.splitlines()] if plan.oauth else [])]
