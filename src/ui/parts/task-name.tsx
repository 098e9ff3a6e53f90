import { Icon, type State } from "./icon";

/** Korean, Chinese and Japanese letters, and emoji. */
const WIDE = /[\u1100-\u115f\u2e80-\ud7a3\uf900-\ufaff\uff00-\uff60\u{10000}-\u{10ffff}]/u;

const lettersOf = (name: string): string[] => name.normalize("NFC").match(/\P{M}\p{M}*/gu) ?? [];
const widthOfLetter = (letter: string) => (WIDE.test(letter) ? 13 : 7.5);

/** About how many pixels the name takes. */
export const widthOfName = (name: string): number =>
  lettersOf(name).reduce((sum, each) => sum + widthOfLetter(each), 0);

function lettersWithin(letters: string[], pixels: number): string[] {
  let left = pixels;
  return letters.filter((letter) => (left -= widthOfLetter(letter)) >= 0);
}

/** Names mostly differ at their ends, so a long one loses its middle. */
function shorten(name: string, pixels: number): string {
  if (widthOfName(name) <= pixels) return name;
  const letters = lettersOf(name);
  const room = pixels - 13;
  const [start, end] = [lettersWithin(letters, 0.4 * room), lettersWithin(letters.toReversed(), 0.6 * room)];
  return `${start.join("")}…${end.reverse().join("")}`;
}

/** What the widest node of a graph has for its name. */
export const WIDEST_NAME = 176;

interface TaskNameProps {
  name: string;
  look?: { icon: State; words: string };
  /** In pixels, over all its lines. */
  room?: number;
}

export function TaskName({ name, look, room = WIDEST_NAME }: TaskNameProps) {
  const shown = shorten(name, room);
  return (
    <span class="task-name" title={shown === name ? undefined : name}>
      {look && <Icon name={look.icon} label={look.words} />}
      <span>{shown}</span>
    </span>
  );
}
