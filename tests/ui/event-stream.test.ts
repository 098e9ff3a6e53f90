import assert from "node:assert/strict";
import { it } from "node:test";
import { eventsIn, type ServerEvent } from "../../src/ui/api/event-stream";

void it("events come whole, wherever the network cuts them", async () => {
  const bytes = new TextEncoder().encode('event: ping\ndata: {}\n\nevent: change\ndata: ["수집"]\n\nevent: chan');
  for (let cut = 0; cut <= bytes.length; ++cut) {
    const body = new ReadableStream<Uint8Array>({
      start(controller) {
        controller.enqueue(bytes.slice(0, cut));
        controller.enqueue(bytes.slice(cut));
        controller.close();
      },
    });
    const events: ServerEvent[] = [];
    for await (const event of eventsIn(body)) events.push(event);
    assert.deepEqual(events, [
      { name: "ping", data: "{}" },
      { name: "change", data: '["수집"]' },
    ]);
  }
});
