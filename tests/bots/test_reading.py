"""Reading a chat model's answer, and a model's settings."""

import pytest
from hypothesis import given
from hypothesis import strategies as st

from pokeladder.battle.base.errors import UserError
from pokeladder.battle.play.agent import AgentFault
from pokeladder.bots.models.files import read_model_file
from pokeladder.bots.models.problem import Problem, Question
from pokeladder.bots.models.reading import read_answer
from pokeladder.bots.models.spec import parse_spec

OPTIONS = {"A1": "Use Surf", "A2": "Use Ice Beam", "A3": "Terastallize and use Surf"}
SINGLES = Problem("", [Question("action", "", OPTIONS)], {(label,): label for label in OPTIONS})
DOUBLES = Problem(
    "",
    [
        Question("slot1", "", {"A1": "Use Surf", "A2": "Use Dig"}),
        Question("slot2", "", {"B1": "Use Fly", "B2": "Use Dig"}),
    ],
    {("A1", "B1"): "A1 B1", ("A1", "B2"): "A1 B2", ("A2", "B1"): "A2 B1"},
    "Not both.",
)
PICKS = Problem(
    "",
    [Question(f"pick{n}", "", {"P1": "Mew", "P2": "Abra"}) for n in (1, 2)],
    {("P1", "P2"): "P1 P2", ("P2", "P1"): "P2 P1"},
    "No Pokémon can be picked twice.",
)


@pytest.mark.parametrize(
    ("problem", "reply", "action"),
    [
        (SINGLES, '{"thought": "A1 is resisted", "action": "A2", "notes": "A3 later"}', "A2"),
        (SINGLES, 'Sure!\n```json\n{"Action": "a2: Use Ice Beam"}\n```', "A2"),
        (SINGLES, '<think>{"action": "A1"} or not</think>{"action": "A2"}', "A2"),
        (SINGLES, "A1? Hmm.</think>\n\nA2", "A2"),
        (SINGLES, '{"action": "Use Ice Beam"}', "A2"),
        (SINGLES, "{'thought': 'A1 is weak', 'action': 'A2',}", "A2"),
        (SINGLES, "I choose **A2**, since the foe cannot take it.", "A2"),
        (SINGLES, "A1 is resisted, and A3 is too early.\n**Final answer:** A2", "A2"),
        (SINGLES, "I'll use Ice Beam.", "A2"),
        (SINGLES, "Terastallize and use Surf!", "A3"),
        (SINGLES, "Because the foe is a Dragon, I choose A2.", "A2"),
        (SINGLES, "Since the foe is Ground type, A2 is best.", "A2"),
        (SINGLES, "Final answer: A2 (foe is weak to Ice)", "A2"),
        (SINGLES, "Thought: A1 is weak.\nAction: A2\nNotes: keep A3 for later", "A2"),
        (SINGLES, "A1 is strong, which tempts me, but I choose A2.", "A2"),
        (SINGLES, '{"action": "Ice Beam"}', "A2"),
        (SINGLES, '{"thought": "A1 does little", "move": "Ice Beam"}', "A2"),
        (SINGLES, '{"answer": {"thought": "A1 is weak", "action": "A2"}}', "A2"),
        (PICKS, "pick2: P1\npick1: P2", "P2 P1"),
        (DOUBLES, '{"slot2": "B1", "slot_1": "A2"}', "A2 B1"),
        (DOUBLES, '{"choice": ["A1", "B2"]}', "A1 B2"),
        (DOUBLES, "The second plays B2.\nThe first plays A1.", "A1 B2"),
        (PICKS, '{"pick2": "P1", "pick1": "Abra"}', "P2 P1"),
        (PICKS, "Answer: P2, P1", "P2 P1"),
    ],
)
def test_an_answer_is_read_however_it_is_wrapped(problem, reply, action):
    assert read_answer(reply, problem, cut_off=False).action == action


@pytest.mark.parametrize(
    ("problem", "reply", "told"),
    [
        (SINGLES, "A1 or A2 would do.", "more than one"),
        (SINGLES, '{"action": "A1"} Wait: {"action": "A2"}', "more than one"),
        (SINGLES, '{"action": "A1", "action": "A2"}', "more than one"),
        (SINGLES, '{"action": "A1"}\nOn reflection, my final answer is A2.', "more than one"),
        (SINGLES, '{"action": ["A1", "A2"]}', "more than one"),
        (SINGLES, "Answer: A1\nNo, wait. Answer: A2", "more than one"),
        (SINGLES, "Answer: A1\nActually, A2.", "more than one"),
        (SINGLES, "Do not play A1.", "more than one"),
        (SINGLES, "A1 is a bad idea.", "more than one"),
        (SINGLES, "A1 is resisted, so I use Ice Beam.", "more than one"),
        (SINGLES, "Ice Beam is better than A1.", "more than one"),
        (SINGLES, "A1 would be wasted here, so go with Ice Beam.", "more than one"),
        (SINGLES, '{"action": "A1"}\nWait, actually A2 is better.', "more than one"),
        (SINGLES, '{"action": "not A1"}', "more than one"),
        (SINGLES, '{"action": "A1: Use Ice Beam"}', "more than one"),
        (SINGLES, '{"action":' + '{"a":' * 45 + "[" * 890 + "]" * 890 + "}" * 46, "names no"),
        (PICKS, "P1 goes in the back, and P2 leads.", "more than one"),
        (SINGLES, "I could use Surf. Ice Beam is better.", "names no option"),
        (SINGLES, "Use Surf, and Tera too.", "names no option"),
        (SINGLES, "<think>It must be A1", "empty"),
        (SINGLES, '{"action": "A9"}', "Use only the labels listed"),
        (DOUBLES, '{"slot1": "A1"}', "every question"),
        (DOUBLES, '{"slot1": "A2", "slot2": "B2"}', "Not both."),
        (PICKS, '{"pick1": "P1", "pick2": "P1"}', "picked twice"),
    ],
)
def test_it_never_guesses(problem, reply, told):
    with pytest.raises(AgentFault, match=told):
        read_answer(reply, problem, cut_off=False)


def test_a_reply_that_was_cut_off_counts_only_if_it_had_chosen():
    assert read_answer('{"action": "A2", "notes": "The fo', SINGLES, cut_off=True).action == "A2"
    with pytest.raises(AgentFault, match="more than one"):
        read_answer('Maybe {"action": "A1"}. But wait, that fails and I', SINGLES, cut_off=True)
    for reply in ("I choose A1", '{"action": "A1'):
        with pytest.raises(AgentFault, match="cut off"):
            read_answer(reply, SINGLES, cut_off=True)


PIECES = [
    "A1",
    "B2",
    "P1",
    "{",
    "}",
    "[",
    '"action"',
    '"slot1"',
    ":",
    '"',
    "\n",
    " ",
    "<think>",
    "1",
]


@given(st.lists(st.sampled_from(PIECES)), st.sampled_from([SINGLES, DOUBLES, PICKS]))
def test_any_reply_is_a_legal_action_or_a_fault(pieces, problem):
    try:
        assert read_answer("".join(pieces), problem, False).action in problem.legal.values()
    except AgentFault as fault:
        assert fault.cause in ("malformed", "illegal")


def test_any_setting_that_could_change_play_changes_the_version_and_a_price_does_not():
    base = {"provider": "openai", "model": "gpt-4o-mini"}
    changes = [
        *({}, {"model": "gpt-4o"}, {"provider": "openrouter"}, {"base_url": "http://x.test"}),
        *({"harness": "hybrid"}, {"harness": "hybrid", "gate": "gap"}, {"temperature": 0}),
        *({"harness": "hybrid", "gate_threshold": 0}, {"max_tokens": 99}, {"json_schema": True}),
        {"reasoning_effort": "low"},
    ]
    assert len({parse_spec(base | change).version for change in changes}) == len(changes)
    same = {"base_url": "https://api.openai.com/v1/", "provider": "custom", "harness": "Plain"}
    same |= {"input_price": 1, "output_price": 2}
    assert (
        parse_spec(base | same).version
        == parse_spec(base).version
        == "gpt-4o-mini+plain-1+ad5ff68e"
    )


@pytest.fixture
def read(tmp_path, monkeypatch):
    monkeypatch.setenv("OPENAI_API_KEY", "sk-meant-for-openai")
    monkeypatch.delenv("GEMINI_API_KEY", raising=False)

    def read(text, encoding="utf-8"):
        (tmp_path / "m.toml").write_text(text, encoding, newline="\r\n")
        return read_model_file(tmp_path / "m.toml")

    return read


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_a_providers_usual_key_goes_to_its_own_address_alone(read, encoding):
    text = 'provider = "OpenAI"\nmodel = "gpt-4o-mini"\n'
    assert read(text, encoding)[1] == "sk-meant-for-openai"
    assert read(text + 'base_url = "http://127.0.0.1:1/v1"', encoding)[1] == ""


@pytest.mark.parametrize(
    ("text", "told"),
    [
        ('model = "m"', "base_url: Give a provider"),
        ('provider = "ollama"', "model: Field required"),
        ('provider = "ollama"\nmodle = "m"', "modle: No such setting. Try model."),
        ('provider = "acme"\nmodel = "m"', "provider: It must be one of: openai"),
        ('provider = "gemini"\nmodel = "m"', "set the environment variable GEMINI_API_KEY"),
        ('provider = "ollama"\nmodel = "m"\ngate = "gap"', "Only the hybrid harness"),
        ('provider = "ollama"\nmodel = "m"\ninput_price = 1', "input and the output price"),
        ('provider = "ollama"\nmodel = m', "line 2"),
        ('provider = "openai"\nmodel = "m"\napi_key = "sk-secret"', "name that in api_key_env"),
        ('provider = "openai"\nmodel = "m"\napi_key_env = "sk-secret"', "api_key_env must name"),
        ('model = "m"\nbase_url = "https://a:sk-secret@x.test"', "no password"),
    ],
)
def test_a_wrong_setting_is_named_and_no_key_is_repeated(read, text, told):
    with pytest.raises(UserError, match=told) as error:
        read(text)
    assert "sk-secret" not in str(error.value)
