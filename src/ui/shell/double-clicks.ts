/**
 * Drops the second click of a double click on a button, and the presses that a held Enter repeats. The first has often
 * put another button in that place, such as Resume for Pause, or has opened a dialog over it.
 */
export function ignoreDoubleClicks(): void {
  const drop = (event: Event) => {
    if (!(event.target instanceof Element) || !event.target.closest("[data-acts]")) return;
    event.preventDefault();
    event.stopPropagation();
  };
  const onClick = (event: MouseEvent) => {
    if (event.detail > 1) drop(event);
  };
  const onKeyDown = (event: KeyboardEvent) => {
    if (event.repeat && event.key === "Enter" && !event.shiftKey) drop(event);
  };
  document.addEventListener("click", onClick, { capture: true });
  document.addEventListener("keydown", onKeyDown, { capture: true });
}
