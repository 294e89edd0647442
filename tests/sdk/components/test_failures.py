"""A failing component says what went wrong and where, never hangs, and loses no resource."""

import signal
import time

import pytest

pytestmark = pytest.mark.engine

HEADER = """
import pulumi
import pulumi_kit as kit
from pulumi import Output, ResourceOptions
"""


@pytest.fixture(scope="module")
def shared(kit_stack):
    return kit_stack()


@pytest.fixture
def failure(shared, packages):
    def run(program, command="preview"):
        shared.python(HEADER + program, packages.site)
        text = getattr(shared, command)(fails=True).text
        return text[text.index("Diagnostics:") :]

    return run


@pytest.mark.parametrize(
    ("fault", "message", "line"),
    [
        ("raises_later", "KeyError: 'raised after an await'", "in raises_later"),
        ("exits", "the provider's code called sys.exit(3)", "in exits"),
        ("in_input", "ValueError: invalid literal for int() with base 10: '[secret]'", "int(value)"),
        ("in_output", "IndexError: list index out of range", "[][0]"),
        ("in_shared_output", "KeyError: 'shared'", '{}["shared"]'),
        ("misspells", "has no field 'page_margn'; did you mean 'page_margin'?", 'Note.new("never", text="a", page_'),
        ("reads_secret", 'use self.context.secret("token")', "text=self.config.token"),
        ("forgets", "construct never set the output page_count", ""),
        ("mistypes", "invalid output: pageCount: expected an integer, got a string", ""),
    ],
)
def test_a_fault_is_shown_with_its_component_and_line(shared, failure, fault, message, line):
    shared.env["KIT_TOKEN"] = "provider-token"
    text = failure(f"kit.Faulty('culprit', fault={fault!r}, text=Output.secret('hush-hush'))")
    assert "kit:index:Faulty 'culprit' failed: " in text
    assert message in text
    assert line in text
    for hidden in ("hush-hush", "provider-token", "sdk/purvey"):
        assert hidden not in text


def test_an_error_in_an_apply_does_not_wait_for_other_work(failure):
    text = failure("kit.Faulty('culprit', fault='in_apply')", "up")
    assert "'culprit' failed: ZeroDivisionError" in text
    assert "lambda id: 1 / 0" in text


def test_a_nested_component_takes_the_blame(failure):
    text = failure("kit.Leaf('innocent'); kit.Faulty('outer', fault='nested')")
    assert "'inner' failed: KeyError: 'raised in construct'" in text
    assert "'innocent' failed" not in text


def test_a_failing_child_is_reported_against_the_child(failure):
    text = failure("kit.Faulty('outer', fault='child_fails')", "up")
    assert "other:index:Thing (refused):\n    error: this thing cannot be made" in text


def test_with_continue_on_error_a_failing_child_spares_its_siblings(shared, packages):
    shared.python(HEADER + "kit.Faulty('outer', fault='child_fails'); kit.Leaf('spared')", packages.site)
    text = shared.up("--continue-on-error", fails=True).text
    assert "this thing cannot be made" in text
    assert "'outer' failed" not in text
    assert shared.stored()["spared"]["outputs"]["zone"] == "default-zone"


def test_an_input_can_be_refused_from_an_apply(failure):
    text = failure("kit.Faulty('culprit', fault='refuses_in_apply')")
    assert 'property text with value "text" has a problem: will not do' in text


def test_invalid_inputs_come_back_per_property_before_anything_is_registered(shared, failure):
    text = failure("kit.Probe('invalid', size=10, rule={'port': 0, 'host_name': Output.secret('hush-hush')})", "up")
    assert "property size with value 10 has a problem: Input should be less than 10" in text
    assert "property rule.port with value 0 has a problem: Input should be greater than 0" in text
    assert "hush-hush" not in text
    assert "invalid" not in shared.stored()


def test_a_plain_input_refuses_secrets_and_unknowns(failure):
    program = (
        "kit.Probe('p', size=Output.secret(7), rule={'port': kit.Note('n', text='a').word_count, 'host_name': ''})"
    )
    text = failure(program)
    assert "size: this input is plain, so it cannot take a secret" in text
    assert "rule.port: this input is plain, so it cannot take a value that is not known yet" in text
    assert "declare it as Input[...]" in text


@pytest.mark.parametrize(
    ("inputs", "message"),
    [
        ("title=kit.Note('n', text='a')", "title: expected a string, got a resource"),
        ("password=424242424, title=kit.Note('n', text='a').id", "password: expected a string, got a number"),
    ],
)
def test_a_value_that_the_engine_must_not_print_is_only_named(failure, inputs, message):
    text = failure(f"kit.Probe('p', {inputs})")
    assert message in text
    assert "424242424" not in text


@pytest.mark.parametrize(("number", "reason"), [(0, "Input should be greater than 0"), (13, "is unlucky")])
def test_a_bad_argument_is_named(failure, number, reason):
    assert f"{reason} (number)" in failure(f"kit.Book('book').double(number={number})")


def test_a_lookup_never_falls_back_on_the_default_provider(failure):
    program = """
north = kit.Provider("north", zone="north")
def move(args):
    return pulumi.ResourceTransformResult(args.props, ResourceOptions.merge(args.opts, ResourceOptions(provider=north)))
kit.Folder("moved", opts=ResourceOptions(transforms=[move])).look_up()
"""
    assert "cannot tell which provider should look up a other:index:Thing" in failure(program)


@pytest.mark.parametrize("function", ["make_note", "make_thing"])
def test_a_function_that_declares_a_resource_is_told_to_be_a_method(failure, function):
    assert "make it a @method of a component" in failure(f"kit.{function}()")


@pytest.mark.parametrize(("fault", "message"), [("abandons", "raised beside a child"), ("waits", "interrupted")])
def test_a_child_in_flight_is_recorded_when_construct_fails_or_is_interrupted(kit_stack, tmp_path, fault, message):
    stack = kit_stack()
    stack.yaml({"culprit": {"type": "kit:Faulty", "properties": {"fault": fault, "text": str(tmp_path)}}})
    process = stack.start("up", "--yes", "--skip-preview")
    try:
        while not (tmp_path / "entered").exists():
            assert process.poll() is None, process.stdout.read()
            time.sleep(0.05)
        if fault == "waits":
            process.send_signal(signal.SIGINT)
        assert any(message in line for line in process.stdout)
    finally:
        (tmp_path / "open").touch()
        stack.finish(process, fails=True)
    assert stack.stored()["in-flight"]["id"] == "in-flight"
