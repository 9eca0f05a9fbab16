// What looks wrong with the run, each with its evidence and a link to the step.

import type { VNode } from "preact";
import { useAnswer, useApp } from "../../app";
import { count } from "../../format";
import { Badge, Card, Download } from "../../parts";

interface Hint {
  hint: string;
  subject: string;
  evidence: string;
  step: number;
  env: number;
}

/** A `brief` one is left out while there is no hint, and leads to the Motion view. */
export function Hints({ brief }: { brief?: boolean }): VNode | null {
  const { send, open } = useApp();
  const { data, failed } = useAnswer<{ hints: Hint[]; enough: boolean; needs: number }>("hints");
  if (brief)
    return data?.hints.length ? (
      <button class="card group wrap brief-hints" title="Show the evidence" onClick={() => open("motion")}>
        <b>Hints</b>
        {[...new Set(data.hints.map(({ hint }) => hint))].map((hint) => (
          <Badge kind="stale">{hint}</Badge>
        ))}
      </button>
    ) : null;
  const nothing = !data ? failed : data.enough ? "Nothing looks wrong." : `Hints need ${data.needs} steps.`;
  return (
    <Card
      class="wide hints"
      title="Hints"
      tools={data?.hints.length ? <Download name="hints" /> : <span class="muted">{nothing}</span>}
    >
      <div class="scroll" data-name="hints">
        {data?.hints.map(({ hint, subject, evidence, step, env }) => (
          <p key={hint + subject} data-hint={hint}>
            <Badge kind="stale">{hint}</Badge> <b>{subject}.</b> {evidence}{" "}
            <button class="plain link" onClick={() => send("scrub", { step, env })}>
              See step {count(step)} of env {env}
            </button>
          </p>
        ))}
      </div>
    </Card>
  );
}
