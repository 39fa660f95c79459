"""Continuous batching for generation: each step decodes a token of every running stream, and prefills a little."""

from collections import deque
from collections.abc import Mapping

from wordgate.core.callers import cache_scope
from wordgate.engine.causal.block_pool import BlockPool, BlockTable
from wordgate.engine.causal.streams import Stream
from wordgate.engine.fair_queue import FairQueue
from wordgate.engine.paging import Chunk, blocks_for

Batch = Mapping[Stream, Chunk]

# Most answers end long before their limit, so a stream needs room for only this many of its tokens to start.
RESERVED_NEW_TOKENS = 256
# About this far into a prompt, attending costs as much as the rest of the model.
DOUBLE_COST_POSITION = 2048
COST_STEP_TOKENS = 256


class CausalScheduler:
    """Callers take turns to start; when the KV cache runs out, the youngest stream is preempted."""

    def __init__(self, pool: BlockPool, max_streams: int, prefill_tokens: int) -> None:
        self._pool = pool
        self._max_streams, self._prefill_tokens = max_streams, prefill_tokens
        self._waiting: FairQueue[tuple[Stream, BlockTable]] = FairQueue()
        self._preempted: deque[tuple[Stream, BlockTable]] = deque()
        self._running: dict[Stream, BlockTable] = {}  # oldest first
        # Were in a step that failed. Each runs again alone, so that only the one at fault fails.
        self._suspects: deque[tuple[Stream, Chunk]] = deque()

    @property
    def busy(self) -> bool:
        return bool(self._waiting or self._preempted or self._running)

    def add(self, stream: Stream) -> None:
        if blocks_for(len(stream.prompt) + stream.max_new_tokens) > self._pool.size:
            stream.on_token(ValueError("the prompt and its answer can never fit the KV cache"))
        else:
            table = BlockTable(list(stream.prompt), cache_scope=cache_scope(stream.caller))
            self._waiting.add((stream, table), stream.caller)

    def schedule(self) -> Batch:
        if self._suspects:
            stream, chunk = self._suspects.popleft()
            return {stream: chunk}
        self._waiting.discard(lambda entry: entry[0].cancelled)
        self._preempted = deque(entry for entry in self._preempted if not entry[0].cancelled)
        for stream in [stream for stream in self._running if stream.cancelled]:
            self._release(stream)
        for stream, table in self._running.items():
            stream.reused += self._pool.reuse(table)  # another stream may just have computed the same prefix
        self._admit()
        return self._allocate(self._divide_tokens())

    def record(self, batch: Batch, tokens: Mapping[Stream, int | Exception]) -> None:
        for stream, chunk in batch.items():
            table = self._running[stream]
            self._pool.record(table, len(chunk.tokens))
            stream.note_prefilled(chunk.end)
            if not chunk.predicts:
                continue
            token = tokens[stream]
            if isinstance(token, Exception):
                self._fail(stream, token)
            elif stream.emit(token):
                table.tokens.append(token)
            else:
                self._release(stream)

    def record_failure(self, batch: Batch, error: Exception) -> None:
        if len(batch) == 1:
            self._fail(next(iter(batch)), error)
        else:
            self._suspects += batch.items()

    def _admit(self) -> None:
        if not (self._preempted or self._waiting):
            return
        prefilling: dict[bytes, BlockTable] = {}
        promised = sum(self._promise(stream, table, prefilling) for stream, table in self._running.items())
        while (self._preempted or self._waiting) and len(self._running) < self._max_streams:
            stream, table = self._preempted[0] if self._preempted else self._waiting.peek()
            reused = self._pool.reuse(table)
            promised += self._promise(stream, table, prefilling)
            if promised > self._pool.available:
                self._pool.release(table)
                break  # not skipped, or small requests could starve a large one
            self._running[stream] = table
            if self._preempted:
                self._preempted.popleft()
            else:
                self._waiting.pop()
                stream.reused = reused
                stream.note_start()

    def _promise(self, stream: Stream, table: BlockTable, prefilling: dict[bytes, BlockTable]) -> int:
        """The blocks that it yet needs, less those promised to one in `prefilling`, which it joins by `next_digest`."""
        held = len(table.blocks)
        if digest := table.next_digest:
            if digest in prefilling:
                held = max(held, table.common_blocks(prefilling[digest]))
            prefilling[digest] = table
        new_tokens = min(stream.max_new_tokens - stream.written, RESERVED_NEW_TOKENS)
        return blocks_for(len(table.tokens) + new_tokens) - held

    def _divide_tokens(self) -> dict[Stream, int]:
        """The oldest prompt gets half of the prefill and the shortest get the rest, so neither kind starves.

        Of streams that need the same block next, one computes it, and the others wait to reuse it.
        """
        counts = {stream: 1 if table.pending == 1 else 0 for stream, table in self._running.items()}
        prefilling = [stream for stream, count in counts.items() if not count]
        shortest_first = sorted(prefilling, key=lambda stream: self._running[stream].pending)
        turns = [(stream, self._prefill_tokens // 2) for stream in prefilling[:1]]
        turns += [(stream, self._prefill_tokens) for stream in shortest_first]
        budget = float(self._prefill_tokens)
        computing: dict[bytes, Stream] = {}
        for stream, most in turns:
            if budget < 1:
                break
            table = self._running[stream]
            if (digest := table.next_digest) and computing.setdefault(digest, stream) is not stream:
                continue
            cost = 1 + table.computed // COST_STEP_TOKENS * COST_STEP_TOKENS / DOUBLE_COST_POSITION
            tokens = min(table.pending - counts[stream], max(1, int(min(most, budget) / cost)))
            counts[stream] += tokens
            budget -= tokens * cost
        return {stream: count for stream, count in counts.items() if count}

    def _allocate(self, counts: dict[Stream, int]) -> dict[Stream, Chunk]:
        chunks = {}
        for stream, count in counts.items():
            while stream in self._running and not self._pool.grow(self._running[stream], count):
                # It keeps its tokens, and prefills them again when its turn comes.
                youngest = next(reversed(self._running))
                self._preempted.appendleft((youngest, self._release(youngest)))
            if table := self._running.get(stream):
                tokens = table.tokens[table.computed : table.computed + count]
                chunks[stream] = Chunk(tokens, table.computed, table.blocks, count == table.pending)
        return chunks

    def _fail(self, stream: Stream, error: Exception) -> None:
        self._release(stream)
        stream.on_token(error)

    def _release(self, stream: Stream) -> BlockTable:
        table = self._running.pop(stream)
        self._pool.release(table)
        return table
