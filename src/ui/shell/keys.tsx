import { closeDialog, Dialog, openDialog } from "./overlays";
import { navigate } from "./router";

const PLACES: Partial<Record<string, string>> = {
  o: "/",
  i: "/incidents",
  a: "/activity",
  r: "/runs",
  c: "/coverage",
  d: "/graph",
  f: "/forecast",
  p: "/report",
};

const HELP: [keys: string[], meaning: string][] = [
  [["/"], "Search the DAGs, or the log"],
  [["j", "k"], "Next or previous row"],
  [["g o"], "Go to the overview"],
  [["g i"], "Go to the incidents"],
  [["g a"], "Go to the activity"],
  [["g r", "g c", "g d"], "Go to the runs, the coverage, the graph of DAGs"],
  [["g f", "g p"], "Go to the forecast, the report"],
  [["Enter", "Shift Enter"], "Next or previous match in the log"],
  [["Home", "End"], "Start or end of the log"],
  [["←", "→", "↑", "↓"], "Move in the grid of runs, or along a plot"],
  [["?"], "Show this list"],
];

export function showKeys(): void {
  openDialog(
    <Dialog title="Keyboard">
      <div class="form">
        <dl class="pairs">
          {HELP.map(([keys, meaning]) => (
            <div key={meaning}>
              <dt>
                {keys.map((key) => (
                  <kbd key={key}>{key}</kbd>
                ))}
              </dt>
              <dd>{meaning}</dd>
            </div>
          ))}
        </dl>
        <footer>
          <button onClick={closeDialog}>Close</button>
        </footer>
      </div>
    </Dialog>,
  );
}

function focusRow(step: number): void {
  const rows = [...document.querySelectorAll<HTMLElement>("[data-row]")];
  const at = rows.findIndex((row) => row === document.activeElement);
  rows[at < 0 ? 0 : at + step]?.focus();
}

/** Views take part by marking their search box `data-search`, and the main link of each row `data-row`. */
export function startKeys(): void {
  let previous = "";
  addEventListener("keydown", (event) => {
    const isTyping = event.target instanceof Element && event.target.closest("input, select, textarea, dialog");
    if (isTyping || event.ctrlKey || event.metaKey || event.altKey) return;
    const place = previous === "g" ? PLACES[event.key] : undefined;
    const search = document.querySelector<HTMLElement>("[data-search]");
    previous = event.key;
    if (place) navigate(place);
    else if (event.key === "/" && search) search.focus();
    else if (event.key === "j") focusRow(1);
    else if (event.key === "k") focusRow(-1);
    else if (event.key === "?") showKeys();
    else return;
    event.preventDefault();
  });
}
