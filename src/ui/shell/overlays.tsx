// Dialogs and toasts belong to the shell, so that they outlive the row or the view that they came from.

import type { ComponentChildren, VNode } from "preact";
import { useLayoutEffect, useRef } from "preact/hooks";
import { Icon } from "../parts/icon";
import { Store, useStore } from "../parts/store";

const TOAST_MS = 4000;

const dialog = new Store<VNode | null>(null);
const toast = new Store<{ text: string; isFailure: boolean } | null>(null);

export const openDialog = (content: VNode): void => dialog.set(content);
export const closeDialog = (): void => dialog.set(null);

/** A failure stays until it is dismissed. */
export function showToast(text: string, { isFailure = false } = {}): void {
  const shown = { text, isFailure };
  toast.set(shown);
  if (isFailure) return;
  setTimeout(() => {
    if (toast.value === shown) toast.set(null);
  }, TOAST_MS);
}

export function Dialog({ title, children }: { title: string; children: ComponentChildren }) {
  const element = useRef<HTMLDialogElement>(null);
  useLayoutEffect(() => {
    const modal = element.current;
    modal?.showModal();
    // Closing it properly gives the focus back to where it was.
    return () => modal?.close();
  }, []);
  return (
    <dialog ref={element} aria-labelledby="dialog-title" data-acts onClose={closeDialog}>
      <h2 id="dialog-title">{title}</h2>
      {children}
    </dialog>
  );
}

export function Overlays() {
  const shown = useStore(toast);
  return (
    <>
      {useStore(dialog)}
      <div role="status">
        {shown && (
          <div class="toast">
            <Icon name={shown.isFailure ? "failed" : "success"} />
            <span>{shown.text}</span>
            <button class="plain" aria-label="Dismiss" onClick={() => toast.set(null)}>
              <Icon name="close" />
            </button>
          </div>
        )}
      </div>
    </>
  );
}
