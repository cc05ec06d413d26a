/** The dashboard brings plotly.js with it, so it is loaded only when it is shown. */

import { lazy } from "react";
import { untilServerAnswers } from "../api/connection";
import { ApiError } from "../api/errors";

export async function loadDashboard() {
  // A browser never tries a failed import again.
  await untilServerAnswers();
  return import("../dashboard").catch(() => {
    const cause = "The plots could not be loaded. The server may have been upgraded.";
    throw new ApiError(0, { cause, remedy: "Reload the page." });
  });
}

export const RunDashboard = lazy(async () => ({ default: (await loadDashboard()).RunDashboard }));
export const StudyDashboard = lazy(async () => ({
  default: (await loadDashboard()).StudyDashboard,
}));
