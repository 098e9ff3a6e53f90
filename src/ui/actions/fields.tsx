import { type ComponentChildren, createContext, type TargetedKeyboardEvent } from "preact";
import { useContext, useId } from "preact/hooks";
import type { Refusal } from "../api/client";
import type { Param } from "../api/types";
import { asSentence } from "../text/format";

/** What the daemon finds wrong with the fields of the form around. */
export const FieldMistakes = createContext<Refusal["fields"]>({});

interface FieldProps {
  label: string;
  /** The argument of the request that it becomes. */
  name?: string;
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

/** A browser gives every line break as LF, so a text that came with CRLF gets that back. */
function withBreaksOf(original: string, typed: string): string {
  return original.includes("\r\n") && !/(?<!\r)\n/.test(original) ? typed.replaceAll("\n", "\r\n") : typed;
}

export function Field(props: FieldProps) {
  const { label, name, value, onChange, hint, required, placeholder, isFreeText, choices = [] } = props;
  const id = useId();
  const mistake = useContext(FieldMistakes)[name ?? ""];
  const shared = {
    id,
    name,
    value,
    required,
    "aria-invalid": mistake !== undefined,
    "aria-describedby": `${id}-mistake ${id}-hint`,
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
          value={value.replace(/\r\n?/g, "\n")}
          onInput={(event) => onChange(withBreaksOf(value, event.currentTarget.value))}
          rows={Math.min(value.split("\n").length, MOST_ROWS)}
          onKeyDown={sendOnEnter}
        />
      ) : (
        <input {...shared} {...AS_TYPED} placeholder={placeholder} />
      )}
      {mistake && (
        <small id={`${id}-mistake`} class="mistake" role="alert">
          {asSentence(mistake)}
        </small>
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

/** The run is to have only what was shown, and by now the file may have other defaults, or more params. */
export function paramsBody(params: Param[], values: ParamValues) {
  const pairs = params.map(({ name, default: usual }) => [name, values.get(name) ?? usual] as const);
  return { params: Object.fromEntries(pairs), without_defaults: true };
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
          name={`params.${param.name}`}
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
