"""A pytest plugin that skips what cannot run under Wine. The summary of a run lists each reason."""

from fnmatch import fnmatchcase

import pytest

CANNOT_RUN = {
    "Windows has no fork": ["*::test_it_may_fork_as_it_loads*"],
    "Windows has no SIGINT or SIGTERM to send to a process": [
        "*::test_it_does_not_finish_loading_before_it_stops[[]signal]",
        "*::test_started_by_hand_it_waits_to_be_attached",
        "*::test_or_by_the_time_that_a_signal_has_ended_the_process",
        "*::test_one_that_never_answers_holds_up_neither_cancel_nor_exit_handlers",
    ],
    "it limits the process with the `resource` module, which Windows lacks": [
        "tests/sdk/components/test_scarcity.py::*"
    ],
    "gRPC aborts under Wine when only part of a very large write is sent": [
        "*::test_a_request_may_be_far_larger_than_grpcs_usual_limit",
    ],
    "it needs symbolic links, which Wine lacks": [
        "*::test_nothing_is_written_outside*",
        "*::test_an_output_folder_that_links_to_itself_is_refused",
    ],
    "its stand-in for an executable is a script, and on Windows killing a script leaves its program running": [
        "*::test_a_source_archive_serves_as_pulumi_starts_it*",
        "*::test_a_source_plugin_has_the_version_that_the_build_was_given*",
        "*::test_the_trial_notices_a_plugin_that_differs_or_dies",
    ],
    "the openssl program cannot make a certificate under Wine": [
        "*::test_a_private_authority_and_a_client_certificate"
    ],
    "it reads /proc": ["tests/benchmarks/test_soak.py::*"],
    "it runs a POSIX shell script": [
        "*::test_the_demo_prints_the_schema_and_each_step_and_leaves_nothing",
        "*::test_the_stubs_are_what_the_command_generates",
    ],
}


def pytest_collection_modifyitems(items):
    for item in items:
        for reason, patterns in CANNOT_RUN.items():
            if any(fnmatchcase(item.nodeid, pattern) for pattern in patterns):
                item.add_marker(pytest.mark.skip(reason=f"{item.name}: {reason}"))
