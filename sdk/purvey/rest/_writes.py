"""Updates and deletes an object, and waits until a read shows the result."""

import copy
import json
import re
from collections.abc import Callable, Collection, Iterable
from dataclasses import replace
from functools import partial
from itertools import count
from typing import Any

import httpx

from purvey._codec import api_json
from purvey._codec.load import build_instance
from purvey._errors import NotFound, ProviderError, RetryLater
from purvey._operations.stored import SECRET_MEMO
from purvey._types.shapes import Field, Record
from purvey.rest import _bodies, _http, _jobs, _resets
from purvey.rest._json import Json, alike, are_among, dig, echo, gather, has, is_mask, put, remove, same, shows
from purvey.rest._replies import Reply, classify, holds
from purvey.rest._target import Target, log

LOOKS = 8
"""How often to look again for the result of a write, if nothing says that the server is still at work."""
_FEW_LOOKS = 3
_REFUSALS = (400, 409, 422)
"""The statuses with which a server says that a request does not suit the object."""
_GOING = dict.fromkeys(("status", "state", "status.phase"), ("deleting", "terminating", "destroying", "removing"))
_NOT_TAKEN = re.compile(
    "(?i)unknown|unexpected|unrecogni[sz]ed|additional|extra|read.?only|immutable|not (allowed|permitted|writable)"
    "|(cannot|may not|must not) be (set|modified|changed|updated)|should not exist"
)
_NAMED = re.compile(
    r"""(?i)['"`/]([\w@$-]+)['"`]|([\w@$-]+)(?::| is | should | cannot )|(?:field|key|parameter|property): (\w+)"""
)


class Writes(Target):
    creating = False
    replied: Json
    """The object's JSON in the reply to the last write."""
    acted = False
    """Whether the server has carried out a write, or may have."""
    _status = 0
    """The status of the reply to the last write."""
    _lags = False
    """Whether a read in this operation has not shown a write at once."""

    def sent_by(self, route: str | None, fields: Collection[str] | None) -> set[str]:
        """The names of the fields in a route's body."""
        if route and fields is None:
            return self.layout.args.type.by_name.keys() - _http.names_in(route)
        return set(fields or ())

    @property
    def updatable(self) -> set[str]:
        return self.sent_by(self.rest.update_route, self.rest.update_fields)

    def refuse_the_impossible(self) -> None:
        old, fields = self.context.old_args, self.layout.args.type.by_name
        if not old:
            return
        imported, refused = self.memo.get("imported"), []
        for name in sorted(self.context.changes - self.updatable - self.rest.renames.keys()):
            before, after = getattr(old, name, None), getattr(self.args, name)
            # An import cannot learn such an input, so its first value is only recorded.
            unknown = before is None and fields[name] not in self.layout.readable
            if before != after and name not in self.identity and not (unknown and imported):
                refused.append(name)
        for place in self.rest._fixed:
            before, after = (gather(_bodies.json_of(self.layout.args, side), place) for side in (old, self.args))
            # The elements of a list may be removed or reordered, but may bring no new value.
            if not are_among(after, before or [None] * len(after)) and (before or not imported):
                refused.append(place)
        if refused:
            raise ProviderError(
                f"no request can change {refused[0]}. Undo the change, list it in the option ignoreChanges, or make a "
                f"new object with `pulumi up --replace`. {self.rest._ways_out}"
            )

    def update(self) -> Any:
        self.refuse_the_impossible()
        context, old = self.context, self.context.old_args
        before = self._present()
        if before and context.resuming and before.kind == "pending":
            before = self.settle(slow=True, may_fail=True)
        names = (self.updatable - self.ids.keys()) | self.rest.renames.keys()
        changed = [name for name in names if context.changed(name)]
        wanted = any(getattr(side, name, None) is not None for name in changed for side in (self.args, old))
        # To finish a resource that only had to become ready, send nothing. A write may restart the object.
        if before and context.resuming and before.kind != "failed" and not self._new_key():
            body = self._body("inputs", before, [])
            wanted = any(it != dig(before.values, [key], ...) for key, it in body.items())
        if wanted or SECRET_MEMO in self.memo:
            return self.write(before, self.rest.update_sends)
        if before and context.resuming and before.kind == "failed":
            raise ProviderError(f"{self.path()} has failed: {before.reason}. Make a new one with `pulumi up --replace`")
        return self._finish(before)

    def _present(self) -> Reply | None:
        """The object as it is now, or None if the API has no way to read it."""
        found = self.own() if self.readable else None
        if found and found.kind == "absent":
            self.confirm_absence()
            raise NotFound(f"{self.path()} was not found")
        return found

    def _new_key(self) -> Json:
        wanted = {name: getattr(self.args, name, None) for name in self.rest.renames}
        return {name: it for name, it in wanted.items() if it is not None and it != self.ids[name]}

    def _sends(self, sends: str | None) -> str:
        route = self.rest.update_route or ""
        replaces = route.startswith("PUT ") or route == getattr(self.rest, "create_route", None)
        return sends or ("everything" if replaces or self.memo.get("resets") else "inputs")

    def _body(self, sends: str | None, before: Reply | None, refused: list[str]) -> Json:
        now = before.values or {} if before else _bodies.json_of(self.layout.state, self.state)
        mode, fields = self._sends(sends), self.layout.state.type.by_name
        writing = _bodies.Writing(self.layout, self.updatable, self.memo.get("sent", ()))
        body = writing.body(echo(now, refused), self.state, self.args, self.old_args, everything=mode == "everything")
        if self.rest.form:
            # A form has no null, and would turn the server's into empty text.
            body = {key: it for key, it in body.items() if it is not None or now.get(key, ...) is not None}
        if mode == "patch":
            body = _bodies.with_lists(self.context.patch(), body)
        for name in self.ids.keys() & self.updatable if mode != "patch" else ():
            if getattr(self.args, name, None) is None:
                put(body, api_json.place_of(fields[name]), _http.plain(self.ids[name]))
        for name, key in self._new_key().items():
            place = api_json.place_of(self.layout.args.type.by_name[name])
            if name in self.updatable and has(body, place):
                put(body, place, _http.plain(self.ids[name]))
            else:
                remove(body, place)
            put(body, self.rest.renames[name], _http.plain(key))
        return body

    def write(self, before: Reply | None, sends: str | None) -> Any:
        """Sends an update, writes back what it has reset, and returns the state once a read shows the result."""
        if not before or self._sends(sends) == "everything":
            return self._finish(self._apply(before, partial(self._body, sends))[1])
        earlier = json.loads(self.memo.get(SECRET_MEMO, "{}"))
        # If this update breaks off, only the stack still has what it has reset. A create's memo is not encrypted.
        if not self.creating and (values := self.watch(before.values, self._body(sends, before, [])).at_stake()):
            self.memo[SECRET_MEMO] = json.dumps(values | earlier)
        old, found, body = self._apply(before, partial(self._body, sends))
        assert found
        # After a write of nothing but a password, a read that lags behind looks like one that does not.
        watch = self.watch(old, body)
        if same(found.values, old) and (watch.lost(old | self.replied) if self.replied else watch.at_stake()):
            found = self.settle(slow=False, stale=lambda now: same(now.values, old))
        # The reply is the better witness, since a read may lag behind or show somebody else's later change.
        new = (found.values or {}) | self.replied
        watch = self.watch(old | {key: it for key, it in earlier.items() if same(old.get(key), new.get(key))}, body)
        if watch.suspects(lost := watch.lost(new)):
            found = self._restore(found, new, lost, watch, sends)
        if not any(same(dig(new, it), dig(old, it)) for it in self._expected(old, None, body)):
            watch.learn(new)
        return self._finish(found)

    def _apply(
        self, before: Reply | None, body_for: Callable[[Any, list[str]], Json], also: Json | None = None
    ) -> tuple[Json, Reply | None, Json]:
        """Sends an update, and waits until it shows in the inputs and at the keys for which `also` has new values.

        Returns the object's JSON before it, the read after it and the body.
        """
        route, new_key = self.rest.update_route or "", self._new_key()
        if new_key and self.readable:
            taken = self.look(self.ids | new_key)
            # A server that ignores case finds our own object under the new spelling.
            if taken.kind != "absent" and not (before and taken.values == before.values):
                raise ProviderError(f"{self.path(self.ids | new_key)} exists already, so nothing was renamed")
        try:
            before, reply, body = self._change(route, before, body_for, route[:4] == "PUT " and not new_key)
            if reply.kind == "absent":
                raise NotFound(reply.reason)
            job = _jobs.find(self, reply.response)
            slow = bool(job) or reply.response.status_code == 202
            # The reply may describe something else, such as a job.
            ours = shows(self.signs.outputs, reply.values) and not self.is_another(reply, timed=False)
            if any(not alike(self.field(reply.values, it) or self.ids[it], self.ids[it]) for it in self.guessed):
                ours = ours and self.echoes(reply.values, any)
            self.replied = reply.values or {} if ours and (not slow or self.echoes(reply.values, any)) else {}
            shown = None if slow else self.replied
            # The server may derive the key from another input, as with a slug that follows a title.
            keys = {name: self.field(shown, name) for name in self.guessed if shows(self.signs.inputs, shown)}
            new_key |= {
                name: it for name, it in self.typed(keys).items() if it is not None and not alike(it, self.ids[name])
            }
            self.decode(self.replied)
        finally:
            if self.acted:
                # From here on, a failure leaves the resource incomplete, so that the next run writes every input again.
                self.memo["sent"] = sorted({*self.memo.get("sent", ()), *_bodies.set_inputs(self.layout, self.args)})
                self.memo.update({"moving": {k: _http.plain(v) for k, v in new_key.items()}} if new_key else {})
                self.checkpoint()
        if job:
            _jobs.wait(self, job, _http.pause(reply.response))
        self.remember(shown, seen=False)
        if not self.readable:
            self.ids |= new_key
            return {}, None, body
        old = before.values or {} if before else {}
        expected = self._expected(old, shown, body)
        asked = {(key,): dig(shown, [key], it) for key, it in (also or {}).items()}
        expected |= {place: it for place, it in asked.items() if not same(it, dig(old, place))}

        def stale(found: Reply) -> bool:
            return bool(self._new_key()) or any(same(dig(found.values, it), dig(old, it)) for it in expected)

        # The server may well ignore the values in `also`, so they get a long wait only if its reads are known to lag.
        looks = _FEW_LOOKS if also and not self._lags else LOOKS
        found = self.settle(slow=slow and not job, stale=stale, since=before, patience=looks)
        if stale(found) and self.ids | new_key != self.ids:
            raise ProviderError(
                f"the update was accepted, but {self.path()} has not become {self.path(self.ids | new_key)}, so the "
                f"change of {' and '.join(new_key)} stays in the next plan"
            )
        if shown and stale(found):
            # The reads still lag behind, so the update's own reply counts.
            values = copy.deepcopy((found.values or {}) | shown)
            for place in (place for place, it in expected.items() if not (it or has(shown, place))):
                remove(values, place)
            found = replace(found, values=values)
        return old, found, body

    def watch(self, old: Json | None, body: Json) -> _resets.Watch:
        """The values that a write with this body leaves out."""
        layout, fields = self.layout, self.layout.state.type.fields
        asked = [it for it in fields if it.name in self.identity]
        for field, twin in layout.twins.items():
            given = getattr(self.args, field.name) is not None or has(body, api_json.place_of(field))
            if given or field.name not in self.updatable:
                asked.append(twin)

        def keys(fields: Iterable[Field]) -> set[str]:
            return {api_json.place_of(it)[0] for it in fields}

        secret_outputs = keys(it for it in fields if it.shape.holds_secrets and it not in layout.twins.values())
        return _resets.Watch(
            old or {},
            self.memo.setdefault("defaults", {}),
            asked={"id", *body, *keys(asked), *secret_outputs},
            inputs=keys(it for field, it in layout.readable.items() if field.name in self.updatable),
            outputs=keys(fields),
            secrets=keys(it for it in fields if it.shape.holds_secrets),
            edits=[(self.field(old, it.name), getattr(self.args, field.name)) for field, it in layout.readable.items()],
        )

    def _restore(self, found: Reply, new: Json, lost: Json, watch: _resets.Watch, sends: str | None) -> Reply:
        """Finds out whether the update has reset the values in `lost`, and undoes that. Returns the last read.

        It writes them back and repeats the update, which now changes no input. A value that falls again is reset by
        every such write. One that stays was changed on purpose, and gets its value in `new` again.
        """
        suspects, trial = watch.suspects(lost), None
        declared = {key: it for key, it in suspects.items() if key in watch.inputs}
        # A key that no client may set must not stand in the way of the inputs.
        for values in [suspects, declared] if declared and declared != suspects else [suspects]:
            if trial := self._write_back(found, values, new, _REFUSALS if values == declared else (*_REFUSALS, 403)):
                break
        back = [key for key in suspects if trial and watch.is_back(key, dig(trial.values, [key]))]
        found, reset, wanted = trial or found, [], _bodies.json_of(self.layout.args, self.args)
        # An earlier value may be another spelling of an input, as megabytes are of a size, and so undo the update.
        undone = any(
            same(self.field(new, it.name), dig(wanted, api_json.place_of(field), ...))
            and not same(self.field(new, it.name), self.field(found.values, it.name))
            for field, it in self.layout.readable.items()
        )
        if back or undone:
            fallen = {key: new.get(key) for key in back}
            found = self._apply(found, partial(self._body, sends), fallen)[1] or found
            again = (found.values or {}) | self.replied
            reset = [key for key in back if not undone and watch.is_reset_again(key, new.get(key), again.get(key))]
            final = {key: it for key, it in fallen.items() if watch.is_back(key, again.get(key))}
            if reset:
                final |= {key: it for key, it in lost.items() if key in (*reset, *watch.inputs - suspects.keys())}
            found = self._write_back(found, final, again) or found
        if reset:
            log.info("the update reset %s, so it was sent again with the earlier values", ", ".join(sorted(reset)))
            self.memo["resets"] = True
        watch.defaults.update(dict.fromkeys(suspects.keys() - reset, _resets.NEVER_RESET))
        return found

    def _write_back(self, found: Reply, values: Json, seen: Json, refusals: Collection[int] = ()) -> Reply | None:
        """Sends the inputs with `values`. Returns the read after that, or None if nothing was written.

        `seen` is what the last write has left. The statuses in `refusals` are no error.
        """
        taken = {api_json.place_of(it)[0] for it in self.layout.args.type.fields if it.name in self.updatable}

        def untouched(now: Reply) -> Json:
            """The values at whose keys nobody else has written since."""
            shown = {key: dig(now.values, [key]) for key in values}
            return {key: it for key, it in values.items() if same(shown[key], seen.get(key)) or same(shown[key], it)}

        def body_for(now: Reply, refused: list[str]) -> Json:
            wanted = untouched(now)
            asked = self.watch(now.values, self._body("inputs", now, refused)).asked
            kept = {key: it for key, it in (now.values or {}).items() if key in asked}
            body = self._body("everything", replace(now, values=kept | wanted), refused)
            nulls = {key: None for key, it in wanted.items() if it is None and key not in refused}
            return nulls | {key: it for key, it in body.items() if key in taken or key in wanted}

        try:
            return self._apply(found, body_for, untouched(found))[1] if untouched(found) else None
        except ProviderError as failure:
            if self._status in refusals:
                return None
            # A refusal would only come again, and so block every later update.
            if self._status in (*_REFUSALS, 403):
                self.memo.pop(SECRET_MEMO, None)
            raise ProviderError(
                f"the update has reset {', '.join(sorted(values))}, which the program does not set, and writing the "
                f"values back failed: {failure}. Set them in the program. The provider should "
                "set update_sends to 'everything'"
            ) from None

    def _expected(self, old: Json | None, shown: Json | None, body: Json) -> dict[tuple[str, ...], Any]:
        """The new value at each place in the object's JSON that the update should have changed."""
        expected = {}
        for field, twin in self.layout.readable.items():
            place = api_json.place_of(twin)
            new = dig(shown, place, dig(body, api_json.place_of(field), ...))
            asked = field.name in self.updatable and (self.creating or self.context.changed(field.name))
            if asked and new is not ... and not (same(new, dig(old, place)) or is_mask(dig(old, place))):
                expected[place] = new
        return expected

    def checkpoint(self) -> None:
        known = {**(vars(self.state) if self.state else {}), **self.ids}
        if self.args is not None:
            self.context.checkpoint(build_instance(self.layout.state.type, known))

    def _finish(self, found: Reply | None) -> Any:
        """The final state. If no request can read the object, it has what the replies showed, and else the inputs."""
        values = found.values or {} if found else getattr(self, "replied", {})
        state = self.decode(values, read=bool(found), whole=True)
        for key in ("sent", "moving", SECRET_MEMO):
            self.memo.pop(key, None)
        return state

    def _change(
        self, route: str, before: Reply | None, body_for: Callable[[Any, list[str]], Any], repeatable: bool
    ) -> tuple[Reply | None, Reply, Any]:
        """Sends a write to an object that was just read. Returns the last such read, the reply and the body.

        After a wait or a conflict it reads the object again, so that it does not undo somebody else's edit.
        """
        rest, refused, attempts, conflicts = self.rest, list[str](), count(), count()
        now, status = before, 0

        def attempt() -> tuple[Reply | None, Reply, Any]:
            nonlocal now, status
            # Under a tight rate limit, a read before every attempt would use up each allowance.
            if now and (next(attempts) % 2 or status == 412):
                now = self.own()
            # A list that only seemed empty may have failed, and a delete of what is gone does no harm.
            doubted = "unseen" in self.memo or (self.listed_vaguely and route != rest.update_route)
            if now and now.kind == "absent" and not doubted:
                return now, now, None
            tag = now.response.headers.get("ETag", "") if now and now.kind != "absent" else ""
            usable = tag and {"any": True, "strong": not tag.startswith("W/"), "never": False}[rest.if_match]
            body = body_for(now, refused)
            request = rest._build(route, self.ids, None, body, {"If-Match": tag} if usable else None)
            reply = self.send(request, repeatable=repeatable)
            status = reply.response.status_code
            if status == 412 and usable and next(conflicts) < LOOKS:
                raise RetryLater(f"{self.path()} has just been changed by somebody else")
            if status in (400, 422) and now and (keys := self._refused_keys(reply.response, body)):
                for _ in range(2):
                    refused.extend(keys)
                    if body_for(now, refused) != body:
                        raise RetryLater(f"sending the update again without {', '.join(keys)}")
            if status in (400, 422) and body and now and body != body_for(replace(now, values={}), refused):
                raise ProviderError(
                    f"{reply.reason}. The body also repeated values that the server had shown; if those are the cause, "
                    "see the setting update_sends"
                )
            if status in (412, 428) and tag:
                raise ProviderError(f"{reply.reason}. If the server's ETags are the cause, see the setting if_match")
            return now, reply.about_an_object(), body

        return self.patiently(attempt)

    def _refused_keys(self, response: httpx.Response, body: Any) -> list[str]:
        """The keys of a body that the server says it does not take, and that no input accounts for."""
        text, records = _http.explanation(response), self.layout.args.descendants()
        fields = (field for record in records if isinstance(record, Record) for field in record.type.fields)
        inputs = {key for field in fields for key in api_json.place_of(field)}
        named = {key for keys in _NAMED.findall(text) for key in keys} if _NOT_TAKEN.search(text) else set()
        return sorted(key for key in named - inputs if f"{json.dumps(key)}: " in json.dumps(body))

    def send(self, request: httpx.Request, *, repeatable: bool) -> Reply:
        self._status = 0
        try:
            response = _http.send(self.rest.api, request, repeatable=repeatable)
        except _http.Unsure:
            self.acted = True
            raise
        self._status = response.status_code
        reply = classify(self.signs, response, reading=False, repeatable=repeatable)
        error = _http.refusal(response, repeatable=False)
        self.acted |= isinstance(error, _http.Unsure) or (not error and reply.values is not None)
        return reply

    def settle(
        self,
        *,
        slow: bool,
        stale: Callable[[Reply], bool] = lambda _: False,
        since: Reply | None = None,
        may_fail: bool = False,
        patience: int = LOOKS,
    ) -> Reply:
        """Reads the object until it is there, shows the write and is ready.

        If `slow`, the server has said that it is still at work, so only the timeout ends the wait for a missing object.
        `since` is the read before the write. The status that it had does not count until something has changed.
        """
        looks = count()

        def attempt() -> Reply:
            nonlocal since
            found = self.locate(written=True)
            if found.kind == "absent":
                if (slow and "unseen" in self.memo) or next(looks) < LOOKS:
                    raise RetryLater(f"waiting for {self.path()} to appear")
                raise ProviderError(
                    f"the object was written, but {self.path()} is not found"
                    + "".join(
                        f". If the key in that path is another field than {name}, the object exists under that other "
                        "key, and has to be imported or deleted by hand"
                        for name in self.guessed[-1:]
                    )
                )
            if self.is_another(found, timed=False):
                raise self.stranger()
            self.remember(found.values)
            after = _http.pause(found.response)
            has_status = self.rest.ready_when or found.kind == "failed"
            since = since if since and has_status and same(found.values, since.values) else None
            if found.kind != "pending" and (since or stale(found)) and next(looks) < patience * (5 if slow else 1):
                self._lags = True
                raise RetryLater(f"waiting for {self.path()} to show the change", after)
            if found.kind == "pending":
                raise RetryLater(f"waiting for {self.path()}: {found.reason}", after)
            if found.kind == "failed" and not may_fail:
                raise ProviderError(f"{self.path()} has failed: {found.reason}")
            return found

        return self.patiently(attempt)

    def delete(self) -> None:
        rest = self.rest
        if not hasattr(rest, "delete_route"):
            return self._reset()
        before = self.own() if self.readable else None
        if before and before.kind == "absent":
            self.confirm_absence()
        before, reply, _ = self._change(rest.delete_route, before, lambda *_: None, True)
        missed = reply.kind == "absent" and not reply.response.is_success and reply is not before
        job = _jobs.find(self, reply.response) if reply is not before and not missed else None
        finished = _jobs.wait(self, job, _http.pause(reply.response)) if job else not self._is_at_work(reply)
        if before and reply is not before and not rest.singleton:
            self._await_absence(before, reply, slow=reply.response.status_code == 202 and not job)
        elif not (before or finished or rest.singleton):
            self._delete_until_gone(_http.pause(reply.response))
        if missed:
            self.confirm_absence()
        return None

    def _is_at_work(self, reply: Reply) -> bool:
        """Whether the reply to a delete says that the server has only begun."""
        begun = reply.response.status_code == 202 or holds(_GOING, reply.values)
        return bool(begun) and reply.kind != "absent" and not holds(self.rest.deleted_when, reply.values)

    def _delete_until_gone(self, delay: float | None) -> None:
        """Waits for a delete that no read can confirm. A delete is safe to repeat, and so serves as the read."""
        rest, looks = self.rest, count()
        waiting = (
            f"waiting for {self.path()} to go. No route reads it, so only a 404 to another delete can show that. "
            "If it is really gone, remove it with `pulumi state delete`"
        )

        def attempt() -> None:
            if not next(looks):
                raise RetryLater(waiting, delay)
            reply = self.send(rest._build(rest.delete_route, self.ids), repeatable=True)
            status = reply.response.status_code
            if reply.kind == "absent" or status in rest.absent_statuses:
                return self.confirm_absence()
            # Many servers refuse to delete what they are already deleting.
            if status in (*_REFUSALS, 423) or self._is_at_work(reply.about_an_object()):
                raise RetryLater(waiting, _http.pause(reply.response))
            return None

        self.patiently(attempt)

    def _await_absence(self, before: Reply, reply: Reply, *, slow: bool) -> None:
        looks = count()

        def attempt() -> None:
            found = self.look(self.ids)
            if found.kind == "absent" or self.is_another(found) or holds(self.rest.deleted_when, found.values):
                return
            if found.kind == "failed" and before.kind != "failed":
                raise ProviderError(f"the delete of {self.path()} has failed: {found.reason}")
            # An object that has changed since the delete is probably on its way out.
            going = slow or found.kind == "pending" or holds(_GOING, found.values)
            if going or next(looks) < LOOKS * (1 if found.values == before.values else 5):
                raise RetryLater(f"waiting for {self.path()} to go", _http.pause(found.response))
            if reply.kind == "absent":
                raise ProviderError(f"{reply.reason}, yet it exists; the credentials may not delete it")
            raise ProviderError(
                f"{_http.title(reply.response.request)} answered {reply.response.status_code}, but the object is still "
                "there. If the API only marks an object as deleted, the provider should set absent_when or deleted_when"
            )

        self.patiently(attempt)

    def _reset(self) -> None:
        """Deletes a singleton that has no `delete_route`."""
        values, route = dict(self.rest.reset_to or {}), self.rest.update_route or ""
        if not values:
            return log.info("%s always exists, and keeps its values", self.path())
        everything = self._sends(self.rest.update_sends) == "everything"

        def body(now: Reply | None, refused: list[str]) -> Json:
            return (echo(now.values or {}, refused) if now and everything else {}) | values

        def stale(found: Reply) -> bool:
            old, new = before.values if before else None, found.values
            places = [[key] for key, it in values.items() if not same(dig(old, [key]), it)]
            return any(
                same(dig(new, it), dig(old, it)) and (has(old, it) or not isinstance(values[it[0]], str))
                for it in places
            )

        before, reply, _ = self._change(route, self.own() if self.readable else None, body, route.startswith("PUT "))
        if reply.kind == "absent":
            return self.confirm_absence()
        if job := _jobs.find(self, reply.response):
            _jobs.wait(self, job, _http.pause(reply.response))
        if self.readable and stale(self.settle(slow=reply.response.status_code == 202, stale=stale)):
            raise ProviderError(f"{route} was sent with the values of reset_to, but {self.path()} does not show them")
        return None
