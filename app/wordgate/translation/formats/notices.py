"""A file's own warnings. Each that is located quotes its text, and a sheet may have one in every row."""

from collections import Counter

from wordgate.translation.documents import Location, Notice, SentenceNotice

MAX_LOCATED_WARNINGS, LONGEST_QUOTATION = 1000, 500


class Warnings:
    """A File takes `notices` itself, since rendering and writing may add to them."""

    def __init__(self) -> None:
        self.notices: list[Notice] = []
        self._counts: Counter[str] = Counter()  # by code

    def add(self, notice: Notice, most: int = 1) -> None:
        self._counts[notice.code] += 1
        if self._counts[notice.code] <= most:
            self.notices.append(notice)
        elif most > 1 and self._counts[notice.code] == most + 1:
            self.notices.append(Notice(notice.code, f"There are more of these than the {most} that are listed."))

    def add_at(self, code: str, message: str, source: str, translated: str, location: Location) -> None:
        quotations = source[:LONGEST_QUOTATION], translated[:LONGEST_QUOTATION]
        self.add(SentenceNotice(code, message, *quotations, location), MAX_LOCATED_WARNINGS)
