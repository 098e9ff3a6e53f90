/**
 * Drops the second click of a double click on a button. The first has often put another button in that place, such as
 * Resume for Pause, or has opened a dialog over it.
 */
export function ignoreDoubleClicks(): void {
  const drop = (event: MouseEvent) => {
    if (event.detail < 2 || !(event.target instanceof Element) || !event.target.closest("[data-acts]")) return;
    event.preventDefault();
    event.stopPropagation();
  };
  document.addEventListener("click", drop, { capture: true });
}
