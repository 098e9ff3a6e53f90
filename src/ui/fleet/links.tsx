import { useAddress } from "../shell/router";

const PLACES = {
  "/runs": "Runs",
  "/coverage": "Coverage",
  "/graph": "Graph",
  "/forecast": "Forecast",
  "/report": "Report",
};

/** The header's links to the views of all DAGs. On a phone, the page of one DAG or run needs their room itself. */
export function FleetLinks() {
  const { pathname } = useAddress();
  const look = pathname.lastIndexOf("/") > 0 ? "wide-only" : undefined;
  return (
    <>
      {Object.entries(PLACES).map(([path, label]) => (
        <a key={path} class={look} href={path} aria-current={pathname === path ? "page" : undefined}>
          {label}
        </a>
      ))}
    </>
  );
}
