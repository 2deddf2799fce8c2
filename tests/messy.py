"""A seeded log with every kind of trouble that the join handles."""

from random import Random

import logs

TROUBLES = [
    lambda key, on: logs.signal(key, "results", "x,y,z", 4, on),
    lambda key, on: logs.signal(key, "results", "x,y", 9, on),
    lambda key, on: logs.signal(key, "results", "d,c,c,b", on=on),
    lambda key, on: logs.signal(key, "engine_results", "d,c,b,a", on=on),
    lambda key, on: logs.signal(key, "click", "y", on=on),
    lambda key, on: logs.signal(key, "click", "c", on=on, seconds=-50_000),
    lambda key, on: logs.signal(key, "purchase", "b", 20, on + 9),
    lambda key, on: logs.signal(key, "dwell", "b", 2, on) + logs.signal(key, "dwell", "a", 2, on),
    lambda key, on: logs.signal(key, "dwell", "b", 50, on),
    lambda key, on: logs.signal(key, "impression", "b", 0, on) + logs.signal(key, "impression", "a", 1, on),
    lambda key, on: logs.signal(key, "hover", "c", on=on),
    lambda key, on: logs.signal(key, "thumbs_up", "", on=on),
    lambda key, on: logs.signal(key, "sort", "price", on=on),
    lambda key, on: logs.signal(key, "segment", "mobile", on=on),
    lambda key, on: logs.signal(key, "exposure", "e1:control", on=on),
    lambda key, on: logs.signal(key, "exposure", "e1:treatment", on=on),
    lambda key, on: logs.signal(key, "nonsense", "a", on=on),
]
RARE = [
    lambda key, on: logs.search(key, "radio", on=on, user="another"),
    lambda key, on: logs.search(key, "lamp", clicks="d", on=on + 1),
    lambda key, on: logs.signal(f"lost-{key}", "click", "a", on=on),
    lambda key, on: [[key, "no time", "", "click", "a", ""]],
]


def log(seed, searches=120):
    random, rows = Random(seed), []
    for n in range(searches):
        key, on = f"s{n}", random.randrange(3)
        rows += logs.search(
            key,
            random.choice(["tv", " TV", "tv stand", "c++", "c", "Größe"]),
            random.choices(["a,b,c,d", "b,a,c,d", None], [30, 10, 1])[0],
            random.choices("abcd", k=random.randrange(3)),
            on,
            random.choice(["", f"u{random.randrange(25)}"]),
            random.choice([random.randrange(9), 43_199]),
        )
        for trouble in random.sample(TROUBLES, random.randrange(3)) + random.sample(
            RARE, random.random() < 0.05
        ):
            rows += trouble(key, on)
    return rows
