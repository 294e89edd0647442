"""Converts the options of a Construct request into the component's `pulumi.ResourceOptions`."""

from collections.abc import Mapping, Sequence

import pulumi

from purvey._components import internals
from purvey._components.outgoing import native
from purvey._components.providers import as_resources
from purvey._operations.requests import Options


def resource_options(
    options: Options, providers: Mapping[str, str], former_tokens: Sequence[str] = ()
) -> pulumi.ResourceOptions:
    aliases = [
        *options.aliases,
        *(alias for token in former_tokens if (alias := {"type_": token}) not in options.aliases),
    ]
    return pulumi.ResourceOptions(
        parent=internals.dependency(options.parent) if options.parent else None,
        depends_on=[internals.dependency(urn) for urn in options.depends_on],
        providers=as_resources(providers),
        aliases=[alias if isinstance(alias, str) else pulumi.Alias(**alias) for alias in aliases],
        protect=options.protect,
        retain_on_delete=options.retain_on_delete,
        delete_before_replace=options.delete_before_replace,
        deleted_with=internals.dependency(options.deleted_with) if options.deleted_with else None,
        replace_with=[internals.dependency(urn) for urn in options.replace_with],
        replacement_trigger=native(options.replacement_trigger),
        ignore_changes=list(options.ignore_changes),
        replace_on_changes=list(options.replace_on_changes),
        additional_secret_outputs=list(options.additional_secret_outputs),
        custom_timeouts=pulumi.CustomTimeouts(**options.custom_timeouts) if options.custom_timeouts else None,
        hooks=internals.hooks(options.hooks),
    )
