// Colours that are drawn on a canvas. The rest are variables in style.css.

const PALETTE = [
  "#3b82f6",
  "#f97316",
  "#16a874",
  "#e5484d",
  "#a06be8",
  "#d4a106",
  "#0fb5cc",
  "#e85fb0",
  "#84a82b",
  "#a67657",
];
export const NEUTRAL = "#8792a2";
export const ACCENT = PALETTE[0];

/** Past the palette, hues are a golden angle apart, so that neighbours differ. */
export function termColor(index: number | undefined): string {
  if (index === undefined) return NEUTRAL;
  return PALETTE[index] ?? `hsl(${Math.round(index * 137.5) % 360} 60% ${index % 2 ? 44 : 60}%)`;
}

export const inks = (dark: boolean): { text: string; muted: string; grid: string } =>
  dark
    ? { text: "#e6eaf0", muted: "#97a1b0", grid: "#272d37" }
    : { text: "#1b2330", muted: "#5d6878", grid: "#eceff3" };

export const translucent = (color: string, percent: number): string =>
  `color-mix(in srgb, ${color} ${percent}%, transparent)`;
