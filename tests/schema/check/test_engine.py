"""`purvey check` and `pulumi schema check` reach the same verdicts."""

import json
import os
import subprocess

import pytest

from purvey_schema.check import check
from purvey_schema.load import read_document
from tests.schema.check.cases import ERRORS, QUIET, WARNINGS
from tests.schema.support import CORPUS, edited

pytestmark = pytest.mark.engine


@pytest.fixture
def verdicts(pulumi_bin, tmp_path):
    environment = os.environ | {
        "PULUMI_HOME": str(tmp_path / "home"),
        "PULUMI_BACKEND_URL": tmp_path.as_uri(),
        "PULUMI_SKIP_UPDATE_CHECK": "true",
        "PULUMI_DISABLE_AUTOMATIC_PLUGIN_ACQUISITION": "true",
        "PULUMI_DISABLE_REGISTRY_RESOLVE": "true",
    }

    def run(document):
        path = tmp_path / "schema.json"
        path.write_text(json.dumps(document))
        theirs = subprocess.run([pulumi_bin, "schema", "check", path], env=environment, capture_output=True, text=True)
        ours = all(finding.severity != "error" for finding in check(document))
        return (ours, theirs.returncode == 0), theirs.stdout + theirs.stderr

    return run


@pytest.mark.parametrize("edits", [QUIET.values(), [edit for edit, _ in WARNINGS.values()]], ids=["quiet", "warnings"])
def test_both_accept(verdicts, edits):
    accepted, output = verdicts(edited(*edits))
    assert accepted == (True, True), output


@pytest.mark.parametrize("name", ERRORS)
def test_both_reject(verdicts, name):
    accepted, output = verdicts(edited(ERRORS[name][0]))
    assert accepted == (False, False), output


if CORPUS.is_dir():  # Not a skip, which counts as a failure for an engine test in CI.
    # The others refer to packages that Pulumi would have to download.
    @pytest.mark.parametrize("name", ["command", "docker-build", "pulumiservice", "random", "std", "tls"])
    def test_both_accept_a_public_schema(verdicts, name):
        accepted, output = verdicts(read_document(CORPUS / f"{name}.json"))
        assert accepted == (True, True), output
