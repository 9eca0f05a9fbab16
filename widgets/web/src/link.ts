// The conversation with Python: asks for the topics that are on show, and carries commands.

import { decode, ExtensionCodec } from "@msgpack/msgpack";
import { newGesture } from "./gesture";

/** What Panel and anywidget both give a component. */
export interface Model {
  get(name: string): unknown;
  set(name: string, value: unknown): void;
  save_changes(): void;
  on(event: string, callback: () => void): void;
  off(event: string, callback: () => void): void;
}

export interface Outcome {
  error?: string;
  result?: { message?: string; file?: string; text?: string } | null;
}

/** How the other side is doing. `silent` is true while it does not answer. */
export interface Health {
  busy: string | null;
  compiled: string[];
  closed: boolean;
  error: string | null;
  silent: boolean;
}

interface Reply extends Omit<Health, "silent"> {
  page?: string;
  number: number;
  frames: Record<string, [number, unknown]>;
  done: Record<string, Outcome>;
}

interface Command {
  ticket: string;
  name: string;
  args: object;
  gesture: string;
  sent: boolean;
  resolve(outcome: Outcome): void;
}

interface Topic {
  version: number;
  data?: unknown;
  listeners: Set<() => void>;
}

const [HURRIED_MS, USUAL_MS, IDLE_MS, PATIENCE_MS] = [15, 40, 200, 3000];

const arrays = new ExtensionCodec();
[Float32Array, Float64Array, Int32Array].forEach((Kind, index) =>
  arrays.register({ type: index + 1, encode: () => null, decode: (bytes) => new Kind(bytes.slice().buffer) }),
);

export class Link {
  health: Health = { busy: "Connecting.", compiled: [], closed: false, error: null, silent: false };
  readonly healthListeners = new Set<() => void>();
  /** A widget that is displayed twice has two of these, and one conversation. */
  private readonly hosts = new Map<Model, () => boolean>();
  private readonly topics = new Map<string, Topic>();
  /** In the order of sending. Those that were `sent` go with every request until they are done. */
  private commands: Command[] = [];
  private readonly page = Math.random().toString(36).slice(2);
  private count = 0;
  private asked: number | null = null;
  private askedAt = 0;
  private quietReplies = 0;
  private timer = 0;

  join(model: Model, visible: () => boolean): () => void {
    this.hosts.set(model, visible);
    model.on("change:reply", () => this.receive(model.get("reply") as DataView | null));
    this.hurry();
    return () => this.hosts.delete(model);
  }

  data(key: string): unknown {
    return this.topics.get(key)?.data;
  }

  subscribe(key: string, listener: () => void): () => void {
    const topic = this.topics.get(key) ?? { version: 0, listeners: new Set() };
    this.topics.set(key, topic);
    topic.listeners.add(listener);
    this.hurry();
    return () => {
      topic.listeners.delete(listener);
      if (!topic.listeners.size) this.topics.delete(key);
    };
  }

  /** Commands are applied in order. Those of one gesture go one at a time, and only the newest waits its turn. */
  send(name: string, args: object, gesture = newGesture()): Promise<Outcome> {
    const replaced = this.commands.find((other) => other.gesture === gesture && !other.sent);
    if (replaced) this.settle(replaced.ticket, {});
    this.hurry();
    return new Promise((resolve) =>
      this.commands.push({ ticket: String(++this.count), name, args, gesture, sent: false, resolve }),
    );
  }

  /** The host has lost its kernel, so nothing will ever answer. */
  end(error: string): void {
    this.report({ ...this.health, closed: true, error });
  }

  hurry(): void {
    this.quietReplies = 0;
    if (!this.asked) this.later(0);
  }

  private later(ms: number): void {
    clearTimeout(this.timer);
    if (!this.health.closed && this.hosts.size) this.timer = window.setTimeout(() => this.ask(), ms);
  }

  private ask(): void {
    const model = [...this.hosts].find(([, visible]) => visible())?.[0];
    if (this.asked) this.report({ ...this.health, silent: true });
    if (!model || document.hidden) {
      this.asked = null;
      return this.later(IDLE_MS);
    }
    const commands: [string, string, object, string][] = [];
    for (const command of this.commands) {
      if (commands.some(([, , , gesture]) => gesture === command.gesture)) break;
      commands.push([command.ticket, command.name, command.args, command.gesture]);
      command.sent = true;
    }
    const topics = Object.fromEntries([...this.topics].map(([key, topic]) => [key, topic.version]));
    [this.asked, this.askedAt] = [++this.count, performance.now()];
    this.later(PATIENCE_MS);
    model.set("request", JSON.stringify({ page: this.page, number: this.asked, topics, commands }));
    model.save_changes();
  }

  private receive(bytes: DataView | null): void {
    if (!bytes?.byteLength) return;
    const view = new Uint8Array(bytes.buffer, bytes.byteOffset, bytes.byteLength);
    const { page, number, frames, done, ...health } = decode(view, { extensionCodec: arrays }) as Reply;
    if (page !== this.page) return;
    for (const [key, [version, data]] of Object.entries(frames)) {
      const topic = this.topics.get(key);
      if (topic && topic.version !== version) {
        Object.assign(topic, { version, data });
        topic.listeners.forEach((listener) => listener());
      }
    }
    Object.entries(done).forEach(([ticket, outcome]) => this.settle(ticket, outcome));
    this.report({ ...health, silent: false });
    if (number !== this.asked) return;
    this.asked = null;
    this.quietReplies = Object.keys(frames).length ? 0 : this.quietReplies + 1;
    const expecting = this.commands.length || [...this.topics.values()].some((topic) => !topic.version);
    const period =
      this.quietReplies > 20 && !this.commands.length ? IDLE_MS : expecting && !health.busy ? HURRIED_MS : USUAL_MS;
    this.later(this.askedAt + period - performance.now());
  }

  private settle(ticket: string, outcome: Outcome): void {
    this.commands.find((command) => command.ticket === ticket)?.resolve(outcome);
    this.commands = this.commands.filter((command) => command.ticket !== ticket);
  }

  private report(health: Health): void {
    if (JSON.stringify(health) === JSON.stringify(this.health)) return;
    this.health = health;
    this.healthListeners.forEach((listener) => listener());
  }
}
