// Server-sent events, read with `fetch`, since an `EventSource` cannot send the header that a sign-in needs.

export interface ServerEvent {
  name: string;
  data: string;
}

/** Gives each event as soon as it is whole. The daemon writes one `event` line and one `data` line for each. */
export async function* eventsIn(body: ReadableStream<Uint8Array>): AsyncGenerator<ServerEvent> {
  const reader = body.getReader();
  const decoder = new TextDecoder();
  let unfinished = "";
  for (let piece = await reader.read(); !piece.done; piece = await reader.read()) {
    const blocks = (unfinished + decoder.decode(piece.value, { stream: true })).split("\n\n");
    unfinished = blocks.pop() ?? "";
    for (const block of blocks) {
      const lines = block.split("\n");
      const field = (start: string) => lines.find((line) => line.startsWith(start))?.slice(start.length) ?? "";
      yield { name: field("event: "), data: field("data: ") };
    }
  }
}
