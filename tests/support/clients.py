"""Small Showdown clients of our own, which have the quirks of those that people run.

python -m tests.support.clients URL [GAMES]
"""

import json
import sys
import threading
from contextlib import contextmanager, suppress
from math import inf

from websockets.exceptions import ConnectionClosed, WebSocketException
from websockets.sync.client import connect

HANG_UP = object()


def by_name(request):
    """The first legal choice in singles, by the move's name."""
    if "active" not in request:
        return "/choose default"
    return "/choose move " + next(
        m["move"] for m in request["active"][0]["moves"] if not m.get("disabled")
    )


def in_turn(*choices, then=by_name):
    waiting = list(choices)

    def choose(request):
        choice = waiting.pop(0) if waiting else then
        return choice(request) if callable(choice) else choice

    return choose


class Bot(threading.Thread):
    """Plays one game at a time, reads frame by frame, and gives back each rqid, as Foul Play does.

    It asserts what that client depends on. `choose` may return None, to say nothing.
    """

    def __init__(self, url, choose=by_name, games=inf, format="gen9randombattle", **options):
        super().__init__(daemon=True)
        self.choose, self.games, self.format = choose, games, format
        self.login, self.accepts = options.get("name", "Ash"), options.get("accepts", False)
        self.teams = iter(options.get("teams", ()))
        self.frames, self.requests, self.results, self.failure = [], [], [], None
        self.socket = connect(url, proxy=None)

    def __enter__(self):
        self.start()
        return self

    def __exit__(self, *_):
        self.socket.close()
        self.join(30)
        if self.failure:
            raise self.failure

    def lines(self, start=""):
        return [
            line for frame in self.frames for line in frame.split("\n") if line.startswith(start)
        ]

    def send(self, text):
        self.socket.send(text)

    def receive(self):
        self.frames.append(self.socket.recv())
        return self.frames[-1]

    def wait_for(self, text):
        while text not in (frame := self.receive()):
            pass
        return frame

    def run(self):
        try:
            with suppress(ConnectionClosed), self.socket:
                self.wait_for("|challstr|")
                self.send(f"|/trn {self.login},0,an assertion")
                self.send("|/avatar red")
                self.send(f"|/cmd userdetails {self.login}")
                assert json.loads(self.wait_for("|queryresponse|").split("|")[3])["avatar"] == "red"
                while len(self.results) < self.games and self.play(self.find_a_game()):
                    pass
        except BaseException as error:
            self.failure = error

    def find_a_game(self):
        self.send(f"|/utm {next(self.teams, None)}")
        if self.accepts:
            challenge = self.wait_for(f"|/challenge {self.format}|").split("|")
            assert (len(challenge), challenge[3]) == (9, f" {self.login}")
            self.send(f"|/accept {challenge[2].strip()}")
        else:
            self.send(f"|/search {self.format}")
        room, init, title = self.wait_for("|init|").split("\n")
        assert (init, title[:7]) == ("|init|battle", "|title|")
        return room[1:]

    def play(self, room):
        """False if it hung up."""
        while True:
            head, *lines = self.receive().split("\n")
            if not lines:
                continue
            assert head == f">{room}"
            assert not [line for line in lines[1:] if line.startswith(("|player|", "|request|"))]
            if lines[-1].startswith("|win|") or lines[-1] == "|tie":
                self.results.append(lines[-1])
                self.send(f"{room}|gg")
                self.send(f"|/leave {room}")
                return self.wait_for(f">{room}\n|deinit")
            if lines[0].startswith("|request|") and not self.answer(room, json.loads(lines[0][9:])):
                return False

    def answer(self, room, request):
        if request.get("wait"):
            return True
        self.requests.append(request)
        choice = self.choose(request)
        if choice not in (None, HANG_UP):
            self.send(f"{room}|{choice}|{request['rqid']}")
        return choice is not HANG_UP


class TurnBot(Bot):
    """Answers a request only after a turn, knows no rqid and never leaves, as PokéChamp does."""

    def play(self, room):
        is_due = False
        while True:
            for line in self.receive().split("\n"):
                if line.startswith("|win|") or line == "|tie":
                    self.results.append(line)
                    return True
                if line.startswith("|teampreview"):
                    self.send(f"{room}|/team")
                is_due |= line.startswith("|turn|") or line.endswith("is disabled")
                if line.startswith("|request|"):
                    request = json.loads(line[9:])
                    if is_due or "forceSwitch" in request:
                        assert not request.get("wait")
                        self.requests.append(request)
                        if (choice := self.choose(request)) is HANG_UP:
                            return False
                        self.send(f"{room}|{choice}")
                    is_due = False


class SockJSBot(Bot):
    def __init__(self, url, **options):
        super().__init__(url.replace("/websocket", "/123/abcdefgh/websocket"), **options)
        assert self.socket.recv() == "o"

    def send(self, text):
        self.socket.send(json.dumps([text]))

    def receive(self):
        [frame] = json.loads(self.socket.recv().removeprefix("a"))
        self.frames.append(frame)
        return frame


@contextmanager
def kept_running(url, **options):
    """Starts another whenever one has been dropped, as a shell's loop would. Gives them all."""
    bots, stop = [], threading.Event()

    def keep():
        while not stop.wait(0.2):
            if not bots or not bots[-1].is_alive():
                with suppress(OSError, WebSocketException):
                    bots.append(Bot(url, **options).__enter__())

    (keeper := threading.Thread(target=keep, daemon=True)).start()
    try:
        yield bots
    finally:
        stop.set()
        keeper.join()
        for bot in bots:
            bot.__exit__()


if __name__ == "__main__":
    with Bot(sys.argv[1], games=int(sys.argv[2]) if sys.argv[2:] else inf) as bot:
        bot.join()
        print("played", len(bot.results))
