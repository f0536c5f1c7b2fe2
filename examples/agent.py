"""An agent that uses its strongest move. Run: python examples/agent.py [PORT]"""

import json
import os
import sys
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer


class Agent(BaseHTTPRequestHandler):
    def do_POST(self) -> None:
        message = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        reply: dict[str, object] = {"version": "1"}  # A new version gets a rating of its own.
        reply["proof"] = os.environ.get("POKELADDER_PROOF")  # A public site asks whose it is.
        if message["type"] == "decide":
            mine = message["state"]["seats"][0]["active"]
            power = {move["id"]: move["power"] for pokemon in mine for move in pokemon["moves"]}
            best = max(message["actions"], key=lambda a: power.get(a["parts"][0]["move"], -1))
            usage = {"input_tokens": 0, "output_tokens": 0, "cost_usd": 0}
            reply = {"action": best["id"], "thought": best["label"], "usage": usage}
        self.send_response(200)
        self.end_headers()
        self.wfile.write(json.dumps(reply).encode())


server = ThreadingHTTPServer(("127.0.0.1", int(sys.argv[1]) if sys.argv[1:] else 8001), Agent)
print(f"Register http://127.0.0.1:{server.server_port}/", flush=True)
server.serve_forever()
