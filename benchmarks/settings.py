"""The choices that the command passes to every part."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Settings:
    seed: int = 0
    replicates: int | None = None  # None leaves each part its own number
    quick: bool = False

    def count(self, default: int) -> int:
        """How many replicates to run."""
        return self.replicates or (2 if self.quick else default)

    def size(self, full: int) -> int:
        """How many rows or groups a large workload has."""
        return full // 100 if self.quick else full
