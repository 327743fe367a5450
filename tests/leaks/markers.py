"""Values that must show nowhere, and the forms in which one could."""

import hashlib
import secrets
from base64 import b64encode, urlsafe_b64encode
from urllib.parse import quote, quote_plus

from tests.support.cluster import b64

_DIGESTS = ("md5", "sha1", "sha256", "sha512")


class Markers:
    def __init__(self):
        self._forms = {}

    def new(self, label):
        """It is a valid name, host, label value and token, so that it passes early checks."""
        return self.note(label, f"m{secrets.token_hex(10)}")

    def note(self, label, value):
        for form, text in _forms(value.encode()):
            self._forms.setdefault(text, f"{label} ({form})")
        return value

    def data(self, label, **values):
        """For a Secret. Each whole value is noted, since that is what a digest would be of."""
        return {key: b64(self.note(f"{label}.{key}", value)) for key, value in values.items()}

    def found_in(self, text):
        """What shows, each with the text before it."""
        places = {label: text.find(form) for form, label in self._forms.items() if form in text}
        return {label: text[max(0, at - 200) : at + 20] for label, at in places.items()}


def _forms(value):
    yield "raw", value.decode()
    yield "hex", value.hex()
    yield "hex", value.hex().upper()
    for escape in (quote, quote_plus, lambda raw: quote(raw, safe="")):
        yield "URL-encoded", escape(value)
    for once in _within_base64(value):
        yield "base64", once.decode()
        yield from (("base64 twice", twice.decode()) for twice in _within_base64(once))
    for name in _DIGESTS:
        for digest in (hashlib.new(name, form).digest() for form in (value, b64encode(value))):
            yield name, digest.hex()[:12]  # digests are often cut short
            yield name, b64encode(digest).decode()[:12]


def _within_base64(value):
    """The characters that depend on the value alone, at each of the three alignments."""
    for skipped in range(3):
        groups = value[skipped:][: (len(value) - skipped) // 3 * 3]
        yield from (b64encode(groups), urlsafe_b64encode(groups))
