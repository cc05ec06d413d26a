import { Button, Notice } from "../ui";
import type { Checks } from "./checks";
import type { Plan } from "./plan";

interface Props {
  plan: Plan;
  checks: Checks;
  action: string;
}

/** What the run will be, or why it cannot start; and the buttons that submit its form. */
export function StartButtons({ plan, checks, action }: Props) {
  const isRefused = plan.isComplete && checks.data?.some(({ level }) => level === "refusal");
  // While other settings are being checked, what is on show was found for the earlier ones.
  const isUnchecked = plan.isComplete && !isRefused && !checks.isCurrent;
  return (
    <>
      <div role="status">
        <Notice tone={plan.isComplete && !isRefused ? "info" : "warning"}>
          {isRefused ? "The run would fail. Mend what the checks refuse first." : plan.text}
        </Notice>
      </div>
      <div className="row">
        <Button
          type="submit"
          variant="primary"
          disabled={!plan.isComplete || isRefused || isUnchecked}
        >
          {action}
        </Button>
        {isUnchecked && (
          <Button type="submit" variant="quiet">
            Skip the checks
          </Button>
        )}
      </div>
    </>
  );
}
