import purvey

from .generated.secret import SecretBase

router = purvey.Router()


@router.resource
class Secret(SecretBase):
    """A Secret of the API."""

    # Override create, read, update or delete here. This file is never written again.
