"""One game in each environment, with random legal actions: where a learner's would go."""

from pokeladder import BattleEnv, TeamBattleEnv

env = BattleEnv("gen9randombattle", opponent="max-damage")
seen, _ = env.reset(seed=1)
while seen["action_mask"].any():
    seen, reward, terminated, truncated, info = env.step(
        env.action_space.sample(seen["action_mask"])
    )
print("Singles:", reward)
env.close()

teams = TeamBattleEnv(talk="free")
teams.reset(seed=1)
for agent in teams.agent_iter():
    seen, reward, terminated, truncated, _ = teams.last()
    if terminated or truncated:
        print(f"2v2, {agent}:", reward)
        teams.step(None)
    else:
        teams.step(teams.action_space(agent).sample(seen["action_mask"]))
teams.close()
