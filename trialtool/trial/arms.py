"""Results that carry their arms. Only these types are relabelled for a coded report, and all of them are."""

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence, ValuesView
from dataclasses import dataclass
from typing import Generic, Protocol, Self, TypeVar


class Directional(Protocol):
    """A result of one arm against another."""

    def reversed(self) -> Self:
        """What it would be with the two arms' roles exchanged."""


Value = TypeVar("Value")
Result = TypeVar("Result", bound=Directional | None)


@dataclass(frozen=True)
class Contrast:
    """A ratio below 1, and a z or a difference in survival above 0, favour `arm`."""

    arm: str
    reference: str

    def __str__(self) -> str:
        return f"{self.arm} against {self.reference}"

    def reversed(self) -> "Contrast":
        return Contrast(self.reference, self.arm)


def contrasts_of(arms: Sequence[str]) -> tuple[Contrast, ...]:
    """Each arm against the first."""
    return tuple(Contrast(arm, arms[0]) for arm in arms[1:])


@dataclass(frozen=True, eq=False)
class ByArm(Mapping[str, Value], Generic[Value]):  # without Generic, a stored one loses its values' type
    by_name: dict[str, Value]

    @staticmethod
    def of(arms: Sequence[str], values: Iterable[Value]) -> "ByArm[Value]":
        return ByArm(dict(zip(arms, values, strict=True)))

    def __getitem__(self, arm: str) -> Value:
        return self.by_name[arm]

    def __iter__(self) -> Iterator[str]:
        return iter(self.by_name)

    def __len__(self) -> int:
        return len(self.by_name)

    def values(self) -> ValuesView[Value]:
        return self.by_name.values()


@dataclass(frozen=True, eq=False)
class ByContrast(Mapping[Contrast, Result], Generic[Result]):
    """A result for each arm against one reference. Asked for the other way round, it gives the result reversed."""

    reference: str
    by_name: dict[str, Result]

    @staticmethod
    def of(arms: Sequence[str], results: Iterable[Result]) -> "ByContrast[Result]":
        """`results` are in the order of `contrasts_of(arms)`."""
        return ByContrast(arms[0], dict(zip(arms[1:], results, strict=True)))

    @staticmethod
    def each(arms: Sequence[str], result: Callable[[Contrast], Result]) -> "ByContrast[Result]":
        return ByContrast.of(arms, map(result, contrasts_of(arms)))

    def __getitem__(self, contrast: Contrast) -> Result:
        if contrast.reference == self.reference:
            return self.by_name[contrast.arm]
        if contrast.arm != self.reference:
            raise KeyError(contrast)
        result = self.by_name[contrast.reference]
        return result if result is None else result.reversed()

    def __iter__(self) -> Iterator[Contrast]:
        return (Contrast(arm, self.reference) for arm in self.by_name)

    def __len__(self) -> int:
        return len(self.by_name)

    def values(self) -> ValuesView[Result]:
        return self.by_name.values()
