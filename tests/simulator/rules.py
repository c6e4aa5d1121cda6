"""Random rules, as the plain data of a rules file."""

from tests.simulator.airflow import TEAMS
from tests.simulator.model import CHATS, HOUR, PAGERS

_MATCHES = (
    {"severity": ["critical"]},
    {"severity": ["critical"]},
    {"severity": ["error", "critical"]},
    *({"team": [team]} for team in TEAMS),
    {"team": [TEAMS[0]], "severity": ["critical"]},
)
DEADLINE_MINUTE = 45


def random_rules(dags, random):
    def sometimes(probability, key, *values):
        return {key: random.choice(values)} if random.random() < probability else {}

    def route(name, to):
        steps = [
            {"after": f"{minutes}m", "to": [pager]} for minutes, pager in zip((10, 35), PAGERS, strict=True)
        ]
        return {
            "name": name,
            "to": to,
            **sometimes(0.4, "escalate", steps, steps[:1], steps[1:]),
            **sometimes(0.15, "hold_during", ["quiet"]),
            **sometimes(0.12, "after_failures", 2, 3),
            **sometimes(0.8 if len(dags) > 5 else 0.25, "storm_limit", 1, 1, 2, 3),
            **sometimes(0.15, "resolve", "rerun"),
            **sometimes(0.15, "group_by", ["dag"], ["cause", "team"], []),
            **sometimes(0.3, "flap_window", "0"),
            **sometimes(0.1, "early_warning", {"on_retry": 1, "to": [CHATS[0]]}),
        }

    routes = [
        route(f"route{n}", random.choice([["pager"], ["pager"], ["pager", "chat"], ["team-chat"]]))
        | {"match": random.choice(_MATCHES)}
        | sometimes(0.6, "continue", True)
        | sometimes(0.08, "during", ["quiet"])
        for n in range(random.randint(0, 2))
    ]
    opens = random.randint(0, 3)
    source, *others = [dag.name for dag in dags]
    deadlines = [
        {"dag": dag.name, "cron": f"{DEADLINE_MINUTE} * * * *", **sometimes(0.5, "task", "load")}
        for dag in dags
        if dag.period == HOUR and random.random() < 0.2
    ]
    return {
        "routes": [*routes, route("rest", random.choice([["chat"], ["chat"], ["chat", "pager"]]))],
        "windows": {"quiet": {"from": f"0{opens}:00", "to": f"0{opens + 2}:00", "timezone": "UTC"}},
        **sometimes(0.15, "inhibit", [{"while": {"dag": [source]}, "hold": {"dag": others[:2]}}]),
        **({"expect": deadlines} if deadlines else {}),
    }
