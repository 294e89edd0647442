"""The record of a component's inputs shows no secret that the caller wrote as a plain value."""

import json

from pulumi import Output

from purvey import Component, Input, Model, Provider, Secret


class Login(Model):
    pin: Input[str]


class KeptLogin(Model):
    pin: Secret[str]


class Admin(Model):
    root_password: Input[str]


class Args(Model):
    team: Input[str]
    code: Secret[Input[str]]
    url: Input[str]
    login: Login
    admins: list[Admin]


class Store(Component[Args]):
    login: Output[KeptLogin]

    def construct(self, args):
        self.login = Output.from_input(KeptLogin(pin=args.login.pin))


def test_a_plain_input_that_is_a_secret_elsewhere_is_recorded_as_one(purvey_harness, tmp_path):
    provider = Provider("lib", version="1.0.0")
    provider.component(Store)
    harness = purvey_harness(provider)
    inputs = {"code": "hush-code", "url": "db://hush-code@host", "login": {"pin": "hush-pin"}}
    harness.up(Store, {**inputs, "team": "core", "admins": [{"root_password": "hush-root"}]})
    harness.save(tmp_path / "stack.json")
    saved = json.loads((tmp_path / "stack.json").read_text())["deployment"]["resources"][0]["inputs"]
    assert saved["team"] == "core"
    assert all("plaintext" in value for value in (saved["url"], saved["login"], saved["admins"][0]["rootPassword"]))
