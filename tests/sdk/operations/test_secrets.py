import json
import logging
import threading
from typing import Annotated
from urllib.parse import quote
from uuid import UUID

import pydantic
import pytest
from pydantic import AfterValidator, Field

from purvey import DependsOn, Model, ProviderError, Secret
from purvey._server.status import Rejection
from tests.sdk.operations.helpers import serve
from tests.support.plugin import public, secret

HIDDEN = 'correct horse/battery"staple'


class Login(Model):
    user: str = "u"
    password: Secret[str] | None = None


class Args(Model):
    login: Login | None = None
    pin: Secret[int] | None = None
    note: str | None = None
    hosts: list[str] | None = None
    env: dict[str, str] | None = None


class StoredLogin(Model):
    user: str
    password: str | None = Field(None, alias="pass")


class State(Model):
    login: StoredLogin | None = None
    pin: int | None = None
    note: str | None = None
    hosts: list[str] | None = None
    env: dict[str, str] | None = None
    digest: Annotated[str | None, DependsOn("note")] = None
    url: str | None = None


def state_of(args, **more):
    return State(**args.model_dump(), digest=args.note and f"#{len(args.note)}", **more)


def plugin_with(**handlers):
    defaults = {
        "create": lambda self, args: ("id", state_of(args)),
        "update": lambda self, id, args, state: state_of(args),
    }
    return serve(Args, State, **defaults | handlers)


def given(values):
    return {key: value for key, value in public(values).items() if value is not None}


NEWS = {
    "login": {"password": "p"},
    "pin": 7,
    "note": secret("n"),
    "hosts": ["a", secret("b")],
    "env": {"a": "1", "b": secret("2")},
}
OUTPUTS = {
    "login": {"user": "u", "pass": secret("p")},
    "pin": secret(7),
    "note": secret("n"),
    "hosts": secret(["a", "b"]),
    "env": {"a": "1", "b": secret("2")},
    "digest": secret("#1"),
}


def test_secrets_carry_from_inputs_to_a_state_that_declares_none():
    stored = plugin_with().create(NEWS)
    assert stored["inputs"] == NEWS | {"login": {"user": "u", "password": secret("p")}, "pin": secret(7)}
    assert given(stored["outputs"]) == OUTPUTS


def test_they_carry_into_the_state_of_an_incomplete_resource():
    def create(self, args):
        self.context.checkpoint("id", state_of(args))
        raise ProviderError("no")

    assert given(plugin_with(create=create).fail_create(NEWS)[0]["outputs"]) == OUTPUTS


def test_drifted_secrets_stay_secret_in_refreshed_inputs_and_outputs():
    drifted = State(
        login=StoredLogin(user="u", password="q"), pin=8, note="m", hosts=["c", "a"], env={"B": "2"}, digest="#2"
    )
    plugin = plugin_with(read=lambda self, id, state: drifted)
    refreshed = plugin.refresh(plugin.create(NEWS))
    shared = {"pin": secret(8), "note": secret("m"), "hosts": secret(["c", "a"]), "env": secret({"B": "2"})}
    assert refreshed["inputs"] == shared | {"login": {"user": "u", "password": secret("q")}}
    assert given(refreshed["outputs"]) == shared | {"login": {"user": "u", "pass": secret("q")}, "digest": secret("#2")}


def test_an_import_marks_what_the_inputs_declare():
    imported = plugin_with(
        read=lambda self, id, state: State(pin=7, login=StoredLogin(user="u", password="p"))
    ).import_("id")
    assert imported["inputs"] == {"pin": secret(7), "login": {"user": "u", "password": secret("p")}}
    assert given(imported["outputs"]) == {"pin": secret(7), "login": {"user": "u", "pass": secret("p")}}


def test_an_output_that_was_stored_secret_stays_so():
    plugin = plugin_with()
    assert plugin.update(plugin.create({"note": secret("n")}), {"note": "m"})["outputs"]["note"] == secret("m")


def test_an_input_that_turns_secret_has_its_outputs_rewritten_with_no_handler_called():
    plugin = plugin_with(update=None)
    stored, news = plugin.create({"note": "n", "env": {"b": "2"}}), {"note": secret("n"), "env": {"b": secret("2")}}
    assert plugin.changes(stored, news) == {} and not plugin.diff(stored, news).replaces
    rewritten = plugin.update(stored, news)
    assert given(rewritten["outputs"]) == news | {"digest": secret("#1")}
    assert plugin.changes(rewritten, news) is None


def test_an_output_that_quotes_a_secret_is_stored_as_one():
    plugin = plugin_with(create=lambda self, args: ("id", state_of(args, url=f"db://{args.note}@host")))
    assert plugin.create({"note": secret("123")})["outputs"]["url"] == "db://123@host"
    assert plugin.log.lines == []
    assert plugin.create({"note": secret("12345678")})["outputs"]["url"] == secret("db://12345678@host")
    assert [message for _, message in plugin.log.lines] == [
        "the output 'url' contains a secret, so it is stored as one; declare it as Secret[...]",
    ]


@pytest.mark.parametrize(("url", "is_secret"), [("pin1", True), ("db://a:pin1@host", True), ("pin12 spin1", False)])
def test_a_short_secret_is_found_as_a_whole_word(url, is_secret):
    plugin = plugin_with(create=lambda self, args: ("id", state_of(args, url=url)))
    assert plugin.create({"note": secret("pin1")})["outputs"]["url"] == (secret(url) if is_secret else url)


@pytest.mark.parametrize(("form", "note"), [("id:{}", "12345678"), ("{}", "Hush")])
def test_an_id_that_quotes_a_secret_is_stored_encrypted_and_can_be_deleted(form, note):
    deleted = []
    plugin = plugin_with(
        create=lambda self, args: (form.format(args.note).lower(), state_of(args)),
        read=lambda self, id, state: state,
        delete=lambda self, id, state: deleted.append(id),
    )
    stored, reason = plugin.fail_create({"note": secret(note)})
    stored = plugin.refresh(stored)
    assert "ID contains a secret" in reason and note not in reason
    assert (stored["id"], stored["outputs"]["__id"]) == ("[secret]", secret(form.format(note).lower()))
    assert plugin.diff(stored, {"note": note}).replaces
    plugin.delete(stored)
    assert deleted == [form.format(note).lower()]


def test_a_secret_whose_text_is_public_anyway_may_be_in_an_id():
    class Login(pydantic.BaseModel):
        user: str
        password: str

    plugin = serve(Login, create=lambda self, args: (args.user, args))
    assert plugin.create({"user": "postgres", "password": secret("postgres")})["id"] == "postgres"


class Strict(pydantic.BaseModel):
    number: int


def test_logs_and_tracebacks_are_masked(caplog):
    def create(self, args):
        logging.info("%r %s %s %s", args, json.dumps(args.note), quote(args.note), args.pin)
        thread = threading.Thread(target=logging.warning, args=("from a thread: %s", args.note))
        thread.start()
        thread.join()
        self.context.status(args.note)
        try:
            Strict(number=args.note * 3)
        except ValueError as error:
            logging.exception("failed")
            raise RuntimeError(f"rejected {args.note.encode()}") from error

    plugin = plugin_with(create=create)
    with pytest.raises(Rejection) as caught:
        plugin.create({"note": secret(HIDDEN), "pin": 4711})
    text = "\n".join([caught.value.message, caplog.text, *(message for _, message in plugin.log.lines)])
    assert len(plugin.log.lines) == 4 and "rejected b'[secret]'" in text
    assert not [word for word in ("correct", "horse", "battery", "staple", "4711") if word in text]


def refuse(value):
    raise ValueError(f"{value} is too weak")


class Guarded(Model):
    password: Annotated[Secret[str], AfterValidator(refuse)] | None = None
    keys: Secret[dict[str, int]] | None = None
    key: Secret[UUID] | None = None
    login: Login | None = None
    size: int | None = None


@pytest.mark.parametrize(
    ("news", "failure"),
    [
        ({"password": HIDDEN}, ("", "password: [secret] is too weak")),
        ({"keys": {HIDDEN: "x"}}, ("", 'keys["*"]: expected an integer, got a string')),
        ({"key": "zebra"}, ("", "key: Input should be a valid UUID")),
        ({"login": HIDDEN}, ("", "login: expected an object, got a string")),
        ({"pasword": HIDDEN}, ("", "pasword: unknown property; did you mean 'password'?")),
        ({"size": "big"}, ("size", "expected an integer, got a string")),
    ],
)
def test_a_failure_never_leads_the_engine_to_print_a_secret(news, failure):
    assert serve(Guarded).failures(news) == [failure]


def test_what_shares_a_list_with_a_secret_does_not_spread_secrecy():
    class Args(Model):
        logins: list[Login]

    class State(Args):
        url: str

    def made(logins):
        return State(logins=logins, url=f"db://{logins[0].user}")

    plugin = serve(
        Args,
        State,
        create=lambda self, args: ("app_reader", made(args.logins)),
        read=lambda self, id, state: made([Login(user=id, password="p")]),
    )
    news = {"logins": [{"user": "app_reader", "password": "p"}]}
    for stored in (plugin.create(news), plugin.import_("app_reader")):
        assert plugin.changes(stored, news) is None and stored["outputs"]["url"] == "db://app_reader"
        assert plugin.changes(stored, {"logins": [{"user": "x", "password": "p"}]}) == {"logins[0].user": "UPDATE"}
    assert plugin.log.lines == []


def test_a_secret_that_its_type_decodes_is_known_in_both_forms():
    class Args(Model):
        key: Secret[pydantic.Base64Str]

    class State(Model):
        url: str

    def create(self, args):
        logging.info("key %s", args.key)
        return "id", State(url=f"db://{args.key}")

    plugin = serve(Args, State, create=create)
    assert plugin.create({"key": "aHVudGVyMmh1bnRlcjI="})["outputs"]["url"] == secret("db://hunter2hunter2")
    assert plugin.log.lines[0] == ("INFO", "key [secret]")
