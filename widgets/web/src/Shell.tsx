// The frame around the views: tabs, theme, messages, and the states in which there is nothing to show.

import type { VNode } from "preact";
import { useEffect, useMemo, useState } from "preact/hooks";
import { type App, AppContext, type Status, useAnswer, useApp } from "./app";
import { plural } from "./format";
import { onDarkBackground } from "./host";
import { Refusal } from "./inputs";
import type { Health, Link } from "./link";
import { Picture } from "./scene/Picture";
import { FOLLOW_THE_SCRUBBER, OF_A_RECORDING, VIEWS } from "./views/index";
import { Header, Past, Pending, Problems } from "./views/panels/Header";

const THEME_KEY = "warp-workbench-theme";
// No host announces a change of its theme in a way that the others share, so its background is looked at.
const THEME_CHECK_MS = 500;

function save(file: string, text: string): void {
  const href = URL.createObjectURL(new Blob([text], { type: "text/plain" }));
  Object.assign(document.createElement("a"), { href, download: file }).click();
  setTimeout(() => URL.revokeObjectURL(href), 60_000);
}

function Progress({ health: { busy, compiled, silent } }: { health: Health }): VNode {
  return (
    <span role="status" class="group busy">
      <i class="spinner" />
      <span>
        {silent
          ? "Python does not answer. If the command has ended, its terminal says why."
          : (busy ?? "Waiting for the first frame.")}
        {compiled.length > 0 && ` ${plural(compiled.length, "module")} so far; the last was ${compiled.at(-1)}.`}
      </span>
    </span>
  );
}

function Page(props: { only: string; tab: string; health: Health; fullPage: boolean; onTheme(): void }): VNode {
  const [{ open }, { data: status, failed }, { health }] = [useApp(), useAnswer<Status>("status"), props];
  useEffect(() => {
    if (props.fullPage && status) document.title = `${status.title} - Warp Workbench`;
  }, [status?.title]);
  if (health.closed || failed)
    return (
      <p class="empty" role="alert">
        {failed ?? health.error ?? "This workbench is closed. Run its cell or command again for a new one."}
      </p>
    );
  if (!status)
    return (
      <div class="empty">
        <Progress health={health} />
      </div>
    );

  const tabbed = props.only === "dashboard";
  const tabs = status.recording ? OF_A_RECORDING : Object.keys(VIEWS);
  const name = !tabbed ? props.only : tabs.includes(props.tab) ? props.tab : tabs[0];
  const View = name === "3d" ? Picture : VIEWS[name];
  return (
    <>
      {tabbed && <Header onTheme={props.onTheme} />}
      <nav>
        {tabbed && (
          <div role="tablist">
            {tabs.map((view) => (
              <button role="tab" aria-selected={view === name} onClick={() => open(view)}>
                {view[0].toUpperCase() + view.slice(1)}
              </button>
            ))}
          </div>
        )}
        {health.busy && !health.silent && <Progress health={health} />}
        <Pending />
        <Past followed={FOLLOW_THE_SCRUBBER.includes(name)} />
      </nav>
      {health.silent && (
        <p class="banner warn" role="alert">
          Python does not answer, so these numbers are not current. A cell may be running, or the server has stopped.
        </p>
      )}
      <Problems />
      <main class={health.silent ? "outdated" : ""}>
        <View key={status.title} />
      </main>
    </>
  );
}

export function Shell(props: { link: Link; host: Element; only: string; fullPage: boolean }): VNode {
  const { link, host, only, fullPage } = props;
  const [hostIsDark, setHostIsDark] = useState(() =>
    fullPage ? matchMedia("(prefers-color-scheme: dark)").matches : onDarkBackground(host),
  );
  const [theme, setTheme] = useState(fullPage ? localStorage.getItem(THEME_KEY) : null);
  const dark = theme ? theme === "dark" : hostIsDark;
  const kept = useMemo(() => new Map<string, unknown>(), []);
  const [tab, setTab] = useState(fullPage ? location.hash.slice(1).toLowerCase() : "");
  const [health, setHealth] = useState(link.health);
  const [message, setMessage] = useState<{ text: string; isError: boolean } | null>(null);

  useEffect(() => {
    const follow = (): void => setHealth(link.health);
    link.healthListeners.add(follow);
    follow();
    return () => link.healthListeners.delete(follow);
  }, []);
  useEffect(() => {
    if (!fullPage) {
      const timer = setInterval(() => setHostIsDark(onDarkBackground(host)), THEME_CHECK_MS);
      return () => clearInterval(timer);
    }
    const follow = (): void => setTab(location.hash.slice(1).toLowerCase());
    addEventListener("hashchange", follow);
    return () => removeEventListener("hashchange", follow);
  }, []);
  useEffect(() => {
    const timer = setTimeout(() => setMessage(null), 12_000);
    return () => clearTimeout(timer);
  }, [message]);

  const app = useMemo((): App => {
    const say = (text: string, isError: boolean): void => setMessage({ text, isError });
    const send: App["send"] = async (name, args = {}, gesture) => {
      const outcome = await link.send(name, args, gesture);
      const { error, result } = outcome;
      if (error || result?.message) say(error ?? result!.message!, !!error);
      else setMessage((shown) => (shown?.isError ? null : shown));
      if (result?.file) save(result.file, result.text!);
      return outcome;
    };
    const open = (view: string): void => {
      setTab(view);
      if (fullPage) history.replaceState(null, "", `#${view}`);
    };
    return { link, dark, kept, send, say, open };
  }, [dark]);

  const refuse = useMemo(() => (text: string) => app.say(text, true), [app]);
  const onTheme = (): void => {
    const other = dark ? "light" : "dark";
    if (fullPage) localStorage.setItem(THEME_KEY, other);
    setTheme(other);
  };
  return (
    <AppContext.Provider value={app}>
      <div class={`workbench ${fullPage ? "full-page" : ""}`} data-theme={dark ? "dark" : "light"} data-view={only}>
        <Refusal.Provider value={refuse}>
          <Page only={only} tab={tab} health={health} fullPage={fullPage} onTheme={onTheme} />
        </Refusal.Provider>
        {message && (
          <p class={`banner toast ${message.isError ? "bad" : "good"}`} role="alert" data-name="message">
            {message.text}
            <button class="plain" aria-label="Dismiss" onClick={() => setMessage(null)}>
              ✕
            </button>
          </p>
        )}
      </div>
    </AppContext.Provider>
  );
}
