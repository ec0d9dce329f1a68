// The fields of forms. They keep their own text, so a half-typed number is left alone.
import { Plus, Trash2 } from "lucide-react";
import { type ComponentProps, type ReactNode, useState } from "react";

import type { Maybe } from "../api/types";
import { IconButton } from "./buttons";

type InputProps = Omit<ComponentProps<"input">, "value" | "onChange">;

export function Field({ label, children }: { label: string; children: ReactNode }) {
  return (
    <label className="field">
      <span className="label">{label}</span>
      {children}
    </label>
  );
}

export function TextField({
  label,
  value,
  onChange,
  ...rest
}: { label: string; value: Maybe<string>; onChange: (value: string) => void } & InputProps) {
  return (
    <Field label={label}>
      <input
        className="input"
        spellCheck={false}
        defaultValue={value ?? ""}
        onChange={({ target }) => onChange(target.value)}
        {...rest}
      />
    </Field>
  );
}

interface NumberProps extends InputProps {
  label: string;
  value: Maybe<number>;
  /** The setting's units in one of the field's, as 1000 shows milliseconds as seconds. */
  unit?: number;
  onChange: (value: number | undefined) => void;
}

/** Without this, 0.07 as a percentage reads 7.000000000000001. */
const tidy = (value: number) => Number(value.toPrecision(12));

export function NumberField({ value, unit = 1, onChange, ...rest }: NumberProps) {
  const text = value == null ? "" : String(tidy(value / unit));
  return (
    <TextField
      type="number"
      step="any"
      min={0}
      value={text}
      onChange={(typed) => onChange(typed === "" ? undefined : tidy(Number(typed) * unit))}
      {...rest}
    />
  );
}

export function ChoiceField<T extends string>({
  label,
  value,
  choices,
  onChange,
}: {
  label: string;
  value: T;
  choices: Record<T, string>;
  onChange: (value: T) => void;
}) {
  return (
    <Field label={label}>
      <select className="input" value={value} onChange={({ target }) => onChange(target.value as T)}>
        {Object.entries<string>(choices).map(([choice, text]) => (
          <option key={choice} value={choice}>
            {text}
          </option>
        ))}
      </select>
    </Field>
  );
}

interface CheckboxProps {
  label: string;
  checked: boolean | undefined;
  onChange: (checked: boolean) => void;
}

export function Checkbox({ label, checked = false, onChange }: CheckboxProps) {
  return (
    <label className="row checkbox">
      <input type="checkbox" checked={checked} onChange={({ target }) => onChange(target.checked)} />
      {label}
    </label>
  );
}

interface ListProps<Item> {
  noun: string;
  items: Item[] | undefined;
  blank: Item;
  onChange: (items: Item[]) => void;
  children: (item: Item, edit: (changes: Partial<Item>) => void) => ReactNode;
}

export function ListField<Item>({ noun, items = [], blank, onChange, children }: ListProps<Item>) {
  // A removal moves the rows below it, whose fields must then read their values again.
  const [removals, setRemovals] = useState(0);
  function remove(index: number) {
    setRemovals(removals + 1);
    onChange(items.toSpliced(index, 1));
  }
  return (
    <>
      {items.map((item, index) => (
        <div key={`${removals} ${index}`} className="fields" role="group" aria-label={`${noun} ${index + 1}`}>
          {children(item, (changes) => onChange(items.with(index, { ...item, ...changes })))}
          <IconButton icon={Trash2} label={`Remove this ${noun}`} onClick={() => remove(index)} />
        </div>
      ))}
      <button type="button" className="button" onClick={() => onChange([...items, blank])}>
        <Plus /> Add a {noun}
      </button>
    </>
  );
}

export function Setting({ title, about, children }: { title: string; about: string; children: ReactNode }) {
  return (
    <section className="setting" aria-label={title}>
      <header>
        <h2>{title}</h2>
        <p className="small faint">{about}</p>
      </header>
      <div className="stack">{children}</div>
    </section>
  );
}
