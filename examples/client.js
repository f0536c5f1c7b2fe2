// A whole Showdown client, for singles, with no dependencies. It plays the first legal move.
//   node --experimental-websocket client.js URL [FORMAT]     (Node 22 needs no flag)

const [url, format = 'gen9randombattle'] = process.argv.slice(2);
const socket = new WebSocket(url);

function choose(request) {
  if (request.teamPreview || request.forceSwitch) return 'default';
  return `move ${request.active[0].moves.findIndex(move => !move.disabled) + 1}`;
}

socket.onmessage = ({ data }) => {
  const room = data.startsWith('>') ? data.slice(1, data.indexOf('\n')) : '';
  for (const line of data.split('\n')) {
    const [, type, ...rest] = line.split('|');
    if (type === 'challstr') {
      socket.send('|/trn Example,0,');
      socket.send(`|/search ${format}`);
    } else if (type === 'request') {
      const request = JSON.parse(rest.join('|'));
      if (!request.wait) socket.send(`${room}|/choose ${choose(request)}|${request.rqid}`);
    } else if (type === 'win' || type === 'tie') {
      socket.send(`|/leave ${room}`);
      socket.send(`|/search ${format}`);
    } else if (type === 'popup' || type === 'error') {
      console.error(line);
    }
  }
};
socket.onerror = () => console.error('The connection failed. Is the URL right?');
