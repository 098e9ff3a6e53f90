// The half of a sign-in that only this origin holds. The other half is a cookie, which every port of the host is sent.

import { recall, remember } from "../shell/memory";

let inUse = recall("session-key") ?? "";

/**
 * The key of the sign-in that this tab shows. A sign-in in another tab replaces the cookie, so the daemon then refuses
 * this key, and nothing is done under a name that the page has not shown.
 */
export const sessionKey = (): string => inUse;

/** That of the latest sign-in in any tab. Where the browser stores nothing, a sign-in lasts until the tab is reloaded. */
export const latestSessionKey = (): string => recall("session-key") ?? inUse;

export function adoptSessionKey(key: string): void {
  inUse = key;
}

export function keepSessionKey(key: string): void {
  adoptSessionKey(key);
  remember("session-key", key);
}
