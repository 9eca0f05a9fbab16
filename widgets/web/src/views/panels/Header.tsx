// What is always visible: the pickers, the transport, the status, and anything that went wrong.

import type { VNode } from "preact";
import { useApp, useStatus } from "../../app";
import { count, plural } from "../../format";
import { NumberField } from "../../inputs";
import { Action, Segmented, Select } from "../../parts";

export function Header(props: { onTheme(): void }): VNode {
  const { send, dark } = useApp();
  const status = useStatus();
  const { playing, driver, recording } = status;
  const pace = !playing ? "paused" : status.rate ? `${count(status.rate)} steps/s` : "starting";
  return (
    <header class="top">
      {status.tasks.length ? (
        <Select
          label="Task"
          options={status.tasks}
          value={status.title}
          disabled={!!driver}
          onChange={(name) => send("task", { name })}
        />
      ) : (
        <b class="term">{status.title}</b>
      )}
      {driver ? (
        <span class="badge eager">{driver}</span>
      ) : (
        status.policies && (
          <Select
            label="Policy"
            options={status.policies}
            value={status.policy!}
            onChange={(name) => send("policy", { name })}
          />
        )
      )}
      <span class="group">
        <button
          class="primary play"
          title={status.moment.kind === "live" || recording ? undefined : "Go on from the live step"}
          onClick={() => send("play", { on: !playing })}
        >
          {playing ? "Pause" : "Play"}
        </button>
        <button onClick={() => send("step")}>Step</button>
        {!recording && (
          <Action command="reset" disabled={!!driver} title="Reset every env and start the statistics again">
            Reset
          </Action>
        )}
      </span>
      <Segmented
        label="Speed"
        options={["Real time", "Flat out"]}
        value={status.real_time ? "Real time" : "Flat out"}
        onChange={(speed) => send("speed", { real_time: speed === "Real time" })}
      />
      <label class="group">
        <span class="muted">Env</span>
        <NumberField label="Env" whole value={status.selected} onChange={(env) => send("select", { env })} />
      </label>
      <span class="status">
        Step <b data-name="step">{count(status.step)}</b> · <span data-name="pace">{pace}</span> ·{" "}
        <span data-name="device">
          {plural(status.num_envs, "env")} on {status.device}
        </span>
      </span>
      <button
        class="icon"
        aria-label={dark ? "Light theme" : "Dark theme"}
        title={dark ? "Light theme" : "Dark theme"}
        onClick={props.onTheme}
      >
        <svg viewBox="0 0 16 16" width="14" height="14">
          <circle cx="8" cy="8" r="6.5" fill="none" stroke="currentColor" stroke-width="1.5" />
          <path d="M8 1.5a6.5 6.5 0 0 1 0 13z" fill="currentColor" />
        </svg>
      </button>
    </header>
  );
}

export function Problems(): VNode {
  const { error, notices = [] } = useStatus();
  return (
    <>
      {[...(error ? [`${error} The run is paused.`] : []), ...notices].map((text) => (
        <p class="banner bad" role="alert">
          {text}
        </p>
      ))}
    </>
  );
}

/** An edit that was made while the run is paused shows in no plot until the next step. */
export function Pending(): VNode | null {
  const { pending = [], playing, moment } = useStatus();
  if (!pending.length || playing || moment.kind !== "live") return null;
  return (
    <span class="muted term pending" data-name="pending" title={pending[0]}>
      Values are of the last step. Since then: {pending[0].replace(/^\w+ term /, "")}
    </span>
  );
}

/** Says so whenever what is on show is not the present. */
export function Past({ followed }: { followed: boolean }): VNode | null {
  const { moment, recording } = useStatus();
  if (moment.kind === "live") return null;
  return (
    <span class="group past" data-name="moment">
      {!followed && <span class="muted">This view stays live.</span>}
      <span class={`badge ${moment.kind}`}>
        {recording ? "Recorded" : moment.kind === "stored" ? "Stored" : "Re-simulation of"} step {count(moment.step)}
      </span>
      {!recording && (
        <Action command="scrub" args={{ step: null }}>
          Back to live
        </Action>
      )}
    </span>
  );
}
