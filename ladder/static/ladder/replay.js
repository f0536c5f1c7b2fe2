// Plays a replay by itself, and steps it by the arrow keys. Its links work without this.
const STEP_MS = 1600;
let timer = null;
let playing = false;

const control = id => document.getElementById(id);
const isAtEnd = () => control('next').hasAttribute('aria-disabled');

function show() {
  clearTimeout(timer);
  if (isAtEnd()) playing = false;
  control('autoplay').hidden = false;
  control('autoplay').textContent = playing ? 'Pause' : 'Play';
  if (playing) timer = setTimeout(() => control('next').click(), STEP_MS);
}

document.addEventListener('click', event => {
  if (event.target.id !== 'autoplay') return;
  playing = !playing;
  if (playing) control(isAtEnd() ? 'first' : 'next').click();
  else show();
});

document.addEventListener('keydown', event => {
  const id = { ArrowLeft: 'back', ArrowRight: 'next' }[event.key];
  const modified = event.altKey || event.ctrlKey || event.metaKey || event.shiftKey;
  if (id && !modified && !event.target.matches('input')) control(id).click();
});

document.addEventListener('htmx:error', () => {
  playing = false;
  show();
});

document.addEventListener('htmx:afterSettle', show);
show();
