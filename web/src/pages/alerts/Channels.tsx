import { useMutation, useQuery } from "@tanstack/react-query";
import { CircleAlert, Pencil, Send, Trash2 } from "lucide-react";
import { useState } from "react";

import { api, body } from "../../api/client";
import type { Schemas } from "../../api/types";
import { AddButton, IconButton } from "../../ui/buttons";
import { Ago } from "../../ui/figures";
import { plural, sentenceCase } from "../../ui/format";
import { Drawer } from "../../ui/overlays";
import { Panel } from "../../ui/Panel";
import { Empty, Loaded, Notice } from "../../ui/states";
import { ChannelForm } from "./ChannelForm";
import { channelsQuery } from "./queries";

type Channel = Schemas["ChannelInfo"];

export function Channels({ project }: { project: string }) {
  const query = useQuery(channelsQuery(project));
  const [edited, setEdited] = useState<Channel | "new">();
  const close = () => setEdited(undefined);
  const add = <AddButton onClick={() => setEdited("new")}>New channel</AddButton>;
  return (
    <Panel title="Channels" tools={add}>
      <Loaded query={query}>
        {(channels) =>
          channels.length === 0 ? (
            <Empty icon={Send} title="Nobody is told yet">
              Add Slack or a webhook. Until then, notices show only on this page.
            </Empty>
          ) : (
            channels.map((channel) => (
              <ChannelRow
                key={channel.name}
                project={project}
                channel={channel}
                onEdit={() => setEdited(channel)}
                onRemoved={query.refetch}
              />
            ))
          )
        }
      </Loaded>
      {edited && (
        <Drawer title={edited === "new" ? "New channel" : edited.name} onClose={close}>
          <div className="padded">
            <ChannelForm
              project={project}
              channel={edited === "new" ? undefined : edited}
              takenNames={query.data?.map(({ name }) => name) ?? []}
              onSaved={() => query.refetch().then(close)}
            />
          </div>
        </Drawer>
      )}
    </Panel>
  );
}

interface RowProps {
  project: string;
  channel: Channel;
  onEdit: () => void;
  onRemoved: () => unknown;
}

function ChannelRow({ project, channel: { name, kind, origin, waiting, health }, onEdit, onRemoved }: RowProps) {
  const params = { path: { project, name } };
  const testing = useMutation({
    mutationFn: () => body(api.POST("/api/v1/projects/{project}/channels/{name}/test", { params })),
  });
  const removing = useMutation({
    mutationFn: () => body(api.DELETE("/api/v1/projects/{project}/channels/{name}", { params })),
    onSuccess: () => onRemoved(),
  });
  const problem = removing.error?.message ?? testing.error?.message ?? testing.data?.error;
  return (
    <article className="entry" aria-label={name}>
      <header className="row">
        <b className="clip">{name}</b>
        {health.error && (
          <span className="badge bad">
            <CircleAlert /> Failing
          </span>
        )}
        <button className="button quiet compact push" disabled={testing.isPending} onClick={() => testing.mutate()}>
          <Send /> Send a test
        </button>
        <IconButton icon={Pencil} label="Edit this channel" onClick={onEdit} />
        <IconButton
          icon={Trash2}
          label="Delete this channel"
          onClick={() => confirm(`Delete the channel ${name}?`) && removing.mutate()}
        />
      </header>
      <p className="soft">
        {sentenceCase(kind)} at {origin}
        {health.last_delivered_at && (
          <>
            {" · last took a notice "}
            <Ago time={health.last_delivered_at} />
          </>
        )}
      </p>
      {health.error && (
        <p className="small bad">
          {plural(waiting, "notice")} waiting: {health.error}
        </p>
      )}
      {testing.data?.delivered && (
        <p className="small good" role="status">
          The test notice was delivered.
        </p>
      )}
      {problem && <Notice bad>{problem}</Notice>}
    </article>
  );
}
