// Server-sent events, as Wordgate writes them. The browser's EventSource can neither POST nor send a key.

/** Yields `{name, data}`. A broken connection just ends it, so the caller must look for a last event. */
export async function* readEvents(body) {
  const reader = body.pipeThrough(new TextDecoderStream()).getReader();
  let unfinished = "";
  for (;;) {
    const { value, done } = await reader.read().catch(() => ({ done: true }));
    if (done) return;
    const blocks = (unfinished + value).split("\n\n");
    unfinished = blocks.pop();
    for (const lines of blocks.map((block) => block.split("\n"))) {
      const field = (name) => lines.find((line) => line.startsWith(`${name}:`))?.slice(name.length + 1).trim();
      if (field("data")) yield { name: field("event"), data: JSON.parse(field("data")) };
    }
  }
}
