// The form in which each term runs, with its torch source beside its Warp source.

import type { VNode } from "preact";
import { useAnswer, useKept } from "../../app";
import { Badge, Card, Empty, Loading } from "../../parts";

interface Term {
  manager: string;
  term: string;
  form: "compiled" | "warp" | "torch";
  reason: string | null;
  source: string | null;
  torch_code: string | null;
  warp_code: string | null;
}

const TONES = { compiled: "captured", warp: "eager", torch: "stable" };
const keyOf = (term: Term): string => `${term.manager}/${term.term}`;
const Form = ({ form }: Term): VNode => <Badge kind={TONES[form]}>{form}</Badge>;

function Sources(term: Term): VNode {
  const panes = [
    ["torch-source", "Torch", term.torch_code],
    ["warp-source", term.form === "compiled" ? "Warp, generated for this term alone" : "Warp", term.warp_code],
  ].filter((pane) => pane[2]);
  return (
    <Card class="tall" title={`${term.manager}: ${term.term}`} tools={<Form {...term} />}>
      <p class="muted note code">{term.source}</p>
      {term.reason && (
        <p class="reason" data-name="why-torch">
          {term.reason}
        </p>
      )}
      {panes.length ? (
        <div class="sources">
          {panes.map(([name, title, code]) => (
            <>
              <span class="muted">{title}</span>
              <pre class="code" data-name={name} tabIndex={0}>
                {code}
              </pre>
            </>
          ))}
        </div>
      ) : (
        <Empty>Python has not kept the source of this term.</Empty>
      )}
    </Card>
  );
}

export function Forms({ tools }: { tools: VNode }): VNode {
  const { data, failed } = useAnswer<{ title: string; terms: Term[] }>("forms");
  const [picked, pick] = useKept<string | null>("form-of", null);
  if (!data) return <Loading failed={failed} />;
  const { terms } = data;
  const chosen =
    terms.find((term) => keyOf(term) === picked) ?? terms.find((term) => term.manager === "reward") ?? terms.at(0);
  return (
    <div class="view explorer forms">
      <Card class="tall" title="Terms" tools={tools}>
        <p class="muted note">{data.title.replace("Terms: ", "")}.</p>
        <div class="scroll">
          <table data-name="forms">
            {[...new Set(terms.map((term) => term.manager))].map((manager) => (
              <tbody>
                <tr>
                  <th>{manager}</th>
                  <th style="width:84px">Form</th>
                </tr>
                {terms
                  .filter((term) => term.manager === manager)
                  .map((term) => (
                    <tr class={`pickable ${term === chosen ? "chosen" : ""}`} onClick={() => pick(keyOf(term))}>
                      <td title={term.reason ?? term.term}>
                        <button class="plain">{term.term}</button>
                      </td>
                      <td>
                        <Form {...term} />
                      </td>
                    </tr>
                  ))}
              </tbody>
            ))}
          </table>
        </div>
      </Card>
      {chosen ? <Sources {...chosen} /> : <Empty>This env has no terms.</Empty>}
    </div>
  );
}
