"""Times as text, in the zone of the person who is reading. A command's zone is UTC."""

from datetime import datetime

from django.utils import dateformat, timezone


def local(at: datetime) -> str:
    """It names its zone, so it stays true if it is stored."""
    return dateformat.format(timezone.localtime(at), "Y-m-d H:i T")
