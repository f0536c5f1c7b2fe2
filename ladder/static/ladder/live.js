// htmx keeps each [data-live] part up to date. This keeps it from disturbing the reader, and says when it fails.
const shown = new WeakMap();
const isLive = event => event.detail.elt.matches?.('[data-live]');
const isInUse = part =>
  part.querySelector(':focus-visible:not([hx-get]), :active, select:focus, details[open]') ||
  !getSelection().isCollapsed;

document.addEventListener('htmx:beforeRequest', event => {
  if (isLive(event) && (document.hidden || isInUse(event.detail.elt))) event.preventDefault();
});

document.addEventListener('htmx:beforeSwap', event => {
  if (!event.detail.shouldSwap) return;
  const part = event.detail.target;
  if (part.matches('[data-live]')) {
    const page = new DOMParser().parseFromString(event.detail.serverResponse, 'text/html');
    const fresh = page.getElementById(part.id)?.innerHTML;
    const wouldDisturb = event.detail.requestConfig.elt === part && isInUse(part);
    event.detail.shouldSwap = fresh !== undefined && fresh !== shown.get(part) && !wouldDisturb;
    if (!event.detail.shouldSwap) return;
    shown.set(part, fresh);
    const chosen = [...part.querySelectorAll('select')].map(select => [select.name, select.value]);
    afterSwap(part, () => {
      for (const [name, value] of chosen) part.querySelector(`select[name="${name}"]`).value = value;
    });
  }
  const opened = [...part.querySelectorAll('details[id][open]')].map(details => details.id);
  const scrolled = [...part.querySelectorAll('.scroll[id]')].map(box => [box.id, box.scrollLeft]);
  afterSwap(part, () => {
    for (const id of opened) document.getElementById(id)?.setAttribute('open', '');
    for (const [id, left] of scrolled) document.getElementById(id)?.scrollTo(left, 0);
  });
});

function afterSwap(part, restore) {
  part.addEventListener('htmx:afterSwap', restore, { once: true });
}

// A swap takes away the control that was pressed, so the keyboard is given a new place to start.
document.addEventListener('htmx:afterSettle', event => {
  event.detail.target?.querySelector('[data-focus]')?.focus();
});

const notice = document.getElementById('notice');
const isPoll = elt => !!elt.getAttribute('hx-trigger')?.startsWith('every');
// What the notice says has failed. A poll that succeeds does not take back the notice of a click.
let failed = null;

function tellOfFailure({ detail: { elt, xhr } }) {
  const cause = xhr.status ? `The site answered with error ${xhr.status}.` : 'The site cannot be reached.';
  if (xhr.status === 403) notice.textContent = 'This page is out of date, so nothing was done. Reload it.';
  else notice.textContent = `${cause} ${isPoll(elt) ? 'This page will catch up when it can.' : 'Try again.'}`;
  failed = isPoll(elt) ? 'poll' : 'click';
}

for (const name of ['sendError', 'responseError', 'timeout']) document.addEventListener(`htmx:${name}`, tellOfFailure);

document.addEventListener('htmx:beforeOnLoad', ({ detail: { elt } }) => {
  if (!failed || (failed === 'click' && isPoll(elt))) return;
  notice.textContent = '';
  failed = null;
});

notice.addEventListener('click', () => notice.replaceChildren());
