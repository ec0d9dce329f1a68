import clsx from "clsx";
import { ChevronRight, FlaskConical } from "lucide-react";
import { type ReactNode, useEffect } from "react";
import { Link } from "react-router";

import { FilterBox } from "../scope/FilterBox";
import { RangePicker } from "../scope/RangePicker";
import { useLinks, useProjects, useScope } from "../scope/scope";
import { Refusal } from "../ui/states";

const MAX_DAMAGE_NOTICES = 3;

interface Props {
  title: string;
  parent?: { title: string; path: string };
  /** The time range and the filter apply to this page. */
  scoped?: boolean;
  tools?: ReactNode;
  /** It fills the window, and its panels scroll. Otherwise the page does. */
  fills?: boolean;
  children: ReactNode;
}

export function Page({ title, parent, scoped, tools, fills, children }: Props) {
  const links = useLinks();
  const { project } = useScope();
  const shown = useProjects().filter(({ name, simulated }) => (project ? name === project : !simulated));
  const isSimulated = shown.some(({ simulated }) => simulated);
  const damage = new Set(shown.flatMap(({ damage }) => damage.map(({ message }) => message)));
  useEffect(() => {
    document.title = `${title} · Wakeline`;
  }, [title]);
  useEffect(() => void scrollTo(0, 0), []);
  return (
    <main className="page">
      <header className={clsx("page-head", parent && "nested")}>
        <div className="row page-title">
          {parent && (
            <>
              <Link className="faint" to={links.page(parent.path)}>
                {parent.title}
              </Link>
              <ChevronRight className="faint" />
            </>
          )}
          <h1 className="clip" title={title}>
            {title}
          </h1>
          {isSimulated && (
            <span className="badge warn" title="These tasks were made up by wakeline serve --demo">
              <FlaskConical /> Simulated
            </span>
          )}
        </div>
        {scoped && <FilterBox />}
        {scoped && <RangePicker />}
        {tools}
      </header>
      <div id="content" tabIndex={-1} className={clsx("page-body", fills && "fills")}>
        {[...damage].slice(0, MAX_DAMAGE_NOTICES).map((message) => (
          <Refusal key={message} error={new Error(message)} />
        ))}
        {children}
      </div>
    </main>
  );
}
