// How a form shows what the daemon has refused.

import { useEffect, useRef, useState } from "preact/hooks";
import type { Refusal } from "../api/client";
import { asSentence } from "../text/format";

/** Each line of a refusal is a mistake of its own. */
export function RefusalLines({ lines }: { lines: string[] }) {
  return (
    <>
      {lines.map((line) => (
        <p key={line}>{asSentence(line)}</p>
      ))}
    </>
  );
}

/** Keeps a form's last refusal: the lines that are about its fields, and the others. It brings the first into view. */
export function useRefusal() {
  const form = useRef<HTMLFormElement>(null);
  const [refusal, setRefusal] = useState<Refusal>();
  const [edited, setEdited] = useState<string[]>([]);
  // The fields are drawn after the form, so a layout effect would come too early.
  useEffect(() => {
    if (!refusal) return;
    form.current?.querySelector<HTMLElement>("[aria-invalid=true]")?.focus();
    form.current?.querySelector("[role=alert]")?.scrollIntoView({ block: "center" });
  }, [refusal]);

  const ofFields = Object.entries(refusal?.fields ?? {}).filter(([name]) => form.current?.elements.namedItem(name));
  const lines = refusal && edited.length === 0 ? refusal.message.split("\n") : [];
  return {
    form,
    fields: Object.fromEntries(ofFields.filter(([name]) => !edited.includes(name))),
    others: lines.filter((line) => !ofFields.some(([, mistake]) => mistake === line)),
    show: (latest: Refusal) => {
      setRefusal(latest);
      setEdited([]);
    },
    noteEdit: ({ target }: Event) => {
      const name = (target instanceof Element && target.getAttribute("name")) || "";
      if (refusal && !edited.includes(name)) setEdited([...edited, name]);
    },
  };
}
