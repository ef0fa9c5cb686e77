// The admin key. It is no cookie, since every other port of this host would be sent one. So no
// other site can make a request with it either, and an orchestrator has no session to remember.

const NAME = "toolq-key";
const otherTabs = new BroadcastChannel(NAME);
let onChange = () => {};

export const key = () => sessionStorage.getItem(NAME);

/** A new tab has no key of its own, so it asks the console's other tabs for theirs. */
export function watchKey(listener) {
  onChange = listener;
  otherTabs.onmessage = ({ data }) => {
    if (!data.isAsking) keep(data.key);
    else if (key()) otherTabs.postMessage({ key: key() });
  };
  if (!key()) otherTabs.postMessage({ isAsking: true });
}

export function signIn(newKey) {
  otherTabs.postMessage({ key: newKey });
  keep(newKey);
}

export function signOut(reason) {
  otherTabs.postMessage({ key: null });
  keep(null, reason);
}

function keep(newKey, reason) {
  if (newKey === key()) return;
  if (newKey) sessionStorage.setItem(NAME, newKey);
  else sessionStorage.removeItem(NAME);
  onChange(reason);
}
