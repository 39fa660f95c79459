"""One three-way merge of running text: the source as it was, the source as it is, and the output as people left it."""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import replace
from itertools import accumulate, takewhile

from wordgate.translation.updating import layout
from wordgate.translation.updating.blocks import (
    CELL,
    CELLS,
    FURTHER_LINE,
    HEADING,
    MARKUP,
    SUBTITLES,
    TEXT_MARK,
    Block,
    first_lines,
    join,
)
from wordgate.translation.updating.digests import each_line_digest, line_digests, unwrapped
from wordgate.translation.updating.edits import (
    find_fates,
    has_edited_text,
    is_markup,
    record_of,
    shared_markup,
    source_record,
)
from wordgate.translation.updating.layout import Placed
from wordgate.translation.updating.matching import (
    Pairs,
    is_in_order,
    merge_lines,
    unique_pairs,
    with_likely,
    with_repeats,
)
from wordgate.translation.updating.merging import CHANGED, GONE, Merged, Remark
from wordgate.translation.updating.rows import with_rows_whole
from wordgate.translation.updating.state import Record

BACK = "A passage that had been deleted here is back, since its source changed"
MARKUP_CHANGED = "The source's markup changed, so the edit to the markup of this was replaced"
MAYBE_TWICE = "This was added here, and the source has gained a passage beside it. If they say the same, delete one"
REORDERED = "Passages were moved both here and in the source, so they are now in the source's order"
_FRONT_MATTER = ("---\n", "+++\n")


class Revision:
    """Throughout, `j` counts the source's blocks and `i` the records."""

    def __init__(self, source: list[Block], records: list[Record], output: list[Block], format_name: str) -> None:
        self._source, self._records, self._output = source, records, output
        self._has_cues = format_name in SUBTITLES
        self._new, self._lines = list(map(source_record, source)), first_lines(output)
        self.fates, self.head = find_fates(records, output, format_name)
        self._was, self._kept = self._match(format_name)
        self._remarks: list[Remark] = []
        # Where each record ends in the output or, if it was deleted, the one before it.
        self._ends = list(accumulate((fate.span.stop for fate in self.fates), _own_or_before))
        self._undo_merges_and_splits()
        self._restore_rows()

    @property
    def wanted(self) -> set[int]:
        """The passages to translate."""
        return {j for j, block in enumerate(self._source) if block.text and j not in self._kept}

    def restore_missing(self) -> None:
        """For an output that is being adopted, in which nothing can be known to have been deleted."""
        self._kept = {j: i for j, i in self._kept.items() if not self._is_deleted(i)}
        self._was = dict(self._kept)

    def finish(self, translations: dict[int, str]) -> Merged:
        self._fresh = set(translations.values())
        placed = layout.without_doubles(list(self._place(translations)))
        self._remarks += [Remark(self._lines[each.span.start], MAYBE_TWICE) for each in layout.possible_doubles(placed)]
        moved_by_editor = not is_in_order({i: self.fates[i].span.start for i in self._was.values() if self._has(i)})
        is_reordered = moved_by_editor and is_in_order(self._was)
        if is_reordered:
            placed = layout.in_outputs_order(placed)
        elif moved_by_editor:
            self._remarks.append(Remark(1, REORDERED))
        for i in sorted({*range(len(self._records))} - {*self._was.values()}):
            if (block := self.fates[i].block) and (self._has_own_text(i) or self._has_own_markup(i, block)):
                self._remark(i, GONE)
        text = layout.write(placed, self._output, self._source[-1].space if self._source else "\n", is_reordered)
        records = [self._record(j, translations) for j in range(len(self._source))]
        return Merged(text, records, sorted(self._remarks, key=lambda remark: remark.line))

    def _match(self, format_name: str) -> tuple[Pairs, Pairs]:
        """The record that each block was, and those of them that are unchanged."""
        sides = self._records, self._new
        old, new = ([(is_markup(each), each.source) for each in side] for side in sides)
        # Of two cues with the same words, the times tell which is which.
        exact = unique_pairs(*([(each.source, each.markup) for each in side] for side in sides))
        unique = unique_pairs(old, new)
        likely = with_likely(with_repeats(unique | exact, old, new), len(old), len(new), self._score)
        was = with_rows_whole(likely, unique, *sides, format_name)
        return was, {j: i for j, i in was.items() if old[i] == new[j]}

    def _score(self, i: int, j: int) -> float:
        old, new = self._records[i], self._new[j]
        if old.place[0] != new.place[0]:
            return 0
        shared = shared_markup(old.markup, new.markup)
        return shared if is_markup(old) else 0.1 + shared

    def _undo_merges_and_splits(self) -> None:
        """Passages that a person merged stand or fall together. One with another shape takes no new markup."""
        unchanged, groups = set(self._kept.values()), defaultdict(set)
        for i, fate in enumerate(self.fates):
            groups[i if fate.merged_into is None else fate.merged_into].add(i)
        undone = {i for group in groups.values() if not group <= unchanged for i in group}
        reshaped = {i for i, fate in enumerate(self.fates) if len(fate.span) > 1 or self._is_other_kind_of_cell(i)}
        undone |= {i for j, i in self._kept.items() if i in reshaped and self._has_new_markup(j, i)}
        self._kept = {j: i for j, i in self._kept.items() if i not in undone}

    def _restore_rows(self) -> None:
        """A row or a cue that was deleted comes back whole, or not at all."""
        rows: list[list[int]] = []
        for j, block in enumerate(self._source):
            if j and (not self._source[j - 1].space or (self._has_cues and block.kind == FURTHER_LINE)):
                rows[-1].append(j)
            else:
                rows.append([j])
        for row in rows:
            known = [self._was[j] for j in row if j in self._was]
            if any(j not in self._kept for j in row) and all(map(self._is_deleted, known)):
                for j in row:
                    self._kept.pop(j, None)

    def _place(self, translations: dict[int, str]) -> Iterator[Placed]:
        head, added = self._additions()
        is_after_first = bool(self._source) and self._source[0].lead.startswith(_FRONT_MATTER)
        yield from () if is_after_first else head
        last: Placed | None = None
        for j, block in enumerate(self._source):
            if placed := self._place_block(j, replace(block, text=translations.get(j, block.text))):
                yield (last := placed)
            elif last:
                last.block = replace(last.block, space=layout.widest(last.block.space, block.space))
            yield from head if is_after_first and not j else ()
            yield from added[self._was[j]] if j in self._was else ()

    def _additions(self) -> tuple[list[Placed], dict[int, list[Placed]]]:
        """Those at the top, and those after each record that is still there. They outlive the block before them.

        But a line or a cell does not outlive its cue or its row, and would become a part of another.
        """
        surviving, added = set(self._was.values()), defaultdict[int, list[Placed]](list)
        owner, has_row, unread = -1, True, self._once_markup()
        for i, blocks in [(-1, self.head), *enumerate(fate.added for fate in self.fates)]:
            owner = i if i in surviving else owner
            if owner == i:
                has_row = i < 0 or self._records[i].place[0] != MARKUP
            elif span := self.fates[i].span:
                has_row &= self._goes_on(span.start)
            lost = [] if owner == i or has_row else list(takewhile(self._goes_on, blocks))
            self._remarks += [Remark(self._lines[each], GONE, self._output[each].content) for each in lost]
            added[owner] += [
                Placed(self._output[each], range(each, each + 1), is_added=True)
                for each in blocks[len(lost) :]
                if each not in unread
            ]
        return added[-1], added

    def _once_markup(self) -> set[int]:
        """The output's passages, such as titles, that an earlier release copied as markup. Nobody added them."""
        copied = {line for each in self._records if is_markup(each) for line in each_line_digest(each.markup)}
        gained = {block.content for j, block in enumerate(self._source) if block.text and j not in self._was}
        lines = join(self._output).split("\n")
        return {
            index
            for index, block in enumerate(self._output)
            if block.content in gained and line_digests([lines[self._lines[index] - 1]]) in copied
        }

    def _goes_on(self, index: int) -> bool:
        """Whether a block of the output is in the cue or the row of the one before it."""
        kind = self._output[index].kind
        return kind == FURTHER_LINE if self._has_cues else kind in CELLS and not self._output[index - 1].space

    def _place_block(self, j: int, block: Block) -> Placed | None:
        """`block` has its new translation, if it needs one. None if it stays deleted."""
        if (i := self._was.get(j)) is None:
            return Placed(block, is_new=True)
        record, fate, is_kept = self._records[i], self.fates[i], j in self._kept
        if not fate.block:
            if not is_kept and fate.merged_into is None and (record.output or is_markup(record)):
                self._remark(i, BACK)
            return None if is_kept else Placed(block, is_new=True)
        keeps_space = record.place[1:] == self._new[j].place[1:]
        if self._is_other_kind_of_cell(i) or is_markup(record) != is_markup(self._new[j]):
            if not is_kept and (self._has_own_text(i) or self._has_own_markup(i, fate.block)):
                self._remark(i, CHANGED)
            whole = replace(fate.block, space=block.space) if is_kept else block
            return Placed(whole, fate.span, is_new=not is_kept, keeps_space=keeps_space)
        lines, has_conflict = merge_lines(record.markup, fate.block.markup_lines, block.markup_lines)
        lead, *tails = "\n".join(lines).split(TEXT_MARK)
        if len(tails) != bool(block.text) or (len(fate.span) > 1 and not is_kept):
            lead, tails, has_conflict = block.lead, [block.tail], True
        if not is_kept and self._has_own_text(i):
            self._remark(i, CHANGED)
        elif has_conflict:
            self._remark(i, MARKUP_CHANGED if block.text else CHANGED)
        text = fate.block.text if is_kept else block.text
        if is_kept and block.kind in (HEADING, CELL) and block.kind != record.place[0]:  # which end with their line
            text = unwrapped(text)
        merged = replace(block, lead=lead, text=text, tail="".join(tails))
        return Placed(merged, fate.span, is_new=not is_kept, keeps_space=keeps_space)

    def _record(self, j: int, translations: dict[int, str]) -> Record:
        if j not in self._kept:
            return record_of(self._source[j], translations.get(j, ""))
        return replace(self._records[self._kept[j]], place=self._new[j].place, markup=self._new[j].markup)

    def _has(self, i: int) -> bool:
        return bool(self.fates[i].block)

    def _is_deleted(self, i: int) -> bool:
        return not self._has(i) and self.fates[i].merged_into is None

    def _is_other_kind_of_cell(self, i: int) -> bool:
        """Whether it has letters in only one of the source and the output."""
        block = self.fates[i].block
        return block is not None and bool(block.text) == is_markup(self._records[i])

    def _has_new_markup(self, j: int, i: int) -> bool:
        return self._records[i].markup != self._new[j].markup

    def _has_own_text(self, i: int) -> bool:
        block = self.fates[i].block
        return bool(block and has_edited_text(self._records[i], block) and block.text not in self._fresh)

    def _has_own_markup(self, i: int, block: Block) -> bool:
        return line_digests(block.markup_lines) != self._records[i].markup

    def _remark(self, i: int, message: str) -> None:
        fate = self.fates[i]
        line = self._lines[fate.span.start if fate.block else self._ends[i]]
        self._remarks.append(Remark(line, message, fate.block.content if fate.block else ""))


def _own_or_before(before: int, own: int) -> int:
    return own or before
