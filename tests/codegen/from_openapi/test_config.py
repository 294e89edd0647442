"""The config of a generated provider, against servers on loopback."""

import base64
import contextlib
import json
import shutil
import ssl
import subprocess
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import parse_qs

import pytest

from purvey.testing import Harness, OperationFailed
from purvey_codegen.from_openapi.memory import import_package
from tests.codegen.from_openapi.support import NUMBER, TEXT, document, guess, operation, saved, thing
from tests.codegen.from_openapi.survey import convert

PATHS = {"/status": {"get": operation(None, thing(text=TEXT))}}
STATUS = "acme:index:getStatus"


@contextlib.contextmanager
def serving(answer, tls=None):
    class Handler(BaseHTTPRequestHandler):
        def do_GET(self):
            self.body = self.rfile.read(int(self.headers["Content-Length"] or 0)).decode()
            status, reply = answer(self)
            self.send_response(status)
            self.send_header("Content-Length", str(len(data := json.dumps(reply).encode())))
            self.end_headers()
            self.wfile.write(data)

        do_POST = do_PUT = do_DELETE = do_GET

        def log_message(self, *arguments):
            pass

    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as http:
        http.socket = tls.wrap_socket(http.socket, server_side=True) if tls else http.socket
        threading.Thread(target=http.serve_forever, args=[0.05], daemon=True).start()
        try:
            yield f"http{'s' if tls else ''}://127.0.0.1:{http.server_port}"
        finally:
            http.shutdown()


def provider(folder, schemes, **more):
    return import_package("acme", guess(folder, PATHS, components={"securitySchemes": schemes}, **more)).provider


def test_several_keys_and_fixed_headers(tmp_path, monkeypatch):
    def answer(request):
        found = [request.path, *map(request.headers.get, ["X-Api-Key", "X-App-Key", "Cookie", "X-Tenant"])]
        return 200, {"text": " ".join(found).upper()}

    keys = {"X-Api-Key": "header", "X-App-Key": "header", "token": "query", "team": "query", "session": "cookie"}
    schemes = {name: {"type": "apiKey", "in": place, "name": name} for name, place in keys.items()}
    config = {"api_key": "a", "app_key": "b", "token_query": "c", "team": "d", "plain_headers": {"X-Tenant": "f"}}
    monkeypatch.setenv("ACME_SESSION", "e")
    with serving(answer) as url, Harness(provider(tmp_path, schemes), config=config | {"base_url": url}) as harness:
        assert harness.call(STATUS, {}).value.text == "/STATUS?TOKEN=C&TEAM=D A B SESSION=E F"


def test_a_secret_header_is_in_no_message_and_a_plain_one_may_be_in_an_id(tmp_path):
    def answer(request):
        if request.path == "/boxes/other":
            return 403, {"message": f"{request.headers['X-Pass']} may not"}
        if request.command != "GET":
            exists[request.path] = request.command == "PUT"
        return 404 if request.command == "GET" and not exists.get(request.path) else 200, {"size": 1}

    box, exists = thing(size=NUMBER), {}
    item = {"put": operation(box), "get": operation(None, box), "delete": operation()}
    package = import_package("acme", guess(tmp_path, {"/boxes/{name}": item})).provider
    config = {"headers": [{"name": "X-Pass", "value": "open-sesame"}], "plain_headers": {"X-Tenant": "wonderland"}}
    with serving(answer) as url, Harness(package, config=config | {"base_url": url}) as harness:
        assert harness.up("acme:index:Box", {"name": "wonderland", "size": 1}).id == "wonderland"
        with pytest.raises(OperationFailed, match="may not") as failure:
            harness.up("acme:index:Box", {"name": "other"}, name="other")
    assert "open-sesame" not in str(failure.value)


CLIENT = {"client_id": "me", "client_secret": "hush hush"}
OAUTH = {"it": {"type": "oauth2", "flows": {"clientCredentials": {"tokenUrl": "/token", "scopes": {"admin": ""}}}}}


@pytest.mark.parametrize(("lifetime", "issued"), [({"expires_in": 3600}, 2), ({}, 2), ({"expires_in": 1}, 3)])
def test_client_credentials_are_renewed(tmp_path, lifetime, issued):
    def answer(request):
        if request.path != "/token":
            known = request.headers["Authorization"] == f"Bearer {tokens[-1]}"
            return 200 if known else 401, {"text": "fine"}
        assert request.headers["Authorization"] == "Basic " + base64.b64encode(b"me:hush hush").decode()
        assert parse_qs(request.body) == {"grant_type": ["client_credentials"], "scope": ["admin"]}
        tokens.append(f"token-{len(tokens)}")
        return 200, {"access_token": tokens[-1], **lifetime}

    tokens, made = [], provider(tmp_path, OAUTH, security=[{"it": ["admin"]}])
    with serving(answer) as url, Harness(made, config=CLIENT | {"base_url": url}) as harness:
        harness.call(STATUS, {})
        harness.call(STATUS, {})
        tokens[-1] = "revoked"
        assert harness.call(STATUS, {}).value.text == "fine"
    assert len(tokens) == issued


def test_a_refused_client_gets_the_cause(tmp_path):
    with (
        serving(lambda request: (401, {"error": "invalid_client"})) as url,
        Harness(provider(tmp_path, OAUTH), config=CLIENT | {"base_url": url}) as harness,
        pytest.raises(OperationFailed, match=r"/token gave no token.*invalid_client"),
    ):
        harness.call(STATUS, {})


@pytest.mark.skipif(not shutil.which("openssl"), reason="needs openssl to make certificates")
def test_a_private_authority_and_a_client_certificate(tmp_path):
    for name in ("server", "client"):
        options = f"-keyout {name}.key -out {name}.pem -subj /CN={name} -addext subjectAltName=IP:127.0.0.1"
        command = f"openssl req -x509 -nodes -newkey ec -pkeyopt ec_paramgen_curve:prime256v1 {options}"
        subprocess.run(command.split(), cwd=tmp_path, check=True, capture_output=True)
    tls = ssl.create_default_context(ssl.Purpose.CLIENT_AUTH, cafile=tmp_path / "client.pem")
    tls.load_cert_chain(tmp_path / "server.pem", tmp_path / "server.key")
    tls.verify_mode = ssl.CERT_REQUIRED

    def call(**files):
        config = {key: str(tmp_path / name) for key, name in files.items()} | {"base_url": url}
        with Harness(provider(tmp_path, {}), config=config) as harness:
            return harness.call(STATUS, {}).value.text

    client = {"client_cert_file": "client.pem", "client_key_file": "client.key"}
    with serving(lambda request: (200, {"text": request.connection.getpeercert()["subject"][0][0][1]}), tls) as url:
        assert call(ca_file="server.pem", **client) == "client"
        with pytest.raises(OperationFailed, match="CERTIFICATE_VERIFY_FAILED"):
            call(**client)
        with pytest.raises(OperationFailed, match=r"caFile .*missing\.pem cannot be used"):
            call(ca_file="missing.pem")


@pytest.mark.parametrize("key", ["access_token", "accessToken"])
def test_no_message_has_the_access_token(tmp_path, key):
    def answer(request):
        if request.path == "/token":
            return 200, {key: "fresh-token"}
        return 403, {"message": f"{request.headers['Authorization']} may not"}

    with (
        serving(answer) as url,
        Harness(provider(tmp_path, OAUTH), config=CLIENT | {"base_url": url}) as harness,
        pytest.raises(OperationFailed, match=r"may not|no access_token") as failure,
    ):
        harness.call(STATUS, {})
    assert "fresh-token" not in str(failure.value)


@pytest.mark.engine
def test_the_stack_holds_no_header_in_clear(stack, tmp_path):
    def answer(request):
        return 200, {"text": str(request.headers["X-Pass"] == "open-sesame")}

    convert(saved(document(PATHS), tmp_path), "acme", tmp_path / "acme")
    stack.install("acme", tmp_path / "acme/__main__.py")
    with serving(answer) as url:
        config = {"baseUrl": url, "headers": [{"name": "X-Pass", "value": "open-sesame"}]}
        call = {"function": STATUS, "options": {"provider": "${api}"}, "return": "text"}
        stack.yaml(
            {"api": {"type": "pulumi:providers:acme", "properties": config}}, outputs={"sent": {"fn::invoke": call}}
        )
        stack.up()
    assert stack.outputs() == {"sent": "True"}
    assert "open-sesame" not in stack.everything_stored()
