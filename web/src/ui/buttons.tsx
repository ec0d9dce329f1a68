import { ArrowDown, ArrowUp, Check, Copy, type LucideIcon, Plus, X } from "lucide-react";
import { type ComponentProps, type KeyboardEvent, type ReactNode, useState } from "react";

export function IconButton({
  icon: Icon,
  label,
  ...rest
}: { icon: LucideIcon; label: string } & ComponentProps<"button">) {
  return (
    <button type="button" className="button quiet compact square" aria-label={label} title={label} {...rest}>
      <Icon />
    </button>
  );
}

export function AddButton({ onClick, children }: { onClick: () => void; children: string }) {
  return (
    <button className="button compact push" onClick={onClick}>
      <Plus /> {children}
    </button>
  );
}

const COPY_STATES = { ready: Copy, Copied: Check, "The browser would not copy": X };

/** `text` is called on a click, since a whole step may be megabytes. */
export function CopyButton({ text, label = "Copy" }: { text: () => string; label?: string }) {
  const [state, setState] = useState<keyof typeof COPY_STATES>("ready");
  async function copy() {
    try {
      await navigator.clipboard.writeText(text());
      setState("Copied");
    } catch {
      setState("The browser would not copy");
    }
    setTimeout(() => setState("ready"), 1500);
  }
  return <IconButton icon={COPY_STATES[state]} label={state === "ready" ? label : state} onClick={copy} />;
}

interface TabsProps<T extends string> {
  label: string;
  tabs: Record<T, string>;
  chosen: T;
  onChoose: (tab: NoInfer<T>) => void;
}

export function Tabs<T extends string>({ label, tabs, chosen, onChoose }: TabsProps<T>) {
  function onKeyDown({ key, currentTarget }: KeyboardEvent) {
    const next = { ArrowRight: currentTarget.nextElementSibling, ArrowLeft: currentTarget.previousElementSibling }[key];
    if (next instanceof HTMLElement) next.focus();
  }
  return (
    <div className="tabs" role="tablist" aria-label={label}>
      {(Object.keys(tabs) as T[]).map((tab) => (
        <button
          key={tab}
          type="button"
          role="tab"
          aria-selected={tab === chosen}
          onClick={() => onChoose(tab)}
          onKeyDown={onKeyDown}
        >
          {tabs[tab]}
        </button>
      ))}
    </div>
  );
}

export function Sorter({
  order,
  onClick,
  children,
}: {
  order?: "ascending" | "descending";
  onClick: () => void;
  children: ReactNode;
}) {
  return (
    <button className={order ? "sorter sorted" : "sorter"} onClick={onClick}>
      {children}
      {order && (order === "ascending" ? <ArrowUp /> : <ArrowDown />)}
    </button>
  );
}
