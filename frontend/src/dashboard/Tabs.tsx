import type { KeyboardEvent, ReactNode } from "react";
import { useSearchParams } from "react-router";

interface Props<Tab extends string> {
  tabs: [Tab, string][];
  chosen: Tab;
  onChoose: (tab: Tab) => void;
  label: string;
  children: ReactNode;
}

/** The tab that the page's address names, or else the first. */
export function useChosenTab(tabs: [string, string][]) {
  const [query, setQuery] = useSearchParams();
  const [tab] = tabs.find(([name]) => name === query.get("tab")) ?? tabs[0]!;
  function choose(name: string) {
    const next = new URLSearchParams(query);
    next.set("tab", name);
    setQuery(next, { replace: true });
  }
  return [tab, choose] as const;
}

export function Tabs<Tab extends string>({ tabs, chosen, onChoose, label, children }: Props<Tab>) {
  function onKeyDown(event: KeyboardEvent, index: number) {
    const to = { ArrowLeft: index - 1, ArrowRight: index + 1, Home: 0, End: -1 }[event.key];
    if (to === undefined) return;
    event.preventDefault();
    const [tab] = tabs.at(to % tabs.length)!;
    onChoose(tab);
    document.getElementById(`tab-${tab}`)?.focus();
  }
  return (
    <>
      <div className="tabs" role="tablist" aria-label={label}>
        {tabs.map(([tab, title], index) => (
          <button
            key={tab}
            id={`tab-${tab}`}
            type="button"
            role="tab"
            aria-selected={tab === chosen}
            aria-controls="tab-panel"
            tabIndex={tab === chosen ? 0 : -1}
            onClick={() => onChoose(tab)}
            onKeyDown={(event) => onKeyDown(event, index)}
          >
            {title}
          </button>
        ))}
      </div>
      <div id="tab-panel" className="stack" role="tabpanel" aria-labelledby={`tab-${chosen}`}>
        <h2 className="visually-hidden">{tabs.find(([tab]) => tab === chosen)?.[1]}</h2>
        {children}
      </div>
    </>
  );
}
