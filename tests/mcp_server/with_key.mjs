// The conformance suite has no option for a key, so Node loads this first.
const plainFetch = globalThis.fetch;

globalThis.fetch = (url, options = {}) => {
  const headers = new Headers(options.headers);
  headers.set("Authorization", `Bearer ${process.env.TOOLQ_API_KEY}`);
  return plainFetch(url, { ...options, headers });
};
