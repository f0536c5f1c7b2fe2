"""Reads an error from a provider. They disagree about statuses, so their words count too."""

import re

PASSING = re.compile(r"in_flight_budget|upstream_provider_unavailable|upstream_credits")
BAD_KEY = re.compile(
    r"(invalid|incorrect|valid|expired|missing)[ _](x-)?api[ _-]?key"
    r"|api[ _]key[ _](not valid|invalid|expired)"
)
NO_CREDIT = re.compile(
    r"insufficient_(quota|funds)|credit[ _]balance|credits are depleted|key limit|budget limit"
    r"|spend(ing)?[ _](limit|cap\b)|api usage limits|usage_limit_exceeded"
    r'|billing_(hard_limit|not_active)|"error_type": ?"token_limit_exceeded'
)
NO_MODEL = re.compile(
    r"model.{0,120}(not[ _]found|does not exist|decommissioned)|(invalid|not a valid|unknown) model"
)
NOT_ALLOWED = re.compile(r"failed_precondition|service[ _]tier|organization must be verified")
# A rate limit that no wait would meet: Gemini's quota of 0, or one request over OpenAI's minute.
NO_QUOTA = re.compile(r"quota exceeded for metric[^*]{0,200}limit: 0\b|request too large for")
# As Ollama and llama.cpp put it. Their list of models still answers meanwhile.
CANNOT_RUN = re.compile(
    r"out of memory|more system memory|enough available memory|(unable|failed) to (allocate|load)"
    r"|runner (process )?(has )?(terminated|unexpectedly stopped|no longer running)"
)
THIS_REQUEST = re.compile(r"moderation|flagged|content[ _](filter|policy)")
# Not a mere mention: vLLM names both limits when it says that a prompt is too long.
WANTS_OTHER_LIMIT = re.compile(
    r"use\W+max_completion_tokens|max_completion_tokens\W+(instead|is required)"
    r"|(unsupported|unknown|unrecognized) [a-z ]{0,30}\W+max_tokens"
)
# What providers' own clients try again, beside a 5xx. Google's 499 is a call that it cancelled.
BUSY_STATUSES = (408, 409, 429, 499)


def is_bad_key(status: int, words: str) -> bool:
    return status == 401 or (status in (400, 403) and bool(BAD_KEY.search(words)))


def what_to_mend(status: int, words: str, model: str, is_hosted: bool) -> str | None:
    """For its owner, if no request will be served until they act. `words` are in lower case."""
    causes = {
        "Redirects are not followed: give the final base URL.": status < 400,
        "The account has no credit, or is past a spending limit.": (
            status == 402 or (status < 500 and NO_CREDIT.search(words))
        ),
        "Set workspace_id to the id of a workspace that this key may use.": (
            status in (400, 403, 404)
            and re.search(r"workspace.id|workspace.{0,60}not found", words)
        ),
        f"There is no model {model!r} at this base URL.": (
            (status in (400, 404, 422) and NO_MODEL.search(words))
            or (status in (404, 410) and (is_hosted or re.search(r'"message".*model', words)))
        ),
        "The base URL is wrong, or the tunnel to it is down. Most base URLs end in /v1.": (
            status in (404, 405, 410)
        ),
        "The account's billing, region or service tier does not allow this call.": (
            status in (400, 403) and NOT_ALLOWED.search(words)
        ),
        "The account's quota for this model is too small for even one call.": (
            status == 429 and NO_QUOTA.search(words)
        ),
        "The key may not use this model.": status == 403 and not THIS_REQUEST.search(words),
        "The server cannot run this model, as when it is short of memory.": (
            status == 500 and not is_hosted and CANNOT_RUN.search(words)
        ),
    }
    return next((advice for advice, applies in causes.items() if applies), None)
