import { useMutation } from "@tanstack/react-query";
import clsx from "clsx";
import type { ReactNode, SyntheticEvent } from "react";

import { Refusal } from "./states";

/** A form's `onSubmit`. React's `action` would empty the fields, also after a refusal. */
export const submitting = (act: () => void) => (event: SyntheticEvent) => {
  event.preventDefault();
  act();
};

/** Saving replaces whatever has the name, so a form for something new first refuses one that is in use. */
export function refuseTaken(name: string, takenNames: string[], noun: string): void {
  if (takenNames.includes(name)) throw new Error(`There is ${noun} named ${name} already.`);
}

interface Props {
  /** The button's text. */
  action: string;
  secondary?: boolean;
  submit: () => Promise<unknown>;
  /** Shares a row with the button, which otherwise takes the whole width. */
  beside?: ReactNode;
  children: ReactNode;
}

/** Fields above the button that sends them, with the refusal between if there is one. */
export function Form({ action, secondary, submit, beside, children }: Props) {
  const sending = useMutation({ mutationFn: submit });
  const isAlone = beside === undefined;
  const button = (
    <button className={clsx("button", !secondary && "primary", !isAlone && "push")} disabled={sending.isPending}>
      {action}
    </button>
  );
  return (
    <form className={clsx("stack", isAlone && "narrow-form")} aria-label={action} onSubmit={submitting(sending.mutate)}>
      {children}
      <Refusal error={sending.error} />
      {isAlone ? (
        button
      ) : (
        <div className="row">
          {beside}
          {button}
        </div>
      )}
    </form>
  );
}
