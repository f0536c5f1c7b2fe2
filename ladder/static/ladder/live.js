// Keeps the page's [data-live] part up to date while games run. Every page works without it.
const REFRESH_MS = 2000;

async function refresh(shown) {
  const response = await fetch(location.href);
  if (!response.ok) return;
  const page = new DOMParser().parseFromString(await response.text(), 'text/html');
  const fresh = page.getElementById(shown.id);
  const inUse = shown.querySelector(':focus-visible, :active') || !getSelection().isCollapsed;
  if (!fresh || inUse || fresh.innerHTML === shown.innerHTML) return;
  const scrolled = [...shown.querySelectorAll('.scroll')].map(box => [box.id, box.scrollLeft]);
  shown.replaceChildren(...fresh.childNodes);
  for (const [id, left] of scrolled) document.getElementById(id)?.scrollTo(left, 0);
}

async function keepFresh(shown) {
  for (;;) {
    await new Promise(wake => setTimeout(wake, REFRESH_MS));
    // A failure means that the server is away for now.
    if (!document.hidden) await refresh(shown).catch(() => {});
  }
}

document.querySelectorAll('[data-live]').forEach(keepFresh);
