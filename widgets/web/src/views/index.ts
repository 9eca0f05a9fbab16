// The dashboard's tabs, in order. Each has its data in the module of the same name in workbench/live/views.
import type { FunctionComponent } from "preact";
import { Buffers } from "./Buffers";
import { Graph } from "./Graph";
import { Modes } from "./Modes";
import { Motion } from "./Motion";
import { Replay } from "./Replay";
import { Rewards } from "./Rewards";
import { Runs } from "./Runs";
import { Scene } from "./Scene";
import { Signals } from "./Signals";
import { Terminations } from "./Terminations";
import { Training } from "./Training";

export const VIEWS: Record<string, FunctionComponent> = {
  scene: Scene,
  motion: Motion,
  modes: Modes,
  buffers: Buffers,
  signals: Signals,
  rewards: Rewards,
  terminations: Terminations,
  replay: Replay,
  graph: Graph,
  training: Training,
  runs: Runs,
};

/** The views that need no env, and so work on a recording. */
export const OF_A_RECORDING = ["replay", "buffers", "signals", "motion"];

/** The views that show a past step when one is chosen. The others always show the live run. */
export const FOLLOW_THE_SCRUBBER = ["scene", "3d", "buffers", "rewards", "replay", "signals", "motion"];
