// The dashboard's tabs, in order. Each has its data in the module of the same name in workbench/live/views.
import type { FunctionComponent } from "preact";
import { Buffers } from "./Buffers";
import { Graph } from "./Graph";
import { Modes } from "./Modes";
import { Replay } from "./Replay";
import { Rewards } from "./Rewards";
import { Scene } from "./Scene";
import { Terminations } from "./Terminations";
import { Training } from "./Training";

export const VIEWS: Record<string, FunctionComponent> = {
  scene: Scene,
  modes: Modes,
  buffers: Buffers,
  rewards: Rewards,
  terminations: Terminations,
  replay: Replay,
  graph: Graph,
  training: Training,
};

/** Those that need no env. */
export const OF_A_RECORDING = ["replay", "buffers"];

/** The others always show the live run. */
export const FOLLOW_THE_SCRUBBER = ["scene", "3d", "buffers", "rewards", "replay"];
