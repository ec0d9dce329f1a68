import { Needs } from "../../access/Needs";
import { Page } from "../../app/Page";
import { useProjectSettings } from "../../settings/project";
import { Loaded } from "../../ui/states";
import { Judges } from "./Judges";
import { PriceFile } from "./PriceFile";
import { ProjectForm } from "./ProjectForm";

export default function SettingsPage() {
  const { project, settings } = useProjectSettings();
  return (
    <Page title={`Settings of ${project}`}>
      <div key={project} className="stack settings">
        <Loaded query={settings}>{(saved) => <ProjectForm project={project} saved={saved} />}</Loaded>
        <div className="panel">
          <Needs role="admin">
            <Judges project={project} />
          </Needs>
          <PriceFile />
        </div>
      </div>
    </Page>
  );
}
