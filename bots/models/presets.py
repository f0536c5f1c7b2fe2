"""What differs between providers. docs/models.md says how each was checked."""

from dataclasses import dataclass
from typing import Literal


@dataclass(frozen=True, slots=True)
class Preset:
    title: str
    base_url: str
    # Set for a provider with a fixed host: the variable that usually holds its key.
    key_variable: str | None = None
    # Its id in genai-prices. Without one, a local model would be priced as its hosted namesake.
    prices: str | None = None
    # Whether its replies say what was billed.
    bills: bool = False
    limit_field: Literal["max_tokens", "max_completion_tokens"] = "max_tokens"
    # The dearest service tier that an account can be on without our asking for it.
    dearest_tier: str = "default"
    kind: Literal["chat", "decision"] = "chat"


PRESETS = {
    "openai": Preset(
        "OpenAI",
        "https://api.openai.com/v1",
        "OPENAI_API_KEY",
        prices="openai",
        limit_field="max_completion_tokens",
        dearest_tier="priority",
    ),
    "openrouter": Preset(
        "OpenRouter",
        "https://openrouter.ai/api/v1",
        "OPENROUTER_API_KEY",
        prices="openrouter",
        bills=True,
    ),
    "gemini": Preset(
        "Gemini",
        "https://generativelanguage.googleapis.com/v1beta/openai",
        "GEMINI_API_KEY",
        prices="google",
    ),
    "anthropic": Preset(
        "Anthropic", "https://api.anthropic.com/v1", "ANTHROPIC_API_KEY", prices="anthropic"
    ),
    "puter": Preset("Puter", "https://api.puter.com/puterai/openai/v1", "PUTER_AUTH_TOKEN"),
    "typesafe": Preset(
        "TypeSafe",
        "https://api.typesafe.ai/v1",
        "TYPESAFE_API_KEY",
        prices="typesafe",
        kind="decision",
    ),
    "ollama": Preset("Ollama", "http://127.0.0.1:11434/v1"),
    "vllm": Preset("vLLM", "http://127.0.0.1:8000/v1"),
    "llama.cpp": Preset("llama.cpp", "http://127.0.0.1:8080/v1"),
    "custom": Preset("Another OpenAI-compatible API", ""),
}
