// htmx keeps each [data-live] part up to date. This keeps it from disturbing the reader.
const shown = new WeakMap();
const isLive = event => event.detail.elt.matches?.('[data-live]');
const isInUse = part =>
  part.querySelector(':focus-visible, :active, select:focus, details[open]') ||
  !getSelection().isCollapsed;

document.addEventListener('htmx:beforeRequest', event => {
  if (isLive(event) && (document.hidden || isInUse(event.detail.elt))) event.preventDefault();
});

document.addEventListener('htmx:beforeSwap', event => {
  if (!isLive(event) || !event.detail.shouldSwap) return;
  const part = event.detail.target;
  const page = new DOMParser().parseFromString(event.detail.serverResponse, 'text/html');
  const fresh = page.getElementById(part.id)?.innerHTML;
  event.detail.shouldSwap = fresh !== undefined && fresh !== shown.get(part) && !isInUse(part);
  if (!event.detail.shouldSwap) return;
  shown.set(part, fresh);
  const scrolled = [...part.querySelectorAll('.scroll[id]')].map(box => [box.id, box.scrollLeft]);
  const chosen = [...part.querySelectorAll('select')].map(select => [select.name, select.value]);
  part.addEventListener('htmx:afterSwap', () => {
    for (const [id, left] of scrolled) document.getElementById(id)?.scrollTo(left, 0);
    for (const [name, value] of chosen) part.querySelector(`select[name="${name}"]`).value = value;
  }, { once: true });
});

// A swap takes away the control that was pressed, so the keyboard is given a new place to start.
document.addEventListener('htmx:afterSettle', event => {
  event.detail.target?.querySelector('[data-focus]')?.focus();
});
