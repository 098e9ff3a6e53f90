import type { ComponentChildren } from "preact";
import type { DagDetail } from "../api/types";
import { Icon } from "../parts/icon";
import { Banner } from "../parts/notices";
import { useFirstRows } from "../parts/pager";
import { setQuery, useQuery } from "../shell/router";

const LINES_AT_ONCE = 2000;

/** A mistake's `file:line:column: message`, and then the lines that quote the place. */
const MISTAKE = /^((.*?):(\d+):\d+: (.*))(?:\n *\d* \|.*)*/gm;

/** The messages about this file, by their line. Those about a file that it extends have no place in its listing. */
function mistakesIn(error: string, file: string): Map<number, string[]> {
  const mistakes = new Map<number, string[]>();
  for (const [, , path, line, message = ""] of error.matchAll(MISTAKE)) {
    if (path === file) mistakes.set(Number(line), [...(mistakes.get(Number(line)) ?? []), message]);
  }
  return mistakes;
}

/** Leaves out the lines that the error quotes from this file, since its listing has them. */
function withoutQuotesOf(file: string, error: string): string {
  return error.replace(MISTAKE, (whole, headline: string, path: string) => (path === file ? headline : whole));
}

/** Keys and whole-line comments stand out, which is enough to find one's way. */
function highlight(line: string): ComponentChildren {
  if (line.trimStart().startsWith("#")) return <span class="quiet">{line}</span>;
  const [key = ""] = /^\s*[\p{L}\d_.-]+:(?=\s|$)/u.exec(line) ?? [];
  return [<span class="key">{key}</span>, line.slice(key.length)];
}

function Listing({ title, text, error = "" }: { title: string; text: string; error?: string }) {
  const mistakes = mistakesIn(error, title);
  const { shown, more } = useFirstRows(text.trimEnd().split(/\r?\n/), LINES_AT_ONCE, { name: title });
  return (
    <section class="card" aria-label={title}>
      <header>
        <h2>{title}</h2>
      </header>
      <div class="source">
        {shown.map((line, at) => (
          <div key={at} class={mistakes.has(at + 1) ? "wrong" : undefined}>
            <div class="row" data-line={at + 1}>
              <span>{highlight(line)}</span>
            </div>
            {mistakes.get(at + 1)?.map((message) => (
              <p key={message} class="state bad">
                <Icon name="broken" label="mistake" />
                {message}
              </p>
            ))}
          </div>
        ))}
      </div>
      {more}
    </section>
  );
}

function adviceFor(dag: DagDetail, isFileBroken: boolean): string {
  if (!isFileBroken) return dag.runnable ? "" : "It starts no runs until this is mended.";
  return dag.revision
    ? "Push a commit that mends the file."
    : "Mend the file, and it is read again within two seconds.";
}

export function Source({ dag }: { dag: DagDetail }) {
  const { source, resolved, broken_source, error } = dag;
  const isResolved = useQuery("resolved") === "true";
  const text = isResolved ? (resolved ?? source) : source;
  const file = dag.file ?? dag.id;
  // A DAG can be broken with the very file that it has loaded, as when its `shards` no longer fit its cursors.
  const isFileBroken = error !== null && (source === null || broken_source !== source);
  const lastGood = dag.runnable ? "The last good version, which stays in use" : "The last good version";
  return (
    <>
      {error && (
        <Banner tone="bad">
          <pre>{isFileBroken && broken_source !== null ? withoutQuotesOf(file, error) : error}</pre>
          {adviceFor(dag, isFileBroken)}
        </Banner>
      )}
      {isFileBroken && broken_source !== null && <Listing title={file} text={broken_source} error={error} />}
      {resolved !== null && (
        <div class="chips" role="group" aria-label="Form of the file">
          <button aria-pressed={!isResolved} onClick={() => setQuery({ resolved: null })}>
            as written
          </button>
          <button aria-pressed={isResolved} onClick={() => setQuery({ resolved: "true" })}>
            resolved
          </button>
        </div>
      )}
      {text !== null && <Listing title={isFileBroken ? lastGood : file} text={text} />}
    </>
  );
}
