"""What the shop sells, what people search for, and how well each product really answers."""

from dataclasses import dataclass, replace
from random import Random

# Each kind of product, with its usual price and the accessories that mention it.
RANGE = {
    "laptop": (900, ("sleeve", "stand", "charger")),
    "phone": (600, ("case", "holder", "cable")),
    "camera": (500, ("strap", "bag", "battery")),
    "tablet": (400, ("cover", "stylus", "mount")),
    "bicycle": (450, ("lock", "pump", "bell")),
    "guitar": (300, ("strings", "tuner", "capo")),
    "tent": (200, ("pegs", "poles", "groundsheet")),
    "printer": (150, ("ink", "paper", "tray")),
    "watch": (180, ("band", "box", "protector")),
    "drill": (90, ("bits", "chuck", "holster")),
    "blender": (70, ("jug", "blade", "lid")),
    "kettle": (40, ("descaler", "filter", "base")),
}
BRANDS = ("Arvo", "Brill", "Corda", "Delmar")
COLORS = ("black", "white", "blue", "red")
FILLER = ("compact", "durable", "classic", "light", "modern", "everyday", "travel", "premium", "home", "pro")
PRODUCTS_PER_KIND = 32
PRODUCTS_PER_ACCESSORY = 5
WRONG_PRODUCT = 0.03


@dataclass(frozen=True)
class Product:
    id: str
    kind: str
    brand: str
    color: str
    title: str
    description: str
    price: float
    rating: float
    # Only shoppers sense these two: how good the product is, and how good its photo makes it look.
    quality: float
    allure: float
    # A knock-off is listed as the best of its kind, and is not what it claims to be.
    knock_off: bool = False


@dataclass(frozen=True)
class Query:
    text: str
    kind: str
    brand: str | None = None
    color: str | None = None


def make_products(random: Random) -> list[Product]:
    listings: list[tuple[str, float]] = []
    for kind, (price, accessories) in RANGE.items():
        listings += [(kind, price)] * PRODUCTS_PER_KIND
        listings += [
            (f"{kind} {accessory}", price / 10) for accessory in accessories
        ] * PRODUCTS_PER_ACCESSORY
    random.shuffle(listings)
    return [_product(f"{number:06}", kind, price, random) for number, (kind, price) in enumerate(listings, 1)]


def make_queries(random: Random) -> list[Query]:
    """Most popular first: bare kinds, then the more specific queries in no particular order."""
    specific: list[Query] = []
    for kind, (_, accessories) in RANGE.items():
        specific += [Query(f"{brand.lower()} {kind}", kind, brand=brand) for brand in BRANDS]
        specific += [Query(f"{color} {kind}", kind, color=color) for color in COLORS]
        specific += [Query(f"{kind} {accessory}", f"{kind} {accessory}") for accessory in accessories]
    random.shuffle(specific)
    return [Query(kind, kind) for kind in RANGE] + specific


def knock_off(product: Product) -> Product:
    """Clickbait: the same words under a striking photo, and buyers who rate it poorly."""
    return replace(product, knock_off=True, allure=product.allure * 1.5, rating=max(1, product.rating - 1.5))


def relevance(query: Query, product: Product) -> float:
    """The chance that this product satisfies someone who typed this query and looked at it closely."""
    return WRONG_PRODUCT if product.knock_off else _fit(query, product, product.quality)


def promise(query: Query, product: Product) -> float:
    """The relevance that its listing suggests, before a click."""
    return _fit(query, product, 1 if product.knock_off else product.quality)


def _fit(query: Query, product: Product, quality: float) -> float:
    if product.kind != query.kind:
        return WRONG_PRODUCT
    as_asked = query.brand in (None, product.brand) and query.color in (None, product.color)
    return (0.2 + 0.7 * quality) * (1 if as_asked else 0.3)


def _product(id: str, kind: str, usual_price: float, random: Random) -> Product:
    brand, color, quality = random.choice(BRANDS), random.choice(COLORS), random.betavariate(2, 2)
    adjectives = random.sample(FILLER, random.randint(0, 3))
    # Sellers repeat keywords whatever the quality, and a text engine rewards them for it.
    keywords = [kind] * random.randint(0, 3)
    return Product(
        id=id,
        kind=kind,
        brand=brand,
        color=color,
        title=" ".join([brand, *adjectives, color, kind]),
        description=" ".join([*random.choices(FILLER, k=random.randint(4, 12)), *keywords]),
        price=round(usual_price * random.lognormvariate(quality - 0.5, 0.35), 2),
        rating=round(min(5, max(1, random.gauss(2.5 + 2.2 * quality, 0.4))), 1),
        quality=quality,
        allure=random.lognormvariate(0, 0.25),
    )
