"""Guesses how an API pages its lists, marks an object as deleted or as not ready, and shows that it is there."""

import re
from collections.abc import Iterable, Iterator
from typing import Any

from purvey_codegen.from_openapi.document import JSON, Json, Operation, is_json
from purvey_codegen.from_openapi.pairing import Group
from purvey_codegen.from_openapi.plan import Condition, place_of, placeholders
from purvey_codegen.from_openapi.schemas import Schemas
from purvey_codegen.from_schema.names import snake

_DELETED = re.compile(r"(is_|date_)?(soft_)?(deleted|destroyed|trashed|discarded)(_at|_on|_date)?|is_removed")
_RETIRED = re.compile(r"(is_|date_)?(archived|removed|disabled|deactivated|revoked)(_at|_on|_date)?")
_LIVE = re.compile(r"(is_)?active")
_STATUS = ("status", "state", "phase", "provisioning_state", "lifecycle_state")
_BUILDING = {"creating", "provisioning", "deploying", "building", "initializing", "installing"}
_BUSY = _BUILDING | {"new", "pending", "accepted", "queued", "starting", "updating", "in_progress", "deleting"}
_GONE = {"deleted", "destroyed"}
_CHEAP = re.compile(r"(?i)/(version|health\w*|status|ping|info|me|user|whoami)/?(\?|$)")
_MAY_ACT = re.compile(
    r"(?i)log_?(in|out)|sign_?(in|out)|oauth|authoriz|token|reset|delete|purge|flush|re(start|load|boot|fresh)|shutdown|stop"
    r"|trigger|/(run|sync|send)|export|download|stream|watch"
)
_MOST_PROBES = 3


def paging(operation: Operation, schemas: Schemas) -> tuple[str | None, str]:
    """Guesses how to get the next page when there is no `Link` header.

    Returns the plan's `paging` setting, or None, and the query parameter that paging uses, or "".
    """
    ends = {key: place for key, place, _ in reversed([*_places(schemas.properties(operation.reply), schemas, 3)])}
    query = {snake(name): name for name in operation.parameters["query"]}
    for name in ("cursor", "page_token", "marker", "after", "starting_after", "next_token", "continuation_token"):
        found = (f"next_{name}", "next_cursor", "next_token", "last_id", name, "next")
        if name in query and (end := next((it for it in found if it in ends), None)):
            return f"{query[name]}={{{ends[end]}}}", query[name]
    if end := next(
        (it for it in ("next_page_uri", "next_page_url", "next_url", "next_link", "odata_next_link") if it in ends),
        None,
    ):
        return f"{{{ends[end]}}}", ""
    # A reply that says where it goes on also says where it ends. Asking for the page after the last may be an error.
    if schemas.properties(operation.reply).get("next", {}).get("format") in ("uri", "url"):
        return "{next}", next((query[it] for it in ("page", "offset") if it in query), "")
    for name, value in (("page", "page"), ("page_number", "page"), ("offset", "count"), ("skip", "count")):
        if name in query:
            return f"{query[name]}={{{value}}}", query[name]
    return (f"{{{ends['next']}}}" if "next" in ends else None), ""


def _places(properties: dict[str, Json], schemas: Schemas, depth: int) -> Iterator[tuple[str, str, Json]]:
    """The name in snake case, the place and the schema of each property, level by level."""
    level = [("", properties)]
    for _ in range(depth):
        found = [(api, above + place_of(api), it) for above, inner in level for api, it in inner.items()]
        yield from ((snake(api), place, it) for api, place, it in found)
        level = [(f"{place}.", schemas.properties(it)) for _, place, it in found]


def marks_deletion(key: str, schema: Json) -> bool:
    """Whether a property is a flag or a time that plainly says that its object has been deleted."""
    timed = schema.get("type") in ("string", "integer") and re.search("^date_|_(at|on|date)$", key)
    return bool(_DELETED.fullmatch(key) and (timed or schema.get("type") == "boolean"))


def signs(reply: dict[str, Json], sent: Iterable[str], schemas: Schemas) -> dict[str, Condition]:
    """The conditions under which an object is absent, deleted, ready or failed. `sent` names the inputs.

    A sign that may also have another meaning, such as `archived`, counts only once the provider has sent a DELETE.
    """
    found: dict[str, Condition] = {name: {} for name in ("absent_when", "deleted_when", "ready_when", "failed_when")}
    for key, place, schema in _places(reply, schemas, 1):
        flag = schema.get("type") == "boolean"
        if marks_deletion(key, schema):
            found["absent_when"][place] = [True if flag else "*"]
        elif _RETIRED.fullmatch(key) or (flag and _LIVE.fullmatch(key)):
            found["deleted_when"][place] = [bool(_RETIRED.fullmatch(key)) if flag else "*"]
    for key, place, schema in _places(reply, schemas, 2):
        holder = snake(place.rpartition(".")[0], "")
        if key not in _STATUS or ("." in place and holder not in ("status", "properties", "attributes")):
            continue
        values = {it: snake(it) for it in schema.get("enum") or () if isinstance(it, str)}
        chosen = {
            "absent_when": [it for it, word in values.items() if word in _GONE],
            "deleted_when": [it for it, word in values.items() if _RETIRED.fullmatch(word) or word == "terminated"],
        }
        if _BUILDING & {*values.values()} and key not in sent:
            failed = chosen["failed_when"] = [it for it, word in values.items() if re.search("fail|error", word)]
            chosen["ready_when"] = [it for it, word in values.items() if word not in _BUSY | _GONE and it not in failed]
        for name, words in chosen.items():
            found[name] |= {place: [*words]} if words else {}
        # The setting takes the place of its default, which knows this word.
        if found["deleted_when"] and not values:
            found["deleted_when"][place] = ["deleted"]
    return found


def requests(group: Group, used: list[Operation]) -> dict[str, Any]:
    """The settings for the headers and the bodies of the operations that a resource uses."""
    declared = {snake(name).removeprefix("x_"): name for name in group.create.parameters["header"]}
    kinds = (it.media for it in used if it.body and is_json(it.media) and it.media != JSON)
    return {
        "headers": {name: value for it in reversed(used) for name, value in it.headers.items()},
        "media_type": next((it for it in kinds if "patch" not in it), None),
        "idempotency_key": declared.get("idempotency_key"),
        "if_match": "any" if any(it.lower() == "if-match" for one in used for it in one.needs_headers) else "strong",
    }


def missing_headers(used: Iterable[Operation]) -> list[str]:
    """The required headers that neither the document nor `RestResource` has a value for."""
    needed = dict.fromkeys(name for operation in used for name in operation.needs_headers)
    return [name for name in needed if snake(name).removeprefix("x_") not in ("if_match", "idempotency_key")]


def probes(operations: Iterable[Operation]) -> list[str]:
    """Some routes that can show that the API is there."""
    reads = (it for it in operations if it.method == "GET" and it.statuses and not (it.needs or placeholders(it.path)))
    return harmless([it.route() for it in reads])


def harmless(routes: list[str]) -> list[str]:
    """A few of these GET routes that seem only to read, the cheapest first."""
    ranked = sorted(routes, key=lambda it: (not _CHEAP.search(it), len(it)))
    return [it for it in ranked if not _MAY_ACT.search(it.replace("-", "_"))][:_MOST_PROBES]
