"""A platform team's component library. An Environment holds a Service, which holds signed ConfigFiles."""

import functools
from enum import Enum
from ipaddress import IPv4Network
from typing import Annotated, Any

import pulumi
import pulumi_files as files
from pulumi import Output
from pydantic import Field

from purvey import Component, Input, Model, Provider, Secret, method, to_input

provider = Provider("platform", version="0.1.0", description="Environments of services, as signed files on disk.")


class ConfigFileArgs(Model):
    path: Input[str]
    values: dict[str, Input[Any]]
    """What the file holds, as JSON."""


@provider.component
class ConfigFile(Component[ConfigFileArgs]):
    """A JSON file, and beside it a signature made with the key of the `files` provider."""

    path: Output[str]
    signature: Output[str]

    def construct(self, args: ConfigFileArgs) -> None:
        name, text = self.context.name, Output.json_dumps(args.values, sort_keys=True)
        self.path = files.File(f"{name}-json", path=args.path, content=text).path
        self.signature = files.sign_output(text=text).hex
        files.File(f"{name}-signature", path=Output.concat(self.path, ".sig"), content=self.signature)

    @method
    def is_signed_as(self, signature: Input[str]) -> Output[bool]:
        """Whether the file has this signature."""
        return Output.all(self.signature, signature).apply(lambda both: both[0] == both[1])


class Size(Enum):
    SMALL = "small"
    LARGE = "large"


class Network(Model):
    port: Annotated[int, Field(gt=0, lt=65536)] = 8080
    allowed_range: IPv4Network
    """The addresses that may connect."""


class Login(Model):
    user: Input[str]
    password: Secret[Input[str]]


class ServiceArgs(Model):
    folder: Input[str]
    size: Size = Size.SMALL
    network: Network
    database: Input[Login]


class Job(Model):
    path: Input[str]


@provider.component
class Service(Component[ServiceArgs]):
    """A service's settings, and its jobs."""

    folder: Output[str]
    url: Output[str]
    config: Output[ConfigFile]

    def construct(self, args: ServiceArgs) -> None:
        name = self.context.name
        self.folder = Output.from_input(args.folder)
        self.url = Output.from_input(f"http://{name}.internal:{args.network.port}")
        database = Output.from_input(args.database).apply(lambda login: f"db://{login.user}:{login.password}@db")
        values = {"size": to_input(args.size), "network": to_input(args.network), "database": database}
        path = Output.concat(self.folder, f"/{name}.json")
        self.config = Output.from_input(ConfigFile.new(f"{name}-config", ConfigFileArgs(path=path, values=values)))

    @method
    def add_job(self, name: str, command: Input[str]) -> Job:
        """Adds a job. Its file is signed with the same key as the service's own."""
        job = f"{self.context.name}-{name}"
        path = Output.concat(self.folder, f"/{job}.json")
        return Job(path=ConfigFile.new(job, ConfigFileArgs(path=path, values={"command": command})).path)


@functools.cache
def policy_file() -> files.File:
    """The policy that all environments share. The cache makes it one resource, which belongs to none of them."""
    path = pulumi.Config().get("policyFile") or "policy.txt"
    return files.File("platform-policy", path=path, content="Every file is signed with its environment's key.\n")


class EnvironmentArgs(ServiceArgs):
    signing_key: Secret[Input[str]]
    """The key that signs every file of this environment."""


@provider.component
class Environment(Component[EnvironmentArgs]):
    """A service whose files are signed with a key of the environment's own."""

    api: Output[Service]
    url: Output[str]
    policy: Output[str]
    """The path of the policy file, which is the same for every environment."""

    def construct(self, args: EnvironmentArgs) -> None:
        name = self.context.name
        self.policy = policy_file().path
        # An explicit provider, so that this environment's files are signed with its own key. The `providers` option
        # below passes it down to every resource inside the service.
        signer = files.Provider(f"{name}-signer", signing_key=args.signing_key)
        api = Service.new(
            f"{name}-api",
            ServiceArgs(folder=args.folder, size=args.size, network=args.network, database=args.database),
            opts=pulumi.ResourceOptions(providers=[signer]),
        )
        self.api, self.url = Output.from_input(api), api.url

    @method
    def link(self, page: Input[str]) -> Output[str]:
        """The address of one of the service's pages."""
        return Output.concat(self.url, "/", page)


if __name__ == "__main__":
    provider.main()
