import re

_ADDRESS = re.compile(r"(?<![\w.+-])[\w.+-]{1,64}@[\w-]+(?:\.[\w-]+)+")


def addresses_in(text: str) -> list[str]:
    """The e-mail addresses in a text.

    >>> addresses_in("Di &lt;Di@example.com&gt;")
    ['di@example.com']
    """
    return [found.casefold() for found in _ADDRESS.findall(text)] if "@" in text else []
