import { useNavigate } from "react-router";
import { body, client } from "../api/client";
import { pageOf, type Subject } from "../api/subject";
import { Button, Dialog, ErrorNotice, useSoleMutation } from "../ui";

const DEMOS = {
  run: { path: "/api/runs/demo", label: "Try the demo" },
  study: { path: "/api/studies/demo", label: "Try a demo study" },
} as const;

export function DemoButton({ kind = "run" }: { kind?: Subject["kind"] }) {
  const { path, label } = DEMOS[kind];
  const navigate = useNavigate();
  const start = async () => navigate(pageOf(await body<Subject>(client.POST(path))));
  const demo = useSoleMutation({ mutationFn: start }, { once: true });
  return (
    <>
      <Button disabled={demo.isPending} onClick={() => demo.mutate()}>
        {label}
      </Button>
      {demo.error && (
        <Dialog title="The demo did not start" onClose={demo.reset}>
          <ErrorNotice error={demo.error} />
        </Dialog>
      )}
    </>
  );
}
