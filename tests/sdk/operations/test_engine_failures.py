"""What the real engine records when an operation fails."""

import signal

import pytest

from tests.support.waiting import wait_until

pytestmark = pytest.mark.engine


def test_failed_creates_stay_in_the_stack_and_are_finished_even_after_a_refresh(cloud):
    stack = cloud.stack
    faults = {
        "crash": "crash",
        "invalid": "invalid",
        "huge": "huge",
        "exit": "exit",
        "refused": "refuse",
        "slow": "hang",
    }
    timeout = {"customTimeouts": {"create": "2s"}}
    resources = {name: cloud.resource(name=name, options=timeout if name == "slow" else None) for name in faults}
    stack.yaml(resources | {"link": cloud.resource("Link", timeout, target="t")})
    cloud.faults(**faults, link="hang")
    run = stack.up("--continue-on-error", "--parallel=16", fails=True)

    def errors(name):
        return "\n".join(message for severity, message in run.logs(name) if severity == "error")

    assert errors("refused").endswith("the quota is used up") and "\n" not in errors("refused")
    assert "RuntimeError: the boot failed" in errors("crash") and "cloud.py" in errors("crash")
    assert "purvey" not in errors("crash").replace(str(cloud.plugin), "").replace(__file__.rpartition("/tests/")[0], "")
    assert "called sys.exit(1)" in errors("exit") and "size: expected an integer" in errors("invalid")
    assert "timed out" in errors("slow") and "timed out" in errors("link")
    assert ("info", "booting") in run.logs("slow") and "so it lacks note" in run.text
    stored = stack.stored()
    assert (
        {found.get("id") for found in stored.values()} >= set(cloud.objects()) == {*faults, "link-link"} - {"refused"}
    )
    assert len(stored["huge"]["outputs"]["etag"]) == 3_900_000

    cloud.faults()
    cloud.calls()
    stack.refresh()
    finished = dict.fromkeys(faults, "update") | {"refused": "create", "link": "replace"}
    assert stack.up().changes == finished
    resumed = {f"resume {name}" for name in faults if name != "refused"}
    assert set(cloud.calls()) == resumed | {"create refused with None", "delete link-link None"}
    stack.up("--expect-no-changes")


def test_one_interrupt_leaves_nothing_that_destroy_cannot_remove(cloud):
    stack = cloud.stack
    stack.yaml({"web": cloud.resource(), "link": cloud.resource("Link", target="t")})
    cloud.faults(web="hang", link="hang")
    process = stack.start("up", "--yes", "--skip-preview")
    wait_until(lambda: "waiting web" in cloud.calls(clear=False) and (cloud.folder / "link-link.json").exists())
    process.send_signal(signal.SIGINT)
    assert "interrupted" in stack.finish(process, fails=True)
    assert {stack.stored()[name]["id"] for name in ("web", "link")} == set(cloud.objects())
    assert stack.destroy().changes == {"web": "delete", "link": "delete"}
    assert cloud.objects() == {}
