import { useEffect, useState } from "preact/hooks";
import { asRefusal, get, post, session, write } from "../api/client";
import { keepSessionKey } from "../api/session-key";
import type { NewSession, Session } from "../api/types";
import { Banner } from "../parts/notices";
import { Store, useStore } from "../parts/store";
import { asSentence } from "../text/format";
import { recall, remember } from "./memory";
import { navigate, useTitle } from "./router";

const LINK_PATH = "/signin";
const WANTED_FOR_MS = 30 * 60_000;
const RETRY_MS = 2000;

const problem = new Store("");

/** A one-time link opens in a tab of its own, and learns from this where the person was going. */
function noteWantedPage(): void {
  if (location.pathname === LINK_PATH) return;
  remember("wanted", `${Date.now()} ${location.pathname}${location.search}`);
}

function wantedPage(): string {
  const [at, url = ""] = (recall("wanted") ?? "").split(" ");
  return Date.now() - Number(at) < WANTED_FOR_MS && /^\/[^/]/.test(url) ? url : "/";
}

function enter(who: Session): void {
  if (location.pathname === LINK_PATH) navigate(wantedPage(), { replace: true });
  remember("wanted", "");
  problem.set("");
  session.set(who);
}

async function signIn(proof: { token: string } | { code: string }): Promise<void> {
  try {
    const { key, ...who } = await post<NewSession>("/session", proof);
    keepSessionKey(key);
    enter(who);
  } catch (error) {
    problem.set(asSentence(asRefusal(error).message));
  }
}

/** Finds out who is signed in, after using the code of a one-time link if this is one. */
export async function findSession(): Promise<void> {
  const code = location.pathname === LINK_PATH ? location.hash.slice(1) : "";
  if (code) {
    navigate(LINK_PATH, { replace: true });
    await signIn({ code });
    if (session.value) return;
  }
  try {
    enter(await get<Session>("/session"));
  } catch {
    if (session.value === undefined) setTimeout(() => void findSession(), RETRY_MS);
  }
}

export async function signOut(): Promise<void> {
  await write("/session", {}, "DELETE");
  keepSessionKey("");
  session.set(null);
}

export function SignIn() {
  const [token, setToken] = useState("");
  const message = useStore(problem);
  useTitle("Sign in");
  useEffect(() => {
    noteWantedPage();
    // The person may sign in by a link in another tab, or paste one into this.
    const lookAgain = () => void findSession();
    const signs = ["focus", "hashchange", "storage"];
    for (const sign of signs) addEventListener(sign, lookAgain);
    return () => {
      for (const sign of signs) removeEventListener(sign, lookAgain);
    };
  }, []);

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
        {message && <Banner tone="bad">{message}</Banner>}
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
