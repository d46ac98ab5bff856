"""Finds the causes of a failure in a log of any size, in constant memory."""

import codecs
import re
import zlib
from collections.abc import Iterator
from itertools import chain
from typing import BinaryIO

from builder.compat import Data
from builder.diagnose.catalog import SIGNS
from builder.diagnose.signs import Hit, Sign, words_of
from builder.errors import InputError
from builder.findings import SEVERITIES, Finding

BLOCK = 1 << 17
REACH = 2048  # no message is longer, and this much of the log on each side of one is its context
MAX_PER_RULE = 3

_ESCAPES = re.compile(rb"\x1b(?:\[[0-9;:?]{0,40}[@-~]|\][^\x07\x1b\n]{0,500}(?:\x07|\x1b\\)|\([AB0])")
_CURLY_QUOTES = re.compile(b"\xe2\x80[\x98\x99\x9c\x9d]")
# The words of an error also occur in source code that a compiler quotes, and in the names of tests that pass.
_QUOTED_CODE = re.compile(r"\b(?:case|return) +[\w\"]+[:;\"]|[=!]= *(?:cuda|hip|nccl|CU|HIP)\w+ *[)&|]|\bPASSED\b")
_FOLD = bytes.maketrans(b'ABCDEFGHIJKLMNOPQRSTUVWXYZ`"\r', b"abcdefghijklmnopqrstuvwxyz''\n")
_WORDINGS = [(sign, wording) for sign in SIGNS for wording in sign.wordings]
_KEY_WORDS = frozenset(word for _, wording in _WORDINGS for word in wording.words)


def explain(log: BinaryIO, data: Data) -> list[Finding]:
    """Failures first, and then in the order of the log. Each cause is given once."""
    found: dict[str, dict[str, tuple[int, Finding]]] = {sign.rule: {} for sign in SIGNS}
    for text, start, end, lines_before in _windows(log):
        answered = set()
        for sign, match in _matches(text, start, end):
            known = found[sign.rule]
            if len(known) == MAX_PER_RULE or match[0] in answered:
                continue
            hit = _hit(text, match, data)
            if _QUOTED_CODE.search(hit.line) or not (answer := sign.answer(hit)):
                continue
            answered.add(match[0])
            if answer[0] not in known:
                line = lines_before + text.count(b"\n", 0, match.start()) + 1
                finding = Finding(sign.rule, sign.severity, sign.involves, *answer, source=f"line {line} of the log")
                known[answer[0]] = (line, finding)
    placed = [each for known in found.values() for each in known.values()]
    return [finding for _, finding in sorted(placed, key=lambda each: (SEVERITIES.index(each[1].severity), each[0]))]


def _matches(text: bytes, start: int, end: int) -> Iterator[tuple[Sign, re.Match[bytes]]]:
    """One pass collects the key words, so the cost hardly grows with the catalog. The first sign takes a place."""
    folded = text.translate(_FOLD)
    present = _KEY_WORDS.intersection(words_of(folded))
    taken: set[int] = set()
    for sign, wording in _WORDINGS:
        if wording.words <= present:
            for match in wording.pattern.finditer(folded, start):
                if match.start() < end and not taken.intersection(match.span()):
                    taken.update(match.span())
                    yield sign, match


def _hit(text: bytes, match: re.Match[bytes], data: Data) -> Hit:
    def shown(span: tuple[int, int]) -> str:
        return "".join(filter(str.isprintable, text[span[0] : span[1]].decode(errors="replace")))

    values = {name: shown(match.span(name)) for name in match.re.groupindex}
    before, after = text[max(0, match.start() - REACH) : match.start()], text[match.start() : match.start() + REACH]
    return Hit(values, before.decode(errors="replace"), after.decode(errors="replace"), data)


def _windows(log: BinaryIO) -> Iterator[tuple[bytes, int, int, int]]:
    """Overlapping pieces without colours: the text, the range in which matches count, and the lines before it."""
    text, start, lines = b"", 0, 0
    for block in _blocks(log):
        text = _CURLY_QUOTES.sub(b"'", _ESCAPES.sub(b"", text + block)).replace(b"\r\n", b"\n")
        if len(text) > 2 * REACH:
            yield text, start, len(text) - REACH, lines
            lines += text.count(b"\n", 0, -2 * REACH)
            text, start = text[-2 * REACH :], REACH
    yield text, start, len(text), lines


def _blocks(log: BinaryIO) -> Iterator[bytes]:
    """The log as UTF-8, whether it is that, gzip or UTF-16."""
    first = log.read(BLOCK)
    blocks = chain([first], iter(lambda: log.read(BLOCK), b""))
    if first.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)):
        return (text.encode() for text in codecs.iterdecode(blocks, "utf-16", "replace"))
    if first.startswith(b"PK\x03\x04"):
        raise InputError("this is a zip archive, not a log", "unpack it: unzip -p logs.zip | builder explain -")
    return _gunzip(blocks) if first.startswith(b"\x1f\x8b") else blocks


def _gunzip(blocks: Iterator[bytes]) -> Iterator[bytes]:
    stream = zlib.decompressobj(wbits=31)
    try:
        for block in blocks:
            while block:
                if stream.eof:
                    stream = zlib.decompressobj(wbits=31)
                yield stream.decompress(block, BLOCK)
                block = stream.unused_data if stream.eof else stream.unconsumed_tail
        yield stream.flush()
    except zlib.error as error:
        raise InputError(f"the compressed log is damaged: {error}", "fetch it again") from None
