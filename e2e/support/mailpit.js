// A real SMTP server whose inbox the test can read.

import { freeAddress, required, startServer } from "./bursar.js";

export async function mailServer(t) {
  const [smtp, http] = [await freeAddress(), await freeAddress()];
  const read = async (path) => (await fetch(`http://${http}/api/v1/${path}`)).json();
  const args = ["--smtp", smtp, "--listen", http, "--disable-version-check", "--smtp-disable-rdns"];
  return {
    url: `smtp://${smtp}`,
    start: () => startServer(t, required("MAILPIT_BIN"), args, {}, `http://${http}/readyz`),
    // The latest first.
    inbox: async () => Promise.all((await read("messages")).messages.map(({ ID }) => read(`message/${ID}`))),
  };
}
