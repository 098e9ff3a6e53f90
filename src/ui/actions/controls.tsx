// Every action goes through one of these two buttons, which is why a viewer sees none.

import type { ComponentChildren, VNode } from "preact";
import { useRef, useState } from "preact/hooks";
import { asRefusal, Refusal, session } from "../api/client";
import { refreshAll } from "../api/live";
import { Banner } from "../parts/notices";
import { useStore } from "../parts/store";
import { closeDialog, Dialog, openDialog, showToast } from "../shell/overlays";
import { asSentence } from "../text/format";
import { FieldMistakes } from "./fields";
import { RefusalLines, useRefusal } from "./refusals";

export function useCanAct(): boolean {
  return useStore(session)?.role === "operator";
}

interface Deed {
  act: () => Promise<unknown>;
  /** What to say once it is done. */
  done: string;
}

/** Carries out a deed, but not twice at once. */
function useDeed({ act, done }: Deed, onRefusal: (refusal: Refusal) => void, onDone?: () => void) {
  const [isBusy, setBusy] = useState(false);
  // Two presses can come before the state has been drawn.
  const hasStarted = useRef(false);
  async function start() {
    if (hasStarted.current) return;
    hasStarted.current = true;
    setBusy(true);
    try {
      await act();
      showToast(done);
      onDone?.();
    } catch (error) {
      const refusal = asRefusal(error);
      const { message, status } = refusal;
      // A proxy answers for a daemon whose own answer it has not had.
      const isLost = status === 0 || status === 502 || status === 504;
      onRefusal(isLost ? new Refusal(`${message}, so this may or may not have been done`, status) : refusal);
    }
    hasStarted.current = false;
    setBusy(false);
    refreshAll();
  }
  return { isBusy, start };
}

interface ButtonProps {
  look?: "primary" | "plain" | "small";
  /** For a button whose content does not say enough. */
  label?: string;
  children: ComponentChildren;
}

/** Acts at once. */
export function ActionButton({ look, label, children, ...deed }: ButtonProps & Deed) {
  const { isBusy, start } = useDeed(deed, ({ message }) => showToast(asSentence(message), { isFailure: true }));
  if (!useCanAct()) return null;
  return (
    <button class={look} aria-label={label} title={label} aria-disabled={isBusy} data-acts onClick={() => void start()}>
      {children}
    </button>
  );
}

/** Opens a dialog, which asks before it acts. */
export function DialogButton({ look, label, children, dialog }: ButtonProps & { dialog: VNode }) {
  if (!useCanAct()) return null;
  return (
    <button
      class={look}
      aria-label={label}
      title={label}
      aria-haspopup="dialog"
      data-acts
      onClick={() => openDialog(dialog)}
    >
      {children}
    </button>
  );
}

interface ActionDialogProps extends Deed {
  title: string;
  submit: string;
  isReady?: boolean;
  isHarsh?: boolean;
  /** What a preview has found wrong with the fields, before anything is sent. */
  mistakes?: Refusal["fields"];
  children: ComponentChildren;
}

/** A form. If the daemon refuses, it stays open and says why. */
export function ActionDialog(props: ActionDialogProps) {
  const { title, submit, isReady = true, isHarsh = false, mistakes, children, ...deed } = props;
  const refusal = useRefusal();
  const { isBusy, start } = useDeed(deed, refusal.show, closeDialog);
  return (
    <Dialog title={title}>
      <form
        class="form"
        ref={refusal.form}
        onInput={refusal.noteEdit}
        onSubmit={(event) => {
          event.preventDefault();
          void start();
        }}
      >
        <FieldMistakes.Provider value={{ ...mistakes, ...refusal.fields }}>{children}</FieldMistakes.Provider>
        {refusal.others.length > 0 && (
          <Banner tone="bad">
            <RefusalLines lines={refusal.others} />
          </Banner>
        )}
        <footer>
          <button type="button" onClick={closeDialog}>
            Close
          </button>
          <button class={isHarsh ? "primary harsh" : "primary"} disabled={!isReady} aria-disabled={isBusy}>
            {submit}
          </button>
        </footer>
      </form>
    </Dialog>
  );
}
