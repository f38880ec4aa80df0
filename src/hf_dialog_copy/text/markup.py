"""HTML as the text that its reader saw. Text that only looks like markup stays as typed."""

import regex

_INLINE = "a|b|strong|i|em|u|span"
_BLOCK = r"html|head|body|meta|div|p|table|ul|ol|h[1-6]|blockquote|pre|font|center|style|img|br"
_opens_with_tag = regex.compile(
    rf"\s*<(?:!doctype|(?:{_BLOCK}|{_INLINE})(?:\s[^<>]*+)?/?>)", regex.I
).match
_closes_a_tag = regex.compile(rf"</(?:{_BLOCK}|{_INLINE})>|<br\s*/?>", regex.I).search
_has_formatting = regex.compile(
    rf"(?:\S<br\s*/?>|<br\s*/?>[^\s.,?])|<({_INLINE}|p)(?:\s[^<>]*+)?>[^<>]++</\1>"
    r'|<div(?: dir="\w+")?><br>|<div class="gmail_',
    regex.I,
).search
_speaks_of_code = regex.compile(
    r"`|\b(?:html|tags?|snippet|markup|embed|css|render\w*|elements?|this code|the code)\b|<script",
    regex.I,
).search
_ends_with_tag = regex.compile(r"(?r)>\s*\Z").match
_TAG = regex.compile(r"<[^<>]*+>")
_CLASSES = "gmail_quote gmail_signature freshdesk_quote yahoo_quoted moz-signature signature"
_may_have_old = regex.compile("quote|signature|RplyFwd|<head|<style|<script", regex.I).search
_NOT_NEW = " | ".join(
    [
        "//head | //style | //script | //blockquote[@type='cite']",
        "//*[@id='divRplyFwdMsg']/following::* | //*[@id='divRplyFwdMsg' or @id='Signature']",
        *(f"//*[contains(concat(' ', @class, ' '), ' {name} ')]" for name in _CLASSES.split()),
    ]
)


def is_html(text: str) -> bool:
    """
    >>> [is_html(t) for t in ("<p>Hi</p>", "It is <b>here</b>", "a < b > c", "Is <b>x</b> a tag?")]
    [True, True, False, False]
    """
    if "<" not in text:
        return False
    if _opens_with_tag(text) and _closes_a_tag(text) and _ends_with_tag(text):
        return True
    return bool(_has_formatting(text)) and not _speaks_of_code(_TAG.sub(" ", text))


def html_text(markup: str) -> str:
    """With its line breaks and links, and without what a mail program marks as old or signed."""
    from inscriptis import Inscriptis  # these are slow to import
    from lxml import html

    tree = html.document_fromstring(f"<div>{markup}</div>")
    for element in tree.xpath(_NOT_NEW) if _may_have_old(markup) else ():
        if element.getparent() is not None:
            element.drop_tree()
    for link in tree.iter("a"):
        target, shown = link.get("href", "").removeprefix("mailto:"), link.text_content().strip()
        is_shown = shown.rstrip("/") and target.rstrip("/").endswith(shown.rstrip("/"))
        if shown and not is_shown and regex.match(r"https?://|\S+@", target):
            link.tail = f" ({target}){link.tail or ''}"
    lines = Inscriptis(tree).get_text().replace("\xa0", " ").split("\n")
    return "\n".join(filter(None, map(str.strip, lines)))
