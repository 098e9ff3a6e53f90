// The half of a sign-in that only this origin holds. The other half is a cookie, which every port of the host is sent.

import { recall, remember } from "../shell/memory";

/** Set only where the browser refuses to store the key. The sign-in then lasts until the tab is reloaded. */
let unstored: string | undefined;

/** It is read for each request, since a sign-in in another tab replaces both halves. */
export const sessionKey = (): string => unstored ?? recall("session-key") ?? "";

export function keepSessionKey(key: string): void {
  remember("session-key", key);
  unstored = recall("session-key") === key ? undefined : key;
}
