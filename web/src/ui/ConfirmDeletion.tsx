import { useMutation } from "@tanstack/react-query";
import { type ReactNode, useState } from "react";

import { TextField } from "./fields";
import { submitting } from "./Form";
import { Drawer } from "./overlays";
import { Refusal } from "./states";

interface Props {
  /** Says what is deleted, and is also the button's text. */
  title: string;
  /** The person has to type this first. */
  phrase?: string;
  remove: () => Promise<void>;
  onClose: () => void;
  children: ReactNode;
}

/** Asks before a deletion, and closes once it is done. */
export function ConfirmDeletion({ title, phrase = "", remove, onClose, children }: Props) {
  const [typed, setTyped] = useState("");
  const deleting = useMutation({ mutationFn: remove, onSuccess: onClose });
  return (
    <Drawer title={title} onClose={onClose}>
      <form className="stack padded confirm" onSubmit={submitting(deleting.mutate)}>
        <p>{children}</p>
        <p className="soft">This cannot be undone. Earlier backups are not changed.</p>
        {phrase && <TextField label={`Type “${phrase}” to confirm`} value={typed} onChange={setTyped} />}
        <Refusal error={deleting.error} />
        <button className="button danger" disabled={typed !== phrase || deleting.isPending}>
          {deleting.isPending ? "Deleting…" : title}
        </button>
      </form>
    </Drawer>
  );
}
