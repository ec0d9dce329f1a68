import "../../access/access.css";

import { useRights } from "../../access/session";
import { Page } from "../../app/Page";
import { Account, FirstAdmin } from "./Account";
import { Keys } from "./Keys";
import { People } from "./People";
import { Projects } from "./Projects";

export default function AccessPage() {
  const { isOpen, isAdmin, isServerAdmin } = useRights();
  return (
    <Page title="Access">
      <div className="stack settings access">
        {isOpen ? <FirstAdmin /> : <Account />}
        {isAdmin && !isOpen && <Keys />}
        {isServerAdmin && !isOpen && <People />}
        <Projects />
      </div>
    </Page>
  );
}
