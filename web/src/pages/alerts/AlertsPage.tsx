import "../../ui/entries.css";
import "./alerts.css";

import { Needs } from "../../access/Needs";
import { Page } from "../../app/Page";
import { useOneProject } from "../../scope/scope";
import { Channels } from "./Channels";
import { History } from "./History";
import { Rules } from "./Rules";

export default function AlertsPage() {
  const project = useOneProject();
  return (
    <Page title={`Alerts of ${project}`}>
      <div key={project} className="alerts">
        <Needs role="member">
          <Rules project={project} />
        </Needs>
        <div className="stack">
          <Needs role="admin">
            <Channels project={project} />
          </Needs>
          <History project={project} />
        </div>
      </div>
    </Page>
  );
}
