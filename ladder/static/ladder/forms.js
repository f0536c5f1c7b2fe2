// A double click sends a form once. If no page comes of it, the form can soon be sent again.
const PATIENCE_MS = 5000;
let sentAt = new WeakMap();

addEventListener('submit', event => {
  const form = event.target;
  if (event.defaultPrevented || form.method !== 'post') return;
  if (event.timeStamp - sentAt.get(form) < PATIENCE_MS) event.preventDefault();
  else sentAt.set(form, event.timeStamp);
});

addEventListener('pageshow', () => {
  sentAt = new WeakMap();
});
