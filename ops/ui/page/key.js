// The key that `wake ui` gives for a token. It is kept in storage, which unlike a cookie belongs to one port.

const name = "wake-ui-key";

const given = document.cookie.split("; ").find((cookie) => cookie.startsWith(`${name}=`));
if (given) {
  document.cookie = `${name}=; path=/; max-age=0`;
  localStorage.setItem(name, given.slice(name.length + 1));
}

/** The headers of a question. The key is read for each, since another tab may have been let in meanwhile. */
export function credentials() {
  return { Authorization: `Bearer ${localStorage.getItem(name) ?? ""}` };
}
