// Keeps a page fresh.

import { read } from "./api.js";

const outage = document.getElementById("outage");

/**
 * Shows what the path holds, and again every so many seconds while the tab is in view, until the
 * page is left or `show` returns false. An outage leaves the last data in place, under a notice.
 */
export async function poll(path, { seconds, signal }, show) {
  signal.addEventListener("abort", () => (outage.hidden = true));
  while (!signal.aborted) {
    try {
      const data = await read(path, { signal });
      outage.hidden = true;
      if (show(data) === false) return;
    } catch (error) {
      if (!error.mayPass) throw error;
      outage.textContent = `${error.message} This page keeps trying.`;
      outage.hidden = false;
    }
    await new Promise((resolve) => setTimeout(resolve, seconds * 1000));
    if (document.hidden) {
      await new Promise((resolve) =>
        document.addEventListener("visibilitychange", resolve, { once: true }),
      );
    }
  }
}
