"""Anyone can broadcast a ship's name, so no text from the data may act as a link, a mention or markup.

Chat services interpret text even when it is sent as plain, each by its own rules, and they share no way to escape it.
So the characters that they act on are replaced by ones that look alike.
"""

import re

_LONGEST = 500
# Where a space keeps a service from seeing an address or an emoji: in a.bc, 1.2.3.4, http://a and :smile:.
_JOINTS = re.compile(r"(?<=[.。．｡])(?=[^\W\d_]{2}|\d+\.\d)|(?<=:)(?=[^\s\d])|(?<!\d:)(?<=:)(?=\d)")  # noqa: RUF001
# Markdown, HTML and its entities, BBCode, templates, formulas, spoilers, channels, and a bot's /command.
_MARKUP = re.compile(r"[*_~`^$|\\\[\]{}<>]|&(?=#?\w+;)|(?<!\w)/")
_TO_FULL_WIDTH = 0xFEE0


def as_plain_text(text: str, *, for_mail: bool) -> str:
    """One line, so that it adds no mail header. Mail has no markup, but its readers make links of addresses."""
    line = " ".join("".join(each if each.isprintable() else " " for each in text[:_LONGEST]).split())
    line = _JOINTS.sub(" ", line).replace("@", "(at)") + "..." * (len(text) > _LONGEST)
    if for_mail:
        return line
    # Some services take a full-width # for a tag too.
    return _MARKUP.sub(lambda found: chr(ord(found[0]) + _TO_FULL_WIDTH), line).replace("#", "\N{MUSIC SHARP SIGN}")
