"""Text files, gzipped or not, as blocks of whole lines that threads can parse."""

import codecs
import gzip
import io
import re
from collections.abc import Iterator

import numpy as np

from trajeval.core.errors import InputError
from trajeval.io.files import File
from trajeval.io.limits import MAX_LINE_BYTES

HEAD_BYTES, BLOCK_BYTES = 1 << 17, 3 << 20
Block = bytes | bytearray


class Lines:
    """A text file. `head` holds its first lines, which are all of them if it is `complete`."""

    def __init__(self, file: File, gzipped: bool) -> None:
        self.name, self.file, self.gzipped = file.name, file, gzipped
        self.head, self.complete = b"", True
        for block in self._blocks(HEAD_BYTES, None, final=False):
            self.head += block
            has_lines = len(self.head) > HEAD_BYTES // 2 and self.head.count(b"\n") > 3
            if has_lines or len(self.head) > MAX_LINE_BYTES:
                self.complete = False
                break
        self.rereadable = file.seekable or self.complete
        if b"\x93NUMPY" in self.head[:4096]:
            fix = "Unpack it, or save it as NPZ" if gzipped else "Print messages to standard error instead"
            raise InputError(f"{self.name}: it holds an NPY array, but does not start with it. {fix}.")
        if b"\0" in self.head[:4096]:
            raise InputError(
                f"{self.name}: this is neither UTF-8 text nor a format that trajeval reads. "
                "Save it as CSV in UTF-8, Parquet or NPY."
            )

    @staticmethod
    def of_text(name: str, text: bytes) -> "Lines":
        """Lines that are all in memory."""
        lines = Lines.__new__(Lines)
        lines.name, lines.head, lines.complete, lines.rereadable = name, text, True, True
        return lines

    def blocks(self, size: int, head: bool, delimiter: bytes | None = None, skip: int = 0) -> Iterator[Block]:
        """Blocks after the first `skip` bytes. With a `delimiter`, none ends inside a quoted cell."""
        if self.complete:
            self._cut(self.head[skip:], delimiter, last=True)
            return iter([self.head[skip:]])
        if head:
            return iter([self.head[skip : skip + self._cut(self.head[skip:], delimiter, last=False)]])
        return self._blocks(size, delimiter, final=True, skip=skip)

    def _blocks(self, size: int, delimiter: bytes | None, final: bool, skip: int = 0) -> Iterator[Block]:
        with self.file.open(final) as raw:
            stream: io.BufferedIOBase = gzip.GzipFile(fileobj=raw) if self.gzipped else raw
            start = stream.read(len(codecs.BOM_UTF8) + skip).removeprefix(codecs.BOM_UTF8)
            pending = bytearray(start[skip:])
            while True:
                held, block = len(pending), bytearray(len(pending) + max(size, len(pending)))
                block[:held] = pending
                if not (got := stream.readinto(memoryview(block)[held:])):
                    break
                del block[held + got :]
                end = self._cut(block, delimiter, last=False)
                pending = block[end:]
                if end:
                    del block[end:]
                    yield block
                elif len(pending) > MAX_LINE_BYTES:
                    raise InputError(
                        f"{self.name}: a line is longer than the limit of {MAX_LINE_BYTES:,} bytes, or a "
                        "quote is never closed. Save rows this long as Parquet or NPY."
                    )
            if pending:
                self._cut(pending, delimiter, last=True)
                yield pending

    def _cut(self, data: Block, delimiter: bytes | None, last: bool) -> int:
        """Where the last whole record ends."""
        end = len(data) if last else _after_last_line(data)
        if delimiter is None or b'"' not in data or quotes_pair_up(data, end, delimiter):
            return end
        # A quote opens a cell only at the cell's start; elsewhere it is a letter.
        inside = rb"[^%s\r\n]" % re.escape(delimiter)
        closed = re.compile(rb'(?:[^"]++|(?<=%s)"|"[^"]*+(?:""[^"]*+)*+")*+' % inside)
        while (match := closed.match(data, 0, end)) and match.end() < end:
            if last:
                raise InputError(
                    f"{self.name}: the quote before "
                    f"{data[match.end() + 1 :][:30].decode(errors='replace')!r} is never closed. If the "
                    "file was cut short, save it again."
                )
            end = data.rfind(b"\n", 0, match.end()) + 1
        return end


def _after_last_line(data: Block) -> int:
    return data.rfind(b"\n") + 1 or data.rfind(b"\r") + 1


def quotes_pair_up(data: Block, end: int, delimiter: bytes) -> bool:
    """Whether every other quote before `end` opens a cell or doubles a quote, and the next one closes it."""
    letters = np.frombuffer(data, np.uint8, end)
    quotes = np.flatnonzero(letters == ord('"'))
    opening = quotes[::2]
    before = letters.take(opening[opening > 0] - 1).tobytes()
    return len(quotes) % 2 == 0 and not before.translate(None, delimiter + b'\r\n"')
