"""A limit on work, counted in steps so that a verdict is the same on every machine."""


class OutOfBudget(Exception):
    """Raised inside a search, which then reports how far it came."""


class Budget:
    def __init__(self, steps: int) -> None:
        self.left = steps

    def spend(self, steps: int) -> None:
        self.left -= steps
        if self.left < 0:
            raise OutOfBudget
