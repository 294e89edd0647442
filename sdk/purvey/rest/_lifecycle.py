"""Creates an object, learns its key, and makes sure that it is a new one."""

import re
import uuid
from contextlib import suppress
from functools import reduce
from itertools import count
from typing import Any

import httpx

from purvey._errors import ProviderError, RetryLater, suggestion
from purvey._values.model import MAX_SAFE_INTEGER
from purvey.rest import _bodies, _http, _jobs
from purvey.rest._json import Json, dig
from purvey.rest._replies import Reply
from purvey.rest._writes import LOOKS, Writes

_CLOCK_SLACK = 5
"""The seconds by which a new object may seem older than the request that made it."""
_RESULTS = ("resourceLocation", "resource_url", "targetLink", "resource_id", "resourceId")
_OBJECTS = ("response", "result", "resource")
_NO_KEY = re.compile(r"(?i)|ok|true|created|accepted|success|done|.*[\s<].*", re.DOTALL)


class Lifecycle(Writes):
    """Adds the create to the other operations, any of which may have to finish it first."""

    def create(self) -> Any:
        self.creating = True
        rest, given = self.rest, vars(self.args)
        self._check_routes()
        self.ids = {name: given[name] for name in self.identity if given.get(name) is not None}
        self.memo["shown"] = []
        named = self._missing() == []
        if rest.singleton:
            return self._update_after(self._present())
        if named and self.readable and self.look(self.ids).kind != "absent":
            raise ProviderError(f"{self.path()} exists already. To manage it, import it")
        if rest.collection_route and not rest.read_route:
            self.learn_emptiness(given)
        names = self.sent_by(rest.create_route, rest.create_fields)
        body = _bodies.body_of(self.layout, self.args, names) if names else None
        reply = self._post(rest.create_route, given, body, named=named)
        job = _jobs.find(self, reply.response)
        self._learn(reply, job, named=named)
        if job:
            self._await(job, _http.pause(reply.response))
        if self._missing():
            raise ProviderError(
                f"{rest.create_route} made an object, but the {'job' if job else 'reply'} lacks its "
                f"{' and '.join(self._missing())}, so the stack cannot record it; import it or delete it by hand. "
                + (
                    "The provider should set job_result"
                    if job
                    else f"The reply has: {', '.join(reply.values or ()) or 'nothing'}"
                )
            )
        slow = reply.response.status_code == 202 and not job
        found = self.settle(slow=slow) if self.readable else None
        self.state = self._finish(found)
        if found and rest.update_route and self._sends(rest.update_sends) != "everything":
            self.watch({}, body or {}).learn(found.values or {})
        if any(given.get(name) is not None for name in self.updatable - names - self.ids.keys()):
            self.checkpoint()
            return self._update_after(found)
        return self.state

    def _await(self, job: httpx.Request, delay: float | None) -> None:
        """Waits for the job that makes the object. If the wait ends before the key is known, the job is recorded."""
        try:
            _jobs.wait(self, job, delay, self._learn_from_job)
        except _jobs.Failed:
            if not self._missing() and self.readable and self._stays_absent():
                self.context._retract()
            raise
        except ProviderError:
            if self._missing():
                self.memo["job"] = reduce(httpx.URL.copy_remove_param, self.rest.api.params, job.url).raw_path.decode()
                # The stack needs some ID. A negative number suits a field of any type, and is no object's key.
                self.ids = self.typed(self.ids | dict.fromkeys(self._missing(), -uuid.uuid4().time_low))
                self.remember(None, seen=False)
                self.checkpoint()
            raise

    def _stays_absent(self) -> bool:
        """Whether the object is still missing once reads have had the time to catch up."""
        looks = count()

        def attempt() -> bool:
            if (absent := self.look(self.ids).kind == "absent") and next(looks) < LOOKS:
                raise RetryLater(f"checking that the failed job has not left {self.path()} behind")
            return absent

        with suppress(ProviderError):
            if self.patiently(attempt):
                self.confirm_absence()
                return True
        return False

    def locate(self, *, refreshing: bool = False, written: bool = False) -> Reply:
        """First asks a job that an earlier run has recorded for the object's key."""
        if address := self.memo.get("job"):
            if self.context.resuming:
                # An update cannot change the ID that the engine hands to dependent resources.
                raise ProviderError(
                    "the stack has only a stand-in for this object's ID, because an earlier run ended before the job "
                    f"{address.partition('?')[0]} did. Run `pulumi up --refresh`, which records the real ID"
                )
            self.refuse_another_address()
            api, recorded = self.rest.api, (self.ids, self.state)
            self.ids, self.state = {name: it for name, it in self.ids.items() if name not in self.guessed}, None
            job = _http.follow_up(api, self.rest._build("GET /", {}), api.base_url.join(address))
            try:
                _jobs.wait(self, job, None, self._learn_from_job)
            except _jobs.Failed:
                if self._missing():
                    self.ids, self.state = recorded
                    return Reply("absent", httpx.Response(404))
            if self._missing():
                raise ProviderError(
                    f"the job {job.url.path} no longer tells which object it made. Remove this resource with "
                    "`pulumi state delete`, and import the object if there is one"
                )
            self.memo["moving"] = {name: _http.plain(it) for name, it in self.ids.items()}
            return self.settle(slow=False, may_fail=True)
        return super().locate(refreshing=refreshing, written=written)

    def _update_after(self, found: Reply | None) -> Any:
        self.acted = False
        if not any(getattr(self.args, name, None) is not None for name in self.updatable - self.ids.keys()):
            return self._finish(found)
        return self.write(found, "inputs" if self.rest.update_sends == "patch" else self.rest.update_sends)

    def _check_routes(self) -> None:
        """Runs before the create is sent, since these mistakes would otherwise leave an object that has no ID."""
        rest, state = self.rest, self.layout.state.type
        cls, needed = type(rest).__name__, {"create_route": "POST /labels", "delete_route": "DELETE /labels/{name}"}
        for name, example in ({"update_route": "PUT /settings"} if rest.singleton else needed).items():
            if not getattr(rest, name, None):
                raise ProviderError(f'{cls} has no {name}; set it in the class, as in {name} = "{example}"')
        for name in (name for name in self.identity if name not in state.by_name):
            raise ProviderError(
                f"a route of {cls} names {name!r}, which is not a field of {state.name}"
                + suggestion(name, state.by_name)
            )
        given = self.layout.args.type.by_name.keys()
        for name in rest.renames.keys() - (given & {*self.identity} if rest.update_route else set()):
            raise ProviderError(f"{cls}.renames names {name!r}; that needs an update_route, and an input in the ID")

    def _missing(self) -> list[str]:
        return [name for name in self.identity if name not in self.ids]

    def _post(self, route: str, values: Json, body: Json | None, *, named: bool) -> Reply:
        header = self.rest.idempotency_key
        request = self.rest._build(route, values, None, body, {header: str(uuid.uuid4())} if header else None)
        last: Reply | None = None

        def attempt() -> Reply:
            nonlocal last
            last = self.send(request, repeatable=bool(header))
            if last.kind == "absent":
                raise ProviderError(last.reason)
            return last.about_an_object()

        try:
            return self.patiently(attempt)
        except ProviderError as failure:
            # Every attempt with one idempotency key gets the same answer, so a conflict means that none has acted.
            if not self.acted or (last and last.response.status_code == 409):
                raise
            # Nothing had this key a moment ago, so an object that has it now, with our values, is the one we made.
            with suppress(ProviderError):
                found = self.look(self.ids) if named and self.readable else None
                if found and found.kind != "absent" and not self.contradicts(found.values):
                    made = httpx.Response(self.rest.created_status or 201, request=request)
                    return Reply("present", made, found.values)
            raise _http.Unsure(str(failure)) from None

    def _learn(self, reply: Reply, job: httpx.Request | None, *, named: bool) -> None:
        """Takes the key from the reply to the create, and records the object if that completes its ID."""
        response, values = reply.response, reply.values or {}
        echoed, accepted = self.echoes(values), bool(job) or response.status_code == 202
        keys = {name: key for name in self.guessed if (key := self.field(values, name)) is not None}
        if job and not echoed:
            keys = {name: key for name, key in keys.items() if not (named or _jobs.has_key(job, key))}
        self.ids |= keys
        doubtful = accepted and bool(keys) and not echoed
        if len(self._missing()) == 1:
            bare = _jobs.body(response)
            bare = bare.get(self.rest.envelope) if isinstance(bare, dict) else bare
            if not self._take(response.headers.get("Location"), response, address=True) and not job:
                doubtful = self._take(bare, response)
        if not self._missing():
            if doubtful:
                self._refuse_a_stranger()
            self._refuse_adoption(reply)
            # The reply may describe something else, such as a job. Then its `id` is not the object's.
            self._record({key: it for key, it in values.items() if key != "id" or not (named or (job and not keys))})

    def _learn_from_job(self, reply: Reply, is_object: bool) -> None:
        response, place = reply.response, self.rest.job_result
        results = [dig(reply.values, it) for it in ([place] if place else (*_RESULTS, *_OBJECTS))]
        objects = [it for it in results if isinstance(it, dict)]
        if is_object:
            objects.append(reply.values or {})
        if lacking := self._missing():
            for values in objects:
                self.ids |= {name: key for name in self._missing() if (key := self.field(values, name)) is not None}
            for result in results if place else results[: len(_RESULTS)]:
                self._take(result, response)
            for address in (response.headers.get("Location"), str(response.url)):
                self._take(address, response, address=True)
        values = objects[0] if objects else {}
        if lacking and not self._missing():
            if not self.echoes(values, any):
                self._refuse_a_stranger()
            self._record(values)
        elif not lacking and self.echoes(values, any):
            self._record(values)

    def _take(self, key: Any, response: httpx.Response, *, address: bool = False) -> bool:
        """Completes the ID with a bare key or with the object's address. Returns whether it could."""
        if len(missing := self._missing()) != 1 or type(key) not in (str, int) or _NO_KEY.fullmatch(str(key)):
            return False
        if address or "/" in str(key):
            # An address may lead to something else, such as a job, whose key could be that of another object.
            key = (self.key_in(response.url.join(key)) or {}).get(missing[0])
        if key is not None and (type(self.typed({missing[0]: 1})[missing[0]]) is str or str(key).isdecimal()):
            self.ids[missing[0]] = key
        return not self._missing()

    def _record(self, values: Json) -> None:
        self.ids = self.typed(self.ids)
        for name in (name for name, it in self.ids.items() if type(it) is int and it > MAX_SAFE_INTEGER):
            raise ProviderError(
                f"{self.rest.create_route} made {self.path()}, but its {name} is too large for Pulumi's numbers, so "
                f"the stack cannot record it. Make {name} a string in the provider, and then import the object"
            )
        self.memo["unseen"] = True
        self.memo.pop("job", None)
        self.remember(values if self.echoes(values, any) else None, seen=False)
        self.checkpoint()
        self.replied = values
        self.decode(values)
        self.checkpoint()

    def _refuse_a_stranger(self) -> None:
        """Raises if a key that came without the object, and so may be a count or a job's, leads to an old object."""
        found = None
        with suppress(ProviderError):
            found = self.look(self.ids) if self.readable else None
        if found and found.kind != "absent" and self.contradicts(found.values) and not self.echoes(found.values, any):
            raise ProviderError(
                f"{self.rest.create_route} answered with the key of {self.path()}, which has none of the values that "
                "were sent, so it was left alone. Find the new object and import it. If the key is that of a job, "
                "the provider should set job_route"
            )

    def _refuse_adoption(self, reply: Reply) -> None:
        """Raises if the status or the time of creation shows that the object existed before the create."""
        rest, response = self.rest, reply.response
        old = rest.created_status not in (None, response.status_code)
        now, made = _http.http_date(response.headers.get("Date", "")), self.created(reply.values)
        # A time with no zone could be hours off.
        if rest.created_at and now and made and made.tzinfo and response.status_code not in (201, rest.created_status):
            old |= (now - made - response.elapsed).total_seconds() > _CLOCK_SLACK
        if old:
            raise ProviderError(
                f"{rest.create_route} answered with {self.path()}, which existed already and which it may have "
                "changed. To manage it, import it"
            )
