"""`teams draft`. It is apart so that `teams check` need not load the models."""

import argparse
import asyncio
from contextlib import aclosing

from pokeladder.battle.base.errors import UserError
from pokeladder.battle.base.usage import UsageTotal
from pokeladder.battle.rules.formats import find_format
from pokeladder.bots.arguments import kind_of, local_guard
from pokeladder.bots.kinds import ModelKind
from pokeladder.bots.models.drafting import Draft, drafts
from pokeladder.bots.models.provider import Provider
from pokeladder.files.log_folder import require_writable, save
from pokeladder.terminal.console import note, report
from pokeladder.terminal.rule_arguments import start_simulator

LONGEST_REASON = 500


def run(arguments: argparse.Namespace) -> None:
    model, out = kind_of(arguments.agent), arguments.out
    if not isinstance(model, ModelKind) or model.spec.preset.kind != "chat":
        raise UserError("Only a language model can draft a team. Give its FILE.toml.")
    if out:
        require_writable(out.parent)
        if out.exists():
            raise UserError(f"{out} exists. Choose another --out.")
    made: list[Draft] = []
    try:
        paste = asyncio.run(_draft(model, arguments.format, arguments.engine, made))
    finally:
        total = UsageTotal.of(draft.usage for draft in made)
        if made:
            tokens, cost = total.token_count.shown("{:,.0f}"), total.cost.shown("${:,.4f}")
            note(f"Drafts: {len(made)}. Tokens: {tokens}. Cost: {cost}.")
    if out:
        save(out, f"{paste}\n".encode())
    species = made[-1].verdict.species
    document = {
        "team": paste,
        "species": species,
        "drafts": len(made),
        "cost_usd": total.cost.amount,
        "cost_coverage": total.cost.coverage,
        "tokens": total.token_count.amount,
        "tokens_coverage": total.token_count.coverage,
    }
    report(arguments, document, f"Wrote {', '.join(species)} to {out}." if out else paste)


async def _draft(model: ModelKind, format_id: str, engine: str, made: list[Draft]) -> str:
    """Adds each draft to `made` as it comes, since it is paid for whatever happens next."""
    async with (
        aclosing(await start_simulator(engine)) as simulator,
        local_guard().session() as session,
    ):
        format_ = await find_format(simulator, format_id)
        if format_.generated:
            raise UserError(f"{format_.id} generates its own teams, so it takes none.")
        provider = Provider(session, model.spec, model.key)
        async for draft in drafts(simulator, provider, model.spec, format_):
            made.append(draft)
            if not draft.verdict.problems:
                return str(await simulator.call("paste", packed=draft.verdict.packed))
            reasons = provider.public(" ".join(draft.verdict.problems), LONGEST_REASON)
            note(f"Draft {len(made)} is illegal. {reasons}")
    raise UserError(
        f"The model wrote no legal team in {len(made)} drafts. "
        "Try again, or try a stronger model or a higher max_tokens."
    )
