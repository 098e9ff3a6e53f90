// The colours that a log asks for, and how they are kept readable.

export type Rgb = readonly [red: number, green: number, blue: number];

const fromHex = (list: string): Rgb[] =>
  list.split(" ").map((hex) => {
    const number = parseInt(hex, 16);
    return [number >> 16, (number >> 8) & 255, number & 255];
  });

// Programs expect white to show on each of the first sixteen, and each of them to show on black. No colour does both.
const FIRST_SIXTEEN = {
  text: fromHex(
    "6b7585 ff7d80 62cf8e e9c15e 79a7ff d898f5 5fd0dc d5dae3 8c96a6 ffa3a5 8ee6b0 f6db8f a5c4ff e8bcfb 95e6ee ffffff",
  ),
  background: fromHex(
    "000000 a3232b 17653a e9c15e 234fae 7a36a8 12626c d5dae3 4b5563 c62c33 1a7f4b f6db8f 2f63d6 9447c9 177a86 ffffff",
  ),
};

/** One of xterm's 256. */
export function paletteColour(index: number, use: keyof typeof FIRST_SIXTEEN): Rgb {
  const grey = Math.min(255, 8 + 10 * (index - 232));
  if (index >= 232) return [grey, grey, grey];
  const level = (step: number) => [0, 95, 135, 175, 215, 255][Math.floor((index - 16) / step) % 6] ?? 0;
  return FIRST_SIXTEEN[use][index] ?? [level(36), level(6), level(1)];
}

/** Of WCAG's level AA. */
const LEAST_CONTRAST = 4.5;
const BLACK: Rgb = [0, 0, 0];
const WHITE: Rgb = [255, 255, 255];
export const PLAIN_TEXT = paletteColour(7, "text");
/** The lightest that styles/log.css puts behind a row, which is that of the cause. */
export const LIGHTEST_ROW: Rgb = [74, 28, 34];

function luminanceOf([red, green, blue]: Rgb): number {
  const linear = (level: number) => (level <= 10 ? level / 255 / 12.92 : ((level / 255 + 0.055) / 1.055) ** 2.4);
  return 0.2126 * linear(red) + 0.7152 * linear(green) + 0.0722 * linear(blue);
}

function contrastOf(one: Rgb, other: Rgb): number {
  const ratio = (luminanceOf(one) + 0.05) / (luminanceOf(other) + 0.05);
  return Math.max(ratio, 1 / ratio);
}

export function mix(from: Rgb, to: Rgb, share: number): Rgb {
  const level = (at: 0 | 1 | 2) => Math.round(from[at] + share * (to[at] - from[at]));
  return [level(0), level(1), level(2)];
}

/** The colour, made as much lighter or darker as it takes to be read on the background. */
export function readableOn(background: Rgb, colour: Rgb): Rgb {
  const extreme = contrastOf(WHITE, background) > contrastOf(BLACK, background) ? WHITE : BLACK;
  for (let tenths = 0; tenths < 10; tenths++) {
    const mixed = mix(colour, extreme, tenths / 10);
    if (contrastOf(mixed, background) >= LEAST_CONTRAST) return mixed;
  }
  return extreme;
}
