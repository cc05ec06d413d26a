import { Navigate, useLocation, useParams } from "react-router";
import { Page } from "../ui";
import { TransferCard } from "./TransferCard";
import { useTransfers } from "./transfers";

export function TransferPage() {
  const { transferId } = useParams();
  const form: string = useLocation().state?.form ?? "/new";
  const transfer = useTransfers().find(({ id }) => id === transferId);
  // After a reload the browser no longer has the files: they are added again on its form.
  if (!transfer) return <Navigate to={form} replace />;
  if (transfer.destination) return <Navigate to={transfer.destination} replace />;
  return (
    <Page title={transfer.name}>
      <TransferCard transfer={transfer} />
    </Page>
  );
}
