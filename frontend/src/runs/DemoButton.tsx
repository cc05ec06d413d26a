import { useNavigate } from "react-router";
import { body, client } from "../api/client";
import { Button, Dialog, ErrorNotice, useSoleMutation } from "../ui";

export function DemoButton() {
  const navigate = useNavigate();
  const start = async () => navigate(`/runs/${(await body(client.POST("/api/runs/demo"))).id}`);
  const demo = useSoleMutation({ mutationFn: start }, { once: true });
  return (
    <>
      <Button disabled={demo.isPending} onClick={() => demo.mutate()}>
        Try the demo
      </Button>
      {demo.error && (
        <Dialog title="The demo did not start" onClose={demo.reset}>
          <ErrorNotice error={demo.error} />
        </Dialog>
      )}
    </>
  );
}
