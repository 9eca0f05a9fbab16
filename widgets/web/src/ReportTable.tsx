// A report's rows, as Python's `Report.rows` gives them. A click on a heading sorts by that column.

import type { VNode } from "preact";
import { useKept } from "./app";
import { num } from "./format";

export type Row = Record<string, string | number | null>;

export function ReportTable(props: {
  name: string;
  rows: Row[];
  failed?(row: Row): boolean;
  format?(value: number, key: string): string;
}): VNode {
  const { rows, format = (value) => num(value, 3) } = props;
  const [order, setOrder] = useKept<{ key: string; sign: number } | null>(`order of ${props.name}`, null);
  const keys = Object.keys(rows[0] ?? {}).filter((key) => rows.some((row) => row[key] !== null));
  const isNumeric = (key: string): boolean => rows.some((row) => typeof row[key] === "number");
  // Numbers start with the largest and text with A. The third click goes back to the report's own order.
  const sortBy = (key: string): void => {
    const first = isNumeric(key) ? -1 : 1;
    setOrder(order?.key !== key ? { key, sign: first } : order.sign === first ? { key, sign: -first } : null);
  };
  const compare = (one: Row, other: Row): number => {
    if (!order) return 0;
    const [a, b] = [one[order.key] ?? null, other[order.key] ?? null];
    if (a === null || b === null) return Number(a === null) - Number(b === null);
    return order.sign * (typeof a === "number" && typeof b === "number" ? a - b : String(a).localeCompare(String(b)));
  };
  return (
    <div class="scroll">
      <table class="loose" data-name={props.name}>
        <thead>
          <tr>
            {keys.map((key) => (
              <th
                class={isNumeric(key) ? "right" : ""}
                aria-sort={order?.key !== key ? undefined : order.sign > 0 ? "ascending" : "descending"}
              >
                <button class="plain" title={`Sort by ${key}`} onClick={() => sortBy(key)}>
                  {key}
                </button>
              </th>
            ))}
          </tr>
        </thead>
        <tbody>
          {rows.toSorted(compare).map((row) => (
            <tr class={props.failed?.(row) ? "failed" : ""}>
              {keys.map((key) => (
                <td class={isNumeric(key) ? "right" : ""}>
                  {typeof row[key] === "number" ? format(row[key], key) : row[key]}
                </td>
              ))}
            </tr>
          ))}
        </tbody>
      </table>
    </div>
  );
}
