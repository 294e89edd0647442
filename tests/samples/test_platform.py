"""The platform sample, through the real engine and over the generated SDK of the files sample."""

import hashlib
import hmac
import json
import os
import shutil

import pytest

from tests.samples.support import SAMPLES, load, readme_blocks
from tests.support import sdks
from tests.support.stack import is_secret

pytestmark = pytest.mark.engine

PROGRAM = """
    import pulumi
    import pulumi_platform as platform

    inputs = dict(
        folder={folder!r},
        network={{"allowed_range": "10.0.0.0/16"}},
        database={{"user": "app", "password": "db-password"}},
        signing_key="signing-key",
    )
    staging, production = platform.Environment("staging", **inputs), platform.Environment("production", **inputs)
    pulumi.export("policies", [staging.policy, production.policy])
    job = staging.api.apply(lambda api: api.add_job(name="nightly", command="backup"))
    config = staging.api.apply(lambda api: api.config)
    pulumi.export("job", job.path)
    pulumi.export("link", staging.link(page="health").result)
    pulumi.export("forged", config.apply(lambda found: found.is_signed_as(signature="forged").result))
"""


@pytest.fixture(scope="module")
def site(gensdk, tmp_path_factory):
    folder, files = tmp_path_factory.mktemp("sdks"), load("files").schema()
    site = sdks.install_python(gensdk, folder, files)
    platform = sdks.schema_of(SAMPLES / "platform/provider.py", env=os.environ | {"PYTHONPATH": str(site)})
    return sdks.install_python(gensdk, folder, platform, files)


def test_the_readme_deploys_the_yaml_program(stack, site):
    stack.env["PYTHONPATH"] = str(site)
    shutil.copytree(SAMPLES / "files", stack.folder / "files")
    (output,) = readme_blocks(stack, "platform")
    assert '"network": {"allowed_range": "10.0.0.0/16", "port": 8080}, "size": "large"}' in output
    assert list((stack.folder / "platform/examples/yaml").glob("staging*")) == []


def test_environments_share_a_policy_and_sign_their_files_with_their_key(stack, site, tmp_path):
    stack.env["PYTHONPATH"] = str(site)
    for name in ("files", "platform"):
        stack.install(name, SAMPLES / name / "provider.py")
    stack.python(PROGRAM.format(folder=str(tmp_path)), site)
    stack.configure("policyFile", policy := str(tmp_path / "policy.txt"))
    stack.preview()
    assert list(tmp_path.iterdir()) == []
    stack.up()

    job = tmp_path / "staging-api-nightly.json"
    link = "http://staging-api.internal:8080/health"
    assert stack.outputs() == {"job": str(job), "link": link, "forged": False, "policies": [policy, policy]}
    assert json.loads((tmp_path / "staging-api.json").read_text())["database"] == "db://app:db-password@db"
    for file in (job, tmp_path / "staging-api.json"):
        signature = hmac.new(b"signing-key", file.read_bytes(), hashlib.sha256).hexdigest()
        assert file.with_suffix(".json.sig").read_text() == signature

    stored = stack.stored()
    assert stored["platform-policy"]["urn"].endswith("::files:index:File::platform-policy")
    assert "parent" not in stored["platform-policy"]
    nested = "platform:index:Environment$platform:index:Service$platform:index:ConfigFile$files:index:File"
    for name in ("staging-api-config-json", "staging-api-nightly-json"):
        assert nested in stored[name]["urn"]
        assert stored[name]["provider"].startswith(stored["staging-signer"]["urn"])
    assert is_secret(stored["staging-api-config-json"]["inputs"]["content"])
    assert "db-password" not in stack.everything_stored() and "signing-key" not in stack.everything_stored()
    stack.preview("--expect-no-changes")
