import "./data.css";

import { useRights } from "../../access/session";
import { Page } from "../../app/Page";
import { useProjectSettings } from "../../settings/project";
import { Loaded } from "../../ui/states";
import { DataForm } from "./DataForm";
import { Deletion } from "./Deletion";
import { Storage } from "./Storage";

export default function DataPage() {
  const { project, settings } = useProjectSettings();
  const { isAdmin, isServerAdmin } = useRights();
  return (
    <Page title={`Data of ${project}`}>
      <div key={project} className="stack settings">
        <Loaded query={settings}>{(saved) => <DataForm project={project} saved={saved} />}</Loaded>
        {isAdmin && <Deletion project={project} />}
        {isServerAdmin && <Storage />}
      </div>
    </Page>
  );
}
