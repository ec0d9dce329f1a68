import { useMutation, useQuery } from "@tanstack/react-query";
import { Bell, BellOff, BellRing, Check, CircleAlert, CircleDashed, Pencil, Trash2 } from "lucide-react";

import { alertsQuery } from "../../alerts/rules";
import { api, body } from "../../api/client";
import type { Schemas } from "../../api/types";
import { useUrl } from "../../scope/url";
import { AddButton, IconButton } from "../../ui/buttons";
import { Ago } from "../../ui/figures";
import { Drawer } from "../../ui/overlays";
import { Panel } from "../../ui/Panel";
import { Empty, Loaded, Refusal } from "../../ui/states";
import { REFRESH_MS } from "./queries";
import { RuleForm } from "./RuleForm";

type Alert = Schemas["AlertInfo"];

const STATUSES = {
  firing: { text: "Firing", tone: "bad", icon: BellRing },
  error: { text: "Check failed", tone: "warn", icon: CircleAlert },
  ok: { text: "OK", tone: "good", icon: Check },
  no_data: { text: "No data", tone: "", icon: CircleDashed },
  unchecked: { text: "Not yet checked", tone: "", icon: CircleDashed },
  disabled: { text: "Off", tone: "", icon: BellOff },
} satisfies Record<Alert["status"], unknown>;

const isFiring = (alert: Alert) => Number(alert.status === "firing");

/** The editor's place is in the URL: `new` names a metric to start from, and `edit` a rule. */
export function Rules({ project }: { project: string }) {
  const query = useQuery({ ...alertsQuery(project), refetchInterval: REFRESH_MS });
  const [params, change] = useUrl();
  const removing = useMutation({
    mutationFn: (name: string) =>
      body(api.DELETE("/api/v1/projects/{project}/alerts/{name}", { params: { path: { project, name } } })),
    onSuccess: () => query.refetch(),
  });
  const edited = query.data?.find(({ name }) => name === params.get("edit"));
  const close = () => change({ new: undefined, edit: undefined }, { replace: true });
  const add = <AddButton onClick={() => change({ new: "error_rate" })}>New alert</AddButton>;
  return (
    <Panel title="Rules" tools={add}>
      {removing.error && (
        <div className="padded">
          <Refusal error={removing.error} />
        </div>
      )}
      <Loaded query={query}>
        {(alerts) =>
          alerts.length === 0 ? (
            <Empty icon={Bell} title="No alerts yet">
              Be told when a metric passes a limit, a budget is spent, traffic stops, a new issue appears or a task runs
              away. The bell on any chart starts one.
            </Empty>
          ) : (
            alerts
              .toSorted((a, b) => isFiring(b) - isFiring(a))
              .map((alert) => (
                <RuleRow
                  key={alert.name}
                  alert={alert}
                  onEdit={() => change({ edit: alert.name })}
                  onRemove={() => confirm(`Delete the alert ${alert.name}?`) && removing.mutate(alert.name)}
                />
              ))
          )
        }
      </Loaded>
      {(edited ?? params.has("new")) && (
        <Drawer title={edited?.name ?? "New alert"} onClose={close}>
          <RuleForm
            project={project}
            alert={edited}
            takenNames={query.data?.map(({ name }) => name) ?? []}
            onSaved={() => query.refetch().then(close)}
          />
        </Drawer>
      )}
    </Panel>
  );
}

function RuleRow({ alert, onEdit, onRemove }: { alert: Alert; onEdit: () => void; onRemove: () => void }) {
  const { name, description, rule, firing_since, last_check } = alert;
  const { text, tone, icon: Icon } = STATUSES[alert.status];
  return (
    <article className="entry" aria-label={name}>
      <header className="row">
        <b className="clip">{name}</b>
        <span className={`badge ${tone}`}>
          <Icon /> {text}
        </span>
        {firing_since && (
          <span className="small faint clip">
            began <Ago time={firing_since} />
          </span>
        )}
        <span className="push" />
        <IconButton icon={Pencil} label="Edit this alert" onClick={onEdit} />
        <IconButton icon={Trash2} label="Delete this alert" onClick={onRemove} />
      </header>
      <p className="soft">
        <span className="faint">Fires when:</span> {description}
        {rule.filter && (
          <>
            , among <code>{rule.filter}</code>
          </>
        )}
        {rule.channels && ` · tells ${rule.channels.join(", ") || "no channel"}`}
      </p>
      {last_check && <p className="small faint">{last_check.summary}</p>}
    </article>
  );
}
