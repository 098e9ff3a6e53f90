/** Whether the styles for a phone apply. */
export const isNarrow = (): boolean => matchMedia("(width < 760px)").matches;
