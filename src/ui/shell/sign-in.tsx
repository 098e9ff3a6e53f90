import { useEffect, useState } from "preact/hooks";
import { asRefusal, identify, post, session, signInProblem, write } from "../api/client";
import { keepSessionKey, latestSessionKey, sessionKey } from "../api/session-key";
import type { NewSession } from "../api/types";
import { Banner } from "../parts/notices";
import { useStore } from "../parts/store";
import { asSentence } from "../text/format";
import { recall, remember } from "./memory";
import { showToast } from "./overlays";
import { navigate, useTitle } from "./router";

const LINK_PATH = "/signin";
const WANTED_FOR_MS = 30 * 60_000;
const RETRY_MS = 2000;

/** A one-time link opens in a tab of its own, and learns from this where the person was going. */
function noteWantedPage(): void {
  if (location.pathname === LINK_PATH) return;
  remember("wanted", `${Date.now()} ${location.pathname}${location.search}`);
}

function wantedPage(): string {
  const [at, url = ""] = (recall("wanted") ?? "").split(" ");
  return Date.now() - Number(at) < WANTED_FOR_MS && /^\/[^/]/.test(url) ? url : "/";
}

async function signIn(proof: { token: string } | { code: string }): Promise<void> {
  try {
    const { key, ...who } = await post<NewSession>("/session", proof);
    keepSessionKey(key);
    signInProblem.set("");
    session.set(who);
  } catch (error) {
    signInProblem.set(asRefusal(error).message);
    session.set(null);
  }
}

/** Finds out who is signed in, after using the code of a one-time link if this is one. */
async function findSession(): Promise<void> {
  const code = location.pathname === LINK_PATH ? location.hash.slice(1) : "";
  if (code) {
    navigate(LINK_PATH, { replace: true });
    await signIn({ code });
    if (session.value) return;
  }
  await identify().catch(() => {
    if (session.value === undefined) setTimeout(() => void findSession(), RETRY_MS);
  });
}

/** Keeps this tab's sign-in the same as the browser's. */
export function startSession(): void {
  let previous = session.value;
  session.listen((who) => {
    if (who && location.pathname === LINK_PATH) navigate(wantedPage(), { replace: true });
    if (who && !previous) remember("wanted", "");
    if (who && previous && who.name !== previous.name) showToast(`You are now signed in as ${who.name}.`);
    previous = who;
  });
  // The person may sign in or out in another tab, or paste a link into this one.
  addEventListener("storage", () => {
    if (latestSessionKey() !== sessionKey()) void findSession();
  });
  for (const sign of ["focus", "hashchange"]) {
    addEventListener(sign, () => {
      if (session.value === null) void findSession();
    });
  }
  void findSession();
}

export async function signOut(): Promise<void> {
  await write("/session", {}, "DELETE");
  keepSessionKey("");
  // A read may have been refused meanwhile, but whoever signs out needs no reason.
  signInProblem.set("");
  session.set(null);
}

export function SignIn() {
  const [token, setToken] = useState("");
  const message = useStore(signInProblem);
  useTitle("Sign in");
  useEffect(noteWantedPage, []);

  return (
    <main class="sign-in">
      <form
        class="card form"
        onSubmit={(event) => {
          event.preventDefault();
          void signIn({ token: token.trim() });
        }}
      >
        <h1>
          <img src="/assets/icon.svg" alt="" width="28" height="28" /> Sign in to Dagward
        </h1>
        {message && <Banner tone="bad">{asSentence(message)}</Banner>}
        <label class="field">
          <span>Token</span>
          <input
            type="password"
            autocomplete="current-password"
            required
            value={token}
            onInput={(event) => setToken(event.currentTarget.value)}
          />
        </label>
        <button class="primary">Sign in</button>
        <p class="quiet">On the daemon's machine, this prints a link that signs you in:</p>
        <pre>dagward ui</pre>
        <p class="quiet">And this makes a token, to keep in a password manager:</p>
        <pre>dagward token create NAME --role operator</pre>
      </form>
    </main>
  );
}
