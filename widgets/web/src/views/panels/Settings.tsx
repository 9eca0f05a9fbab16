// Controls for a term's weight and numeric parameters.

import type { VNode } from "preact";
import { type Mode, useApp, useTopic } from "../../app";
import { NumberField, Weight } from "../../inputs";
import { Action, Download } from "../../parts";

type Manager = "reward" | "termination";
type SettingsData = Record<Manager, Record<string, Record<string, number>>> & {
  undo: string | null;
  modes: Record<string, Mode>;
};

export const useSettings = (): SettingsData | undefined => useTopic<SettingsData>("settings");

/** "bounds" for "bounds[0]". */
const whole = (name: string): string => name.split("[")[0];

export function TermSettings({ manager, term }: { manager: Manager; term: string }): VNode {
  const { send } = useApp();
  const { weight, ...params } = useSettings()?.[manager][term] ?? {};
  const edit = (name: string) => (value: number, gesture?: string) =>
    send("edit", { manager, term, name, value }, gesture);
  return (
    <div class="settings">
      {weight !== undefined && <Weight term={term} value={weight} onChange={edit("weight")} />}
      {[...new Set(Object.keys(params).map(whole))].map((param) => (
        <span class="group" key={param}>
          <span class="muted term" title={param}>
            {param}
          </span>
          {Object.entries(params)
            .filter(([name]) => whole(name) === param)
            .map(([name, value]) => (
              <NumberField key={name} label={`The ${name} of ${term}`} value={value} onChange={edit(name)} />
            ))}
        </span>
      ))}
    </div>
  );
}

export function EditTools(): VNode {
  const undo = useSettings()?.undo;
  return (
    <>
      <Action command="undo" disabled={!undo} title={undo ?? "Nothing has been edited here"}>
        Undo
      </Action>
      <Download name="config">Export YAML</Download>
    </>
  );
}
