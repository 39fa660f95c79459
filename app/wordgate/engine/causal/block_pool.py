"""Hand out the KV cache in blocks of tokens, and remember what full blocks hold so that prefixes are reused."""

import hashlib
from array import array
from bisect import bisect_left
from dataclasses import dataclass, field

from wordgate.engine.paging import BLOCK_TOKENS, blocks_for


@dataclass
class BlockTable:
    """A sequence's tokens, and the blocks that hold the first `computed` of them."""

    tokens: list[int]
    computed: int = 0
    blocks: list[int] = field(default_factory=list)
    digests: list[bytes] = field(default_factory=list)
    cache_scope: str = ""  # only sequences of one scope share blocks

    @property
    def pending(self) -> int:
        return len(self.tokens) - self.computed

    @property
    def reusable_blocks(self) -> int:
        """The last token is always left to run, since its logits are wanted."""
        return (len(self.tokens) - 1) // BLOCK_TOKENS

    @property
    def next_digest(self) -> bytes | None:
        """Of the block that it computes next, if it could take that from another sequence instead."""
        block = self.computed // BLOCK_TOKENS
        return self.digest(block) if block < self.reusable_blocks else None

    def common_blocks(self, other: "BlockTable") -> int:
        """How many reusable blocks they both begin with."""
        blocks = range(min(self.reusable_blocks, other.reusable_blocks))
        return bisect_left(blocks, True, key=lambda block: self.digest(block) != other.digest(block))

    def digest(self, block: int) -> bytes:
        """Names all the tokens up to the end of a full block."""
        for i in range(len(self.digests), block + 1):
            tokens = array("i", self.tokens[i * BLOCK_TOKENS : (i + 1) * BLOCK_TOKENS]).tobytes()
            before = self.digests[-1] if i else hashlib.sha256(self.cache_scope.encode()).digest()
            self.digests.append(hashlib.sha256(before + tokens).digest())
        return self.digests[block]


class BlockPool:
    def __init__(self, size: int) -> None:
        self.size = size
        self._empty = list(reversed(range(size)))
        self._idle: dict[int, None] = {}  # remembered but unused, longest idle first
        self._users = [0] * size
        self._by_digest: dict[bytes, int] = {}
        self._digests: dict[int, bytes] = {}

    @property
    def available(self) -> int:
        return len(self._empty) + len(self._idle)

    def reuse(self, table: BlockTable) -> int:
        """Skip the tokens that remembered blocks hold, and return how many."""
        before = table.computed
        for i in range(before // BLOCK_TOKENS, table.reusable_blocks):
            block = self._by_digest.get(table.digest(i))
            if block is None:
                break
            self._drop(table, i)
            self._idle.pop(block, None)
            self._hold(table, block)
            table.computed = (i + 1) * BLOCK_TOKENS
        return table.computed - before

    def grow(self, table: BlockTable, tokens: int) -> bool:
        """Make room to compute more tokens; False if there is none."""
        wanted = blocks_for(table.computed + tokens) - len(table.blocks)
        if wanted > self.available:
            return False
        for _ in range(wanted):
            self._hold(table, self._empty.pop() if self._empty else self._forget_oldest())
        return True

    def record(self, table: BlockTable, tokens: int) -> None:
        """Note that more tokens have been computed."""
        for i in range(table.computed // BLOCK_TOKENS, (table.computed + tokens) // BLOCK_TOKENS):
            if (digest := table.digest(i)) not in self._by_digest:
                self._by_digest[digest], self._digests[table.blocks[i]] = table.blocks[i], digest
        table.computed += tokens

    def release(self, table: BlockTable) -> None:
        self._drop(table, 0)
        table.computed = 0

    def _hold(self, table: BlockTable, block: int) -> None:
        self._users[block] += 1
        table.blocks.append(block)

    def _drop(self, table: BlockTable, keep: int) -> None:
        # Last block first, so that a prefix is forgotten from its end.
        while len(table.blocks) > keep:
            block = table.blocks.pop()
            self._users[block] -= 1
            if self._users[block]:
                continue
            if block in self._digests:
                self._idle[block] = None
            else:
                self._empty.append(block)

    def _forget_oldest(self) -> int:
        block = next(iter(self._idle))
        del self._idle[block], self._by_digest[self._digests.pop(block)]
        return block
