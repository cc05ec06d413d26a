import type { ReactNode } from "react";
import type { Schemas } from "../api/client";
import { FindingNotice } from "../ui";

interface Props {
  alerts: Schemas["Finding"][];
  headlines: Schemas["Headline"][];
  /** More alerts. */
  children?: ReactNode;
}

/** What a dashboard opens with: its alerts, and a few large numbers. */
export function Summary({ alerts, headlines, children }: Props) {
  return (
    <>
      {(alerts.length > 0 || children) && (
        <section className="stack tight alerts" aria-label="Alerts">
          {alerts.map((alert) => (
            <FindingNotice key={`${alert.file} ${alert.message}`} finding={alert} />
          ))}
          {children}
        </section>
      )}
      <dl className="headlines">
        {headlines.map(({ label, value, detail }) => (
          <div key={label}>
            <dt>{label}</dt>
            <dd>
              <strong>{value}</strong> {detail}
            </dd>
          </div>
        ))}
      </dl>
    </>
  );
}
