// What the browser keeps between visits. Some settings forbid that, and the page then does without.

type Key = "theme" | "wrap" | "wanted" | "session-key";

export function recall(key: Key): string | null {
  try {
    return localStorage.getItem(`dagward.${key}`);
  } catch {
    return null;
  }
}

export function remember(key: Key, value: string): void {
  try {
    localStorage.setItem(`dagward.${key}`, value);
  } catch {
    // It holds for this visit all the same.
  }
}
