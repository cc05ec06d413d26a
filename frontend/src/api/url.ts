const root = new URL(".", document.baseURI).href.replace(/\/$/, "");

/** The address of an API path such as `/api/runs`. It is beside the page, so any prefix works. */
export const apiUrl = (path: string) => root + path;
