"""Simulated visits with a known vocabulary, and simulated users with tastes."""

import csv
import io
import re
import tarfile
from collections import Counter, defaultdict
from dataclasses import dataclass, field
from itertools import combinations
from random import Random

import logs

ACRONYMS = {
    "gta": "grand theft auto", "cod": "call of duty", "lotr": "lord of the rings", "ssd": "solid state drive",
    "hdtv": "high definition television", "gps": "global positioning system", "wow": "world of warcraft",
    "ps3": "playstation 3", "ups": "uninterruptible power supply", "nas": "network attached storage",
    "dvr": "digital video recorder", "tv": "television", "ac": "air conditioner", "vr": "virtual reality",
    "rhcp": "red hot chili peppers", "d.s.l.r.": "digital single-lens reflex", "psu": "power supply unit",
    "北大": "北京大学", "мгу": "московский государственный университет", "ebook": "electronic book",
}  # fmt: skip
# Words that the initials of another query happen to spell.
COINCIDENCES = {
    "cat": "car audio tuner", "fan": "fast asus netbook", "pen": "portable ebook nook", "map": "mac air pad",
    "bag": "blue acoustic guitar", "toy": "turntable onkyo yellow", "cd": "clothes dryer", "pc": "phone case",
}  # fmt: skip


@dataclass(frozen=True)
class Habits:
    """Each query draws its own rates around these. `users` is for a typo: other queries have more."""

    users: int = 20
    clicks: float = 0.6
    stray_clicks: float = 0.08
    retries: float = 0.5
    switches: float = 0.15
    # Typos stand alone, as single words, and look-alikes come in long queries: the reverse of the usual.
    reversed: bool = False


@dataclass
class Visits:
    habits: Habits
    random: Random
    rows: list = field(default_factory=list)
    related: set = field(default_factory=set)
    people: int = 0

    def around(self, rate):
        return self.random.betavariate(8 * rate, 8 * (1 - rate))

    def visit(self, *steps):
        """A new user's searches, each a query, the documents that it shows, and its chance of a click."""
        self.people += 1
        on, start = self.random.randrange(7), self.random.randrange(30_000)
        for turn, (query, docs, rate) in enumerate(steps):
            clicked = docs and self.random.random() < rate
            clicks = (
                self.random.choices(docs, [1 / rank for rank in range(1, len(docs) + 1)]) if clicked else []
            )
            name, seconds = f"{self.people}-{turn}", start + 40 * turn
            self.rows += logs.search(name, query, ",".join(docs), clicks, on, f"u{self.people}", seconds)

    def working(self, query, docs=None):
        """A query with results of its own, and users who come for it."""
        step = (
            query,
            docs or [f"{self.random.getrandbits(40):x}" for _ in range(8)],
            self.around(self.habits.clicks),
        )
        return step, round(self.habits.users * self.random.uniform(0.5, 6))

    def typo(self, typed, meant):
        right, users = self.working(meant)
        others = self.working("")[0][1]
        wrong, retries = self.random.choice(
            [
                ((typed, [], 0), self.habits.retries),
                ((typed, others, self.around(self.habits.stray_clicks)), self.habits.retries),
                ((typed, right[1][:5] + others[:2], 0.8 * right[2]), self.habits.retries / 3),
            ]
        )
        retries = self.around(retries)
        for _ in range(users + self.habits.users):
            self.visit(right)
        for _ in range(max(5, round(self.habits.users * self.random.uniform(0.4, 1.6)))):
            self.visit(wrong, *[right] * (self.random.random() < retries))

    def pair(self, first, second, same=False):
        """Two working queries that users switch between, after a click or without one, often one way only."""
        one, other = self.working(first), self.working(second)
        if same:
            other = self.working(second, one[0][1][1:] + one[0][1][:1])
        back = self.random.choice([0, 1])
        for (step, users), (following, _), rate in ((one, other, 1), (other, one, back)):
            rate *= self.around(self.habits.switches)
            for _ in range(max(5, users)):
                self.visit(step, *[following] * (self.random.random() < rate))

    def topics(self, groups):
        """A user's next query keeps to the topic more often than not. Half of the topics share documents."""
        steps = []
        for group in groups:
            pool = self.working("")[0][1] + self.working("")[0][1][:4]
            shared = self.random.random() < 0.5
            steps.append(
                [self.working(query, self.random.sample(pool, 8) if shared else None) for query in group]
            )
            self.related |= set(map(frozenset, combinations(group, 2)))
        everything = [step for group in steps for step, _ in group]
        for group in steps:
            for step, users in group:
                for _ in range(users):
                    chance = self.random.random()
                    near = [other for other, _ in group if other is not step]
                    self.visit(
                        step, *[self.random.choice(near if chance < 0.35 else everything)] * (chance < 0.55)
                    )


def real_typos(data):
    """DL-typo's misspelt queries, with their corrections."""
    right, wrong = (
        [line.split("\t")[1].strip() for line in (data / "misspellings" / name).read_text().splitlines()]
        for name in ("query.tsv", "query.typo.tsv")
    )
    return dict(zip(wrong, right, strict=True))


def look_alikes(data, random, count):
    """Pairs of words, and of model numbers, from the names of RetroTech's products, one edit apart."""
    with tarfile.open(data / "retrotech/products.tgz") as archive:
        products = csv.DictReader(io.TextIOWrapper(archive.extractfile("products.csv"), "utf-8"))
        names = " ".join(product["name"] or "" for product in products).lower()
    found = []
    for pattern in (r"\b[a-z]{4,9}\b", r"\b[a-z]{1,5}\d{2,4}[a-z]{0,3}\b"):
        by_remainder = defaultdict(set)
        for word in re.findall(pattern, names):
            for place in range(len(word)):
                by_remainder[place, word[:place] + word[place + 1 :]].add(word)
        groups = sorted(sorted(words) for words in by_remainder.values() if len(words) > 1)
        random.shuffle(groups)
        taken = {word for pair in [*found, *ACRONYMS.items()] for word in pair}
        pairs = []
        for pair in (random.sample(words, 2) for words in groups):
            if taken.isdisjoint(pair) and len(pairs) < count:
                pairs.append(pair)
                taken.update(pair)
        found += pairs
    return found


def with_vocabulary(data, habits, seed):
    """The log's rows, and the true pairs of each kind."""
    random = Random(seed)
    visits, typos = Visits(habits, random), real_typos(data)
    alike = look_alikes(data, random, 60)
    if habits.reversed:
        words = (zip(typed.split(), meant.split(), strict=True) for typed, meant in typos.items())
        typos = {typed: meant for pairs in words for typed, meant in pairs if typed != meant}
        alike = [[f"black {word} for the home" for word in pair] for pair in alike]
    for typed, meant in typos.items():
        visits.typo(typed, meant)
    switched = [*alike, *COINCIDENCES.items()]
    for pair in switched:
        visits.pair(*pair)
    for pair in ACRONYMS.items():
        visits.pair(*pair, same=True)
    visits.topics([[f"topic {topic} query {topic}{n}" for n in range(4)] for topic in range(20)])
    truth = {
        "misspellings": set(typos.items()),
        "acronyms": set(ACRONYMS.items()),
        "related": visits.related | set(map(frozenset, ACRONYMS.items())),
        # Users do go between these, though often too seldom to tell: neither right nor wrong to relate.
        "unscored": set(map(frozenset, [*switched, *typos.items()])),
    }
    return visits.rows, truth


def scores(kind, rows, truth):
    """Precision and recall of an export's rows."""
    found = {tuple(row.values())[:2] for row in rows}
    if kind == "related":
        found = set(map(frozenset, found)) - truth["unscored"]
    right = len(found & truth[kind])
    return right / max(len(found), 1), right / len(truth[kind])


def with_tastes(seed, users, docs, tastes, searches=12, days=15):
    """Each user has two tastes, and follows one in two searches of three. Otherwise they follow the crowd.

    Returns the log's rows, and the ideal affinities: those of someone who knew each user's tastes.
    """
    random, rows, ideal = Random(seed), [], []
    appeal = [1 / (rank + 10) for rank in range(docs)]
    everything = sum(appeal)
    crowd = {doc: appeal[doc] / everything for doc in range(100)}
    for user in range(users):
        own = random.sample(range(tastes), 2)
        chances = Counter(crowd)
        for taste in own:
            total = sum(appeal[taste::tastes])
            chances.update({doc: appeal[doc] / total for doc in range(taste, docs, tastes)})
        ideal += [{"user_id": f"u{user}", "doc_id": f"d{doc}"} for doc, _ in chances.most_common(40)]
        for n in range(1 + round(random.expovariate(1 / searches))):
            taste = random.choice([*own, None])
            among = range(docs) if taste is None else range(taste, docs, tastes)
            [doc] = random.choices(among, [appeal[doc] for doc in among])
            shown = list(dict.fromkeys(f"d{one}" for one in (doc, *random.sample(range(docs), 4))))
            random.shuffle(shown)
            on = random.randrange(days)
            rows += logs.search(f"{user}-{n}", "gifts", ",".join(shown), [f"d{doc}"], on, f"u{user}", 60 * n)
    return rows, ideal


def recalls(affinities, popular, past, future, only_new):
    """Recall@10 of affinities and of popularity, over users with clicks on both sides of the split.

    `past` and `future` are (user, document) clicks. `popular` is the fallback, which fills a short list.
    """
    before, after, suggested, fans = defaultdict(set), defaultdict(set), defaultdict(list), defaultdict(int)
    for clicks, by_user in ((past, before), (future, after)):
        for user, doc in clicks:
            by_user[user].add(doc)
    for _, doc in set(past):
        fans[doc] += 1
    for row in affinities:
        suggested[row["user_id"]].append(row["doc_id"])
    crowd = sorted(fans, key=lambda doc: (-fans[doc], doc))[:1000]
    found = []
    for user in before.keys() & after.keys():
        barred = before[user] if only_new else set()
        if wanted := after[user] - barred:
            lists = dict.fromkeys(suggested[user] + [row["doc_id"] for row in popular]), crowd
            tens = ([doc for doc in docs if doc not in barred][:10] for docs in lists)
            found.append([len(wanted.intersection(ten)) / len(wanted) for ten in tens])
    return len(found), *(sum(pair[side] for pair in found) / max(len(found), 1) for side in (0, 1))
