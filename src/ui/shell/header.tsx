import { asRefusal } from "../api/client";
import type { Daemon, Session } from "../api/types";
import { FleetLinks } from "../fleet/links";
import { Icon } from "../parts/icon";
import { asSentence } from "../text/format";
import { showKeys } from "./keys";
import { showToast } from "./overlays";
import { useAddress } from "./router";
import { signOut } from "./sign-in";
import { switchTheme } from "./theme";

function leave(): void {
  signOut().catch((error: unknown) => showToast(asSentence(asRefusal(error).message), { isFailure: true }));
}

export function Header({ who, daemon }: { who: Session; daemon?: Daemon }) {
  const { pathname } = useAddress();
  const current = (path: string) => (pathname === path ? "page" : undefined);
  return (
    <header class="top">
      <a class="skip" href="#main">
        Skip to the content
      </a>
      <a class="brand" href="/" aria-label="Dagward" title={daemon && `Version ${daemon.version}`}>
        <img src="/assets/icon.svg" alt="" width="22" height="22" />
        <span class="wide-only">Dagward</span>
      </a>
      <nav aria-label="Main">
        <a href="/" aria-current={current("/")}>
          Overview
        </a>
        <a href="/incidents" aria-current={current("/incidents")}>
          Incidents {daemon && daemon.open_incidents > 0 && <span class="count">{daemon.open_incidents}</span>}
        </a>
        <FleetLinks />
        <a href="/activity" aria-current={current("/activity")}>
          Activity
        </a>
      </nav>
      <span class="who quiet" title={`Signed in as ${who.name}`}>
        <span>{who.name}</span> · {who.role}
      </span>
      <button class="plain wide-only" aria-label="Keyboard shortcuts" title="Keyboard shortcuts" onClick={showKeys}>
        <Icon name="keyboard" />
      </button>
      <button class="plain" aria-label="Light or dark" title="Light or dark" onClick={switchTheme}>
        <Icon name="theme" />
      </button>
      <button class="plain" aria-label="Sign out" title={`Sign out ${who.name}`} onClick={leave}>
        <Icon name="leave" />
      </button>
    </header>
  );
}
