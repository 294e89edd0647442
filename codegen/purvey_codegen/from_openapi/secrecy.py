"""Guesses which fields are secret. In doubt a field is, since a needless secret costs little and a leak is for good."""

import re

from purvey_codegen.from_openapi.document import Json
from purvey_codegen.from_schema.names import snake

_CREDENTIAL = re.compile(r"(secret|token|credential|password|passwd|passphrase)s?(hash|value|data|text)?\d*(_|$)")
_WORDS = (
    "(bind|root|user|admin|db)?(pass|pwd|pw)|pin|passcode|passkey|pats?|creds?|otp|totp|jwt|bearer|cookie|dsn|hmac",
    "salt|pepper|mnemonic|(seed|recovery)_(phrase|words)|(mfa|2fa|wallet)_seed|security_answer|cvv|cvc|ssn|card_number",
    "kubeconfig|key(tab|store|pair)|priv(ate)?_(pem|jwks?|cert|data|part|value)|pkcs|pfx|jks|service_account_json",
    "(recovery|backup|access|activation|invite|invitation|security|unlock)_codes?|conn(ection)?_?(str|string|uri|url)s?",
    "snmp_community|community_string|(webhook|sas|secret|(pre)?signed)_ur[il]",
    "(database|db|amqp|broker|jdbc|mongo(db)?|mysql|postgres(ql)?|proxy|redis|smtp)_ur[il]",
)
"""What makes a name that of a secret, as whole words anywhere in it."""
_LAST_WORDS = (
    "(?<!is_)priv(ate)?|auth(orization|entication)?(_header|_code|_string)?|sas|sk",
    "(^|custom_|extra_|http_|request_)headers|env(ironment)?_var(iable)?s",
    "client_assertion|user_?data|cloud_?init",
)
"""The same, but only at the end of a name. `private` may be a key, and `private_ip` is none."""
_OTHER = re.compile(
    r"(keys?(data|material|value)?|psk)\d*(_|$)"
    f"|(^|_)(({'|'.join(_WORDS)})(_|$)|({'|'.join(_LAST_WORDS)})$)"
)
_PUBLIC = re.compile(r"(page|next|continuation|sync)_token$|pub(lic)?_?keys?(_|$)")
_LABEL = re.compile(
    r"(^|_)(ids?|sid|uuid|names?|title|description|type|kind|status|state|at|date|created|updated|expir[a-z]+|method"
    r"|algorithm|format|scopes?|version)$"
)
"""Names of what describes a secret, such as `token_type`, and is none itself."""
_ADDRESS = re.compile(r"(^|_)(url|uri|endpoint)$")
_CALLED_SECRET = re.compile(
    r"(?i)\b(secrets?|passwords?|passphrases?|credentials?|confidential|(?<!case.)sensitive(?!\s+to\b)"
    r"|pre-?shared|(private|api|access|signing|encryption|bearer|auth\w*|refresh|session) (key|token)s?"
    r"|(?-i:PATs?)|^(\w+ )?token|(shown|returned|displayed) (only )?once)\b"
)
_IS_SECRET = re.compile(
    r"(?i)\b((is|are|as|keep \w+|kept) (an? )?(secret|confidential|sensitive(?!\s+to\b))|like a password"
    r"|(keep \w+|kept) private|(never|do not|don't) (share|disclose|reveal|log (it|this))|stored encrypted)\b"
)
_IS_CALLED_SECRET = re.compile(
    r"(?i)\W*((?!(of|for|to|in|when|that|which|with|how)\b)[\w-]+ ){0,2}(secret|confidential|(?<!case.)sensitive)\b"
    r"(?!'s| (name|type|description|version)|(?<=sensitive)\s+to\b)"
)
_MARKS = ("x-secret", "x-sensitive", "x-ms-secret")


def is_secret(name: str, schema: Json, about: object = None) -> bool:
    """Whether a property is secret. `schema` is that of its values, and `about` is the property's description."""
    key, kind, text = snake(name), schema.get("type"), about if isinstance(about, str) else ""
    if schema.get("format") == "password" or any(schema.get(mark) for mark in _MARKS):
        return True
    if kind == "boolean" or "enum" in schema or schema.get("format") in ("date", "date-time"):
        return False
    # In "the name of the secret", only what comes before "of" says what the field is.
    if _IS_SECRET.search(text):
        return True
    if _PUBLIC.search(key):
        return False
    if "properties" not in schema and _IS_CALLED_SECRET.match(text):
        return True
    if kind in ("integer", "number"):
        return bool(re.search(r"(^|_)(pin|otp|passcode|password|secret)(_code)?$", key))
    if _LABEL.search(key):
        return False
    # An object's own fields are judged one by one, so only a plain name such as `credentials` hides all of it.
    if "properties" in schema:
        return bool(re.search(r"(secret|credential)s?$", key))
    titled = kind == "string" and looks_secret(snake(str(schema.get("title", ""))))
    return looks_secret(key) or titled or bool(schema.get("writeOnly") or _CALLED_SECRET.search(text))


def looks_secret(key: str) -> bool:
    """Whether a name in snake case is that of a secret."""
    key = key.rstrip("0123456789")
    if _LABEL.search(key) or _PUBLIC.search(key):
        return False
    return bool(_OTHER.search(key) or (_CREDENTIAL.search(key) and not _ADDRESS.search(key)))


def may_be_the_secret(key: str) -> bool:
    """Whether a text field could be the secret itself, in an object or a reply that is known to hold one."""
    return not re.search(r"(^|_)(id|sid|name|description|type|status|url|uri|at|date|created|updated)$", key)
