import type { ComponentChildren, TargetedKeyboardEvent } from "preact";
import { useId } from "preact/hooks";
import type { Param } from "../api/types";

interface FieldProps {
  label: string;
  value: string;
  onChange: (value: string) => void;
  hint?: ComponentChildren;
  required?: boolean;
  placeholder?: string;
  /** It keeps line breaks, which a plain input drops. */
  isFreeText?: boolean;
  /** With any, it is a menu. */
  choices?: string[];
}

const MOST_ROWS = 10;
const AS_TYPED = { autocomplete: "off", autocapitalize: "off", spellcheck: false } as const;

/** In a text of one line, Enter sends the form as it does in a plain input. Shift+Enter always breaks the line. */
function sendOnEnter(event: TargetedKeyboardEvent<HTMLTextAreaElement>) {
  const { form, value } = event.currentTarget;
  if (event.key !== "Enter" || event.shiftKey || event.isComposing || value.includes("\n")) return;
  event.preventDefault();
  form?.querySelector<HTMLButtonElement>("footer .primary")?.click();
}

export function Field({ label, value, onChange, hint, required, placeholder, isFreeText, choices = [] }: FieldProps) {
  const id = useId();
  const shared = {
    id,
    value,
    required,
    "aria-describedby": hint ? `${id}-hint` : undefined,
    onInput: (event: { currentTarget: { value: string } }) => onChange(event.currentTarget.value),
  };
  return (
    <div class="field">
      <label for={id}>{label}</label>
      {choices.length > 0 ? (
        <select {...shared}>
          {!choices.includes(value) && <option value="">Choose…</option>}
          {choices.map((choice) => (
            <option key={choice} value={choice}>
              {choice}
            </option>
          ))}
        </select>
      ) : isFreeText ? (
        <textarea
          {...shared}
          {...AS_TYPED}
          rows={Math.min(value.split("\n").length, MOST_ROWS)}
          onKeyDown={sendOnEnter}
        />
      ) : (
        <input {...shared} {...AS_TYPED} placeholder={placeholder} />
      )}
      {hint && <small id={`${id}-hint`}>{hint}</small>}
    </div>
  );
}

interface CheckProps {
  checked: boolean;
  required?: boolean;
  onChange: (checked: boolean) => void;
  children: ComponentChildren;
}

export function Check({ checked, required, onChange, children }: CheckProps) {
  return (
    <label class="check">
      <input
        type="checkbox"
        checked={checked}
        required={required}
        onChange={(event) => onChange(event.currentTarget.checked)}
      />
      <span>{children}</span>
    </label>
  );
}

/** Only the params that were touched. */
export type ParamValues = ReadonlyMap<string, string>;

/** The defaults are sent too, since the file may have others by now than those that were shown. */
export function paramsBody(params: Param[], values: ParamValues): { params: Record<string, string | null> } {
  return { params: Object.fromEntries(params.map(({ name, default: usual }) => [name, values.get(name) ?? usual])) };
}

interface ParamFieldsProps {
  params: Param[];
  values: ParamValues;
  onChange: (values: ParamValues) => void;
}

/** The daemon alone checks a `pattern`, since a browser would read it in another dialect. */
export function ParamFields({ params, values, onChange }: ParamFieldsProps) {
  const hintOf = (param: Param) =>
    [param.default === null && "Required.", param.description, param.pattern && `It must match ${param.pattern}`]
      .filter(Boolean)
      .join(" ");
  return (
    <>
      {params.map((param) => (
        <Field
          key={param.name}
          label={param.name}
          value={values.get(param.name) ?? param.default ?? ""}
          onChange={(value) => onChange(new Map(values).set(param.name, value))}
          hint={hintOf(param)}
          required={param.default === null}
          isFreeText
          choices={param.choices}
        />
      ))}
    </>
  );
}
