import purvey

from .generated.widget import WidgetBase

router = purvey.Router()


@router.resource
class Widget(WidgetBase):
    """A Widget of the API."""

    # Override create, read, update or delete here. This file is never written again.
