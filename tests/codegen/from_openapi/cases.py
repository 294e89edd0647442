"""The types that a user would expect of each real server, and what the survey makes of each.

Parents are made directly, so that no type depends on another. A type with no case counts as a failure.
"""

import base64
import struct
from dataclasses import dataclass, field

_GPG_KEY = """\
-----BEGIN PGP PUBLIC KEY BLOCK-----

mDMEazX7aRYJKwYBBAHaRw8BAQdAoEPbMw5sxOHjV6CkDapzh2aLgRCeRDwZ59yj
fg77Ka+0F3Jvb3QgPHJvb3RAZXhhbXBsZS5jb20+iJAEExYIADgWIQTCp/pg5puZ
N+PbmYZn9R25UMQHsgUCazX7aQIbAwULCQgHAgYVCgkICwIEFgIDAQIeAQIXgAAK
CRBn9R25UMQHsqjJAP4q25K03oEf7kiwFJgyZQTeh6A5FDmLBSDlWWAkfgzKWAD/
YffUu/YXiAt4sm9mOOb+zE2+jx5iwUTMWEjEMHTuagc=
=516X
-----END PGP PUBLIC KEY BLOCK-----
"""
"""The public half of a throwaway key for root@example.com."""


@dataclass
class Case:
    inputs: dict
    """By the plan's names."""
    change: dict = field(default_factory=dict)
    """What an update sets, if the API has one."""
    hidden: bool = False
    """The API never shows what `change` sets, so the only drift is a deletion."""
    secret: str | None = None
    """An output that the stack must hold, and only encrypted."""


def _poster(server):
    def post(path, /, **body):
        return server.http.post(path, json=body).raise_for_status().json()

    return post


def _ssh_key(seed):
    parts = (b"ssh-ed25519", bytes([seed]) * 32)
    return "ssh-ed25519 " + base64.b64encode(b"".join(struct.pack(">I", len(it)) + it for it in parts)).decode()


def gitea(server):
    post = _poster(server)
    for user in ("ann", "bob", "cat"):
        post("/admin/users", username=user, email=f"{user}@example.com", password="a long password")
    post("/orgs", username="base")
    for name in ("other", "app"):
        post("/orgs/base/repos", name=name, auto_init=True)
    team = post("/orgs/base/teams", name="crew", permission="read", units=["repo.code"])["id"]
    # So that an issue's id is not its number.
    for name in ("other", "other", "app"):
        post(f"/repos/base/{name}/issues", title="first")
    post("/repos/base/app/contents/new.txt", content="", new_branch="proposal")
    pull = post("/repos/base/app/pulls", base="main", head="proposal", title="Proposal")["number"]
    server.http.delete("/repos/base/other/subscription").raise_for_status()
    org, repo = {"org": "base"}, {"owner": "base", "repo": "app"}
    issue = repo | {"index": 1}
    hook = {"type": "gitea", "active": False, "config": {"url": f"{server.url}/version", "content_type": "json"}}
    label, described = {"name": "bug", "color": "ee0701", "description": "old"}, {"description": "new"}
    variable = {"variablename": "REGION", "value": "north"}
    secret = {"secretname": "KEY", "data": "first secret"}
    return {
        "AdminHook": Case(hook | {"branch_filter": "a"}, {"branch_filter": "b"}),
        "AdminUserRepo": Case({"username": "ann", "name": "hers", "description": "old"}, described),
        "Branch": Case(repo | {"new_branch_name": "topic/one"}),
        "BranchProtection": Case(repo | {"rule_name": "stable", "required_approvals": 1}, {"required_approvals": 2}),
        "Collaborator": Case(repo | {"collaborator": "ann", "permission": "read"}, {"permission": "write"}, True),
        "Comment": Case(issue | {"body": "old"}, {"body": "new"}),
        "Following": Case({"username": "ann"}),
        "GpgKey": Case({"armored_public_key": _GPG_KEY}),
        "Issue": Case(repo | {"title": "old", "body": "text"}, {"title": "new"}),
        "Member": Case({"team_id": team, "username": "bob"}),
        "Milestone": Case(repo | {"title": "v1", "description": "old"}, described),
        "Oauth2": Case({"name": "old", "redirect_uris": [server.url]}, {"name": "new"}, secret="client_secret"),
        "Org": Case({"username": "acme", "description": "old", "location": "here"}, described),
        "OrgActionSecret": Case(org | secret, {"data": "second secret"}, True),
        "OrgActionVariable": Case(org | variable, {"value": "south"}),
        "OrgBlock": Case(org | {"username": "cat"}),
        "OrgHook": Case(org | hook | {"branch_filter": "a"}, {"branch_filter": "b"}),
        "OrgLabel": Case(org | label, described),
        "OrgRepo": Case(org | {"name": "site", "description": "old", "has_wiki": False}, described),
        "OrgTeam": Case(org | {"name": "ops", "description": "old", "units_map": {"repo.code": "read"}}, described),
        "PublicMember": Case(org | {"username": "root"}),
        "PushMirror": Case(repo | {"remote_address": server.url.replace("api/v1", "base/other.git"), "interval": "0s"}),
        "Release": Case(repo | {"tag_name": "v1", "name": "old", "target_commitish": "main"}, {"name": "new"}),
        "RepoActionSecret": Case(repo | secret, {"data": "second secret"}, True),
        "RepoActionVariable": Case(repo | variable, {"value": "south"}),
        "RepoHook": Case(repo | hook | {"branch_filter": "a"}, {"branch_filter": "b"}),
        "RepoKey": Case(repo | {"title": "deploy", "key": _ssh_key(1), "read_only": True}),
        "RepoLabel": Case(repo | label, described),
        "RepoTeam": Case(repo | {"team": "crew"}),
        "RepoSubscription": Case({"owner": "base", "repo": "other"}),
        "Review": Case(repo | {"index": pull, "body": "Fine", "event": "COMMENT"}),
        "Settings": Case({"description": "old"}, described),
        "Starred": Case(repo),
        "Tag": Case(repo | {"tag_name": "mark", "target": "main"}),
        "TagProtection": Case(repo | {"name_pattern": "a*", "whitelist_usernames": ["root"]}, {"name_pattern": "b*"}),
        "TeamRepo": Case({"team_id": team, "org": "base", "repo": "other"}),
        "Time": Case(issue | {"time": 60}),
        "Token": Case({"username": "root", "name": "ci", "scopes": ["read:user"]}, secret="sha1"),
        "Topic": Case(repo | {"topic": "tools"}),
        "User": Case(
            {"username": "dan", "email": "dan@example.com", "password": "a long password", "full_name": "old"}
            | {"login_name": "dan"},
            {"full_name": "new"},
        ),
        "UserActionSecret": Case(secret, {"data": "second secret"}, True),
        "UserActionVariable": Case(variable, {"value": "south"}),
        "UserBlock": Case({"username": "cat"}),
        "UserHook": Case(hook | {"branch_filter": "a"}, {"branch_filter": "b"}),
        "UserKey": Case({"title": "laptop", "key": _ssh_key(2)}),
        "UserOrg": Case({"user_username": "bob", "username": "his", "description": "old"}, described),
        "UserRepo": Case({"name": "mine", "description": "old"}, described),
    }


def prefect(server):
    post = _poster(server)
    flow = post("/flows/", name="base")["id"]
    run = post("/flow_runs/", flow_id=flow)["id"]
    post("/work_pools/", name="base", type="process")
    kind = post("/block_types/", name="base", slug="base")["id"]
    fields = {"title": "base", "type": "object", "properties": {"size": {"type": "integer"}}}
    schema = post("/block_schemas/", block_type_id=kind, fields=fields)["id"]
    old, described = {"description": "old"}, {"description": "new"}
    trigger = {"type": "event", "posture": "Reactive", "expect": ["never"], "threshold": 1, "within": 0}
    block = {"name": "one", "block_type_id": kind, "block_schema_id": schema, "data": {"size": 1}}
    return {
        "Artifact": Case({"key": "report", "type": "markdown", "data": "text"} | old, described),
        "Automation": Case({"name": "calm", "trigger": trigger, "actions": [{"type": "do-nothing"}]} | old, described),
        "BlockDocument": Case(block, {"data": {"size": 2}}),
        "BlockSchema": Case(
            {"block_type_id": kind, "fields": fields | {"title": "other", "block_schema_references": {}}}
        ),
        "BlockType": Case({"name": "Kind", "slug": "kind"} | old, described),
        "ConcurrencyLimit": Case({"tag": "slow", "concurrency_limit": 2}),
        "DeploymentSchedule": None,
        "Deployment": Case({"name": "nightly", "flow_id": flow} | old, described),
        "Flow": Case({"name": "etl", "tags": ["old"]}, {"tags": ["new"]}),
        "FlowRun": Case({"flow_id": flow, "name": "old"}, {"name": "new"}),
        "Input": Case({"flow_run_id": run, "key": "answer", "value": "42"}),
        "Queue": Case({"work_pool_name": "base", "name": "fast"} | old, described),
        "SavedSearch": Case({"name": "mine"}),
        "TaskRun": Case({"flow_run_id": run, "task_key": "a", "dynamic_key": "1", "name": "old"}, {"name": "new"}),
        "V2ConcurrencyLimit": Case({"name": "db", "limit": 1}, {"limit": 2}),
        "Variable": Case({"name": "region", "value": "north"}, {"value": "south"}),
        "WorkPool": Case({"name": "pool", "type": "process"} | old, described),
        "WorkQueue": Case({"name": "plain"} | old, described),
    }


def edit_prefect(resources):
    # Every update gives the trigger a new id, which looks like drift.
    resources["Automation"]["fields"]["trigger"]["use"].remove("read")


def django(server):
    post = _poster(server)
    team = post("/api/teams/", slug="base", name="Base")["id"]
    project = post("/api/projects/", team=team, name="Base")["id"]
    tag = post("/api/tags/", name="base")["id"]
    # So that the new member is on the second page.
    for name in ("ann", "bob", "cat"):
        user = post("/api/users/", username=name, password="a long password")["id"]
    for name in ("ann", "bob"):
        server.http.put(f"/api/teams/base/members/{name}/").raise_for_status()
    return {
        "ApiKey": Case({"name": "old"}, {"name": "new"}, secret="key"),
        "Article": Case({"title": "Runbook", "body": "old", "tags": [tag]}, {"body": "new"}),
        "Member": Case({"slug": "base", "username": "cat"}),
        "Membership": Case({"project": project, "user": user, "role": "viewer"}, {"role": "editor"}),
        "Office": Case({"city": "old"}, {"city": "new"}),
        "Project": Case({"team": team, "name": "old", "budget": "10.50"}, {"name": "new"}),
        "Settings": Case({"site_name": "old"}, {"site_name": "new"}),
        "Tag": Case({"name": "old"}, {"name": "new"}),
        "Team": Case({"slug": "ops", "name": "Ops", "description": "old"}, {"description": "new"}),
        "User": Case({"username": "old", "password": "a long password"}, {"username": "new"}),
    }


def fastapi(server):
    post = _poster(server)
    post("/projects/", slug="base", name="Base")
    user = post("/users/", username="ann", password="a long password")["id"]
    return {
        "Customer": Case({"name": "old", "address": {"city": "Oslo"}}, {"name": "new"}),
        "Member": Case({"slug": "base", "user_id": user}),
        "Project": Case({"slug": "site", "name": "old", "labels": ["c", "a", "b"]}, {"name": "new"}),
        "Settings": Case({"timezone": "CET"}, {"timezone": "EET"}),
        "Task": Case({"slug": "base", "title": "old", "priority": "high"}, {"title": "new"}),
        "User": Case({"username": "bob", "password": "a long password", "full_name": "old"}, {"full_name": "new"}),
        "Webhook": Case({"url": f"{server.url}/health"}, secret="secret"),
    }


def powerdns(server):
    _poster(server)("/servers/localhost/zones", name="base.test.", kind="Native")
    here = {"server_id": "localhost"}
    zone = here | {"zone_id": "base.test."}
    return {
        "Autoprimary": Case(here | {"ip": "127.0.0.1", "nameserver": "ns.base.test.", "account": "ops"}),
        "Cryptokey": Case(zone | {"keytype": "csk", "active": False}, {"active": True}, secret="privatekey"),
        "Metadata": Case(zone | {"kind": "X-NOTE", "metadata": ["old"]}, {"metadata": ["new"]}),
        "Rrset": None,
        "Tsigkey": Case(here | {"name": "xfr", "algorithm": "hmac-sha256"}, {"algorithm": "hmac-sha512"}, secret="key"),
        "Zone": Case(here | {"name": "site.test.", "kind": "Native", "account": "old"}, {"account": "new"}),
    }


def edit_powerdns(resources):
    # The route of one kind answers with an empty list where there is no metadata.
    resources["Metadata"]["absent_when"] = {"metadata": [[]]}
