"""Random expressions in OpenMM's language. Each part knows its range, so that every function stays in its domain."""

import itertools
import math
import random
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any

import openmm as mm

SUM, PRODUCT, NEGATION, POWER, WORD = range(5)  # how tightly a part binds
Range = tuple[float, float]
ANY: Range = (-3, 3)
POSITIVE: Range = (0.3, 2.5)


@dataclass(frozen=True)
class Part:
    text: str
    low: float
    high: float
    binding: int = WORD

    def within(self, binding: int) -> str:
        return self.text if self.binding >= binding else f"({self.text})"

    def fitted(self, low: float, high: float) -> "Part":
        """Itself, scaled and shifted if it does not lie in that range."""
        if low <= self.low and self.high <= high:
            return self
        return self.stretched(low, high)

    def stretched(self, low: float, high: float) -> "Part":
        """A little off centre, so that no whole number or middle of a range lands on a jump."""
        scale = float(f"{0.95 * (high - low) / max(self.high - self.low, 0.8):.3g}")
        shift = round((low + high - scale * (self.low + self.high)) / 2 + 0.0137 * (high - low), 4)
        text = f"{scale}*{self.within(NEGATION)}{shift:+}"
        return Part(text, scale * self.low + shift, scale * self.high + shift, SUM)


@dataclass(frozen=True)
class Operation:
    form: str
    value: Callable[..., float]
    domains: tuple[Range, ...] = (ANY,)
    binding: int = WORD
    operands: tuple[int, ...] = (SUM, SUM, SUM)  # the binding that each needs to go without brackets


SMOOTH = [
    Operation("{}+{}", lambda a, b: a + b, (ANY, ANY), SUM, (SUM, PRODUCT)),
    Operation("{} - {}", lambda a, b: a - b, (ANY, ANY), SUM, (SUM, PRODUCT)),
    Operation("{}*{}", lambda a, b: a * b, (ANY, ANY), PRODUCT, (PRODUCT, NEGATION)),
    Operation("{} / {}", lambda a, b: a / b, (ANY, POSITIVE), PRODUCT, (PRODUCT, POWER)),
    Operation("-{}", lambda a: -a, (ANY,), NEGATION, (POWER,)),
    Operation("{}^{}", math.pow, (POSITIVE, (-1.5, 1.5)), POWER, (WORD, POWER)),
    Operation("{}^2", lambda a: a**2, (ANY,), POWER, (WORD,)),
    Operation("{}^5", lambda a: a**5, ((-1.3, 1.3),), POWER, (WORD,)),
    Operation("{}^-3", lambda a: a**-3, ((0.6, 2),), POWER, (WORD,)),
    Operation("{}^(-6)", lambda a: a**-6, ((-1.6, -0.8),), POWER, (WORD,)),
    Operation("{}^1.5", lambda a: a**1.5, (POSITIVE,), POWER, (WORD,)),
    Operation("{}^(1/6)", lambda a: a ** (1 / 6), (POSITIVE,), POWER, (WORD,)),
    Operation("2.5e-1^{}", lambda a: 0.25**a, ((-1, 2),), POWER, (POWER,)),
    Operation("square({})", lambda a: a**2),
    Operation("cube({})", lambda a: a**3, ((-1.5, 1.5),)),
    Operation("recip({})", lambda a: 1 / a, (POSITIVE,)),
    Operation("sqrt({})", math.sqrt, ((0.1, 9),)),
    Operation("exp({})", math.exp, ((-4, 1.5),)),
    Operation("log({})", math.log, ((0.1, 9),)),
    Operation("sin({})", math.sin, ((-7, 7),)),
    Operation("cos({})", math.cos, ((-7, 7),)),
    Operation("tan({})", math.tan, ((-1.2, 1.2),)),
    Operation("sec({})", lambda a: 1 / math.cos(a), ((2, 4.2),)),
    Operation("csc({})", lambda a: 1 / math.sin(a), ((0.4, 2.7),)),
    Operation("cot({})", lambda a: 1 / math.tan(a), ((-2.7, -0.4),)),
    Operation("asin({})", math.asin, ((-0.95, 0.95),)),
    Operation("acos({})", math.acos, ((-0.95, 0.95),)),
    Operation("atan({})", math.atan, ((-9, 9),)),
    Operation("atan2({}, {})", math.atan2, (POSITIVE, ANY)),
    Operation("atan2({},{})", math.atan2, (ANY, POSITIVE)),
    Operation("sinh({})", math.sinh, ((-2, 2),)),
    Operation("cosh({})", math.cosh, ((-2, 2),)),
    Operation("tanh({})", math.tanh),
    Operation("erf({})", math.erf),
    Operation("erfc({})", math.erfc),
]
# Their operands are stretched over the whole domain, so that both sides of a jump or a kink are met.
ROUGH = [
    Operation("abs({})", abs),
    Operation("min({}, {})", min, (ANY, ANY)),
    Operation("max({}, {})", max, (ANY, ANY)),
    Operation("floor({})", math.floor),
    Operation("ceil({})", math.ceil),
    Operation("step({})", lambda a: a >= 0),
    Operation("delta(floor({}))", lambda a: 0 <= a < 1, ((-1, 2),)),
    Operation("select(step({}), {}, {})", lambda a, b, c: b if a >= 0 else c, (ANY, ANY, ANY)),
    Operation("atan2({}, {})", math.atan2, (ANY, (-2.5, -0.3))),
]
TABLE_KINDS = list(itertools.product(("natural", "periodic", "discrete"), (1, 2, 3)))
TABLE_SIZES = {1: (9,), 2: (5, 6), 3: (4, 5, 4)}
TABLE_RANGES = ((-1.0, 1.5), (0.5, 2.5), (-2.0, -0.5))


def tabulated(rng: random.Random, kind: str, dimensions: int) -> tuple[Any, list[Range]]:
    """A function, and where each argument may go: for a spline, past its ends."""
    sizes, ranges = TABLE_SIZES[dimensions], TABLE_RANGES[:dimensions]
    periods = [size - (kind == "periodic") for size in sizes]
    drawn = {point: round(rng.uniform(-1, 1), 2) for point in itertools.product(*map(range, periods))}
    points = (point[::-1] for point in itertools.product(*map(range, sizes[::-1])))
    values = [drawn[tuple(k % period for k, period in zip(point, periods, strict=True))] for point in points]
    shape = sizes if dimensions > 1 else ()
    if kind == "discrete":
        return getattr(mm, f"Discrete{dimensions}DFunction")(*shape, values), [(-0.4, size - 0.6) for size in sizes]
    function = getattr(mm, f"Continuous{dimensions}DFunction")
    past = 2.5 if kind == "periodic" else 0.5
    domains = [(low - past, high + past) for low, high in ranges]
    return function(*shape, values, *itertools.chain(*ranges), kind == "periodic"), domains


@dataclass
class Deck:
    """Deals every card before it deals any again."""

    rng: random.Random
    cards: list[Any]
    left: list[Any] = field(default_factory=list)

    def deal(self) -> Any:
        if not self.left:
            self.left = self.rng.sample(self.cards, len(self.cards))
        return self.left.pop()


@dataclass
class Writer:
    """Writes one expression, and adds its tables to the force."""

    rng: random.Random
    force: Any
    operations: Deck
    geometry: list[Part]
    others: list[Part]
    definitions: list[str] = field(default_factory=list)

    def leaf(self, geometric: bool) -> Part:
        if geometric or self.rng.random() < 0.3:
            return self.rng.choice(self.geometry)
        if self.rng.random() < 0.85:
            return self.rng.choice(self.others)
        value = round(self.rng.uniform(0.3, 2), 2)
        return Part(self.rng.choice(("{}", "{:.2e}", "{:.2E}")).format(value), *POSITIVE)

    def operands(self, count: int, depth: int, geometric: bool) -> list[Part]:
        carrier = self.rng.randrange(count)
        return [self.part(depth - 1, geometric and k == carrier) for k in range(count)]

    def apply(self, operation: Operation, depth: int, geometric: bool) -> Part:
        fit = Part.stretched if operation in ROUGH else Part.fitted
        drawn = self.operands(len(operation.domains), depth, geometric)
        parts = [fit(part, *domain) for part, domain in zip(drawn, operation.domains, strict=True)]
        steps = 200 if len(parts) == 1 else 20
        grid = [[part.low + (part.high - part.low) * k / steps for k in range(steps + 1)] for part in parts]
        values = [operation.value(*point) for point in itertools.product(*grid)]
        text = operation.form.format(*map(Part.within, parts, operation.operands))
        return Part(text, min(values), max(values), operation.binding)

    def look_up(self, kind: tuple[str, int], depth: int, geometric: bool) -> Part:
        function, domains = tabulated(self.rng, *kind)
        parts = self.operands(len(domains), min(depth, 2), geometric)
        name = f"table{self.force.getNumTabulatedFunctions()}"
        self.force.addTabulatedFunction(name, function)
        arguments = (part.stretched(*domain).text for part, domain in zip(parts, domains, strict=True))
        return Part(f"{name}({', '.join(arguments)})", -2, 2)

    def part(self, depth: int, geometric: bool) -> Part:
        if depth == 0:
            return self.leaf(geometric)
        card = self.operations.deal()
        part = self.apply(card, depth, geometric) if card not in TABLE_KINDS else self.look_up(card, depth, geometric)
        if self.rng.random() < 0.75:
            return part
        name = f"part_{len(self.definitions)}"
        self.definitions.insert(0, f"{name} = {part.text}")
        self.others.append(Part(name, part.low, part.high))
        return self.others[-1]

    def finish(self, text: str) -> str:
        return "; ".join([text, *self.definitions])
