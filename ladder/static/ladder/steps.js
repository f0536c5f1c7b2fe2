// Steps through a snapshot's replay, where no server answers. STEPS comes from the game's own script.
const stage = document.getElementById('replay');

function showStep(query) {
  const view = Object.hasOwn(STEPS.views, query.get('view')) ? query.get('view') : '';
  const last = STEPS.turns.length - 1;
  let step = Math.min(Math.max(parseInt(query.get('step')) || 0, 0), last);
  if (query.has('turn') && !query.has('step')) {
    step = STEPS.turns.findIndex((turn, place) => turn >= Number(query.get('turn')) || place === last);
  }
  const focused = document.activeElement.id;
  stage.innerHTML = STEPS.views[view][step].map(piece => STEPS.pieces[piece]).join('');
  if (focused) document.getElementById(focused)?.focus({ preventScroll: true });
  // What the other scripts listen for on the live site.
  stage.dispatchEvent(new CustomEvent('htmx:afterSettle', { bubbles: true, detail: {} }));
}

function goTo(search) {
  history.replaceState(null, '', search);
  showStep(new URLSearchParams(search));
}

stage.addEventListener('click', event => {
  const link = event.target.closest('a[href]');
  if (!link || event.ctrlKey || event.metaKey || event.shiftKey) return;
  const { pathname, search } = new URL(link.getAttribute('href'), location);
  // Some hosts serve a page without its suffix.
  if (!search || ![location.pathname, `${location.pathname}.html`].includes(pathname)) return;
  event.preventDefault();
  goTo(search);
});

stage.addEventListener('change', ({ target }) => {
  if (target.id === 'seek') goTo(`?step=${target.value}&view=${stage.querySelector('[name="view"]').value}`);
});

if (location.search) showStep(new URLSearchParams(location.search));
