"""Who has shown a password. This is kept in memory alone, so a restart of the hub logs everybody out."""

import asyncio
import hmac
import secrets
import time
from collections import deque
from collections.abc import Callable, Mapping
from concurrent.futures import ThreadPoolExecutor

from pydantic import SecretStr

from fusion_center.web.passwords import hashed, is_hashed, matches
from shared.units import DAY_S

MOST_GUESSES = 10  # wrong passwords from one address within GUESSES_S
GUESSES_S = 60
PAUSE_S = 1.0
IDLE_S = DAY_S / 2  # a login that is unused for this long ends; an open page keeps using its own
MOST_LOGINS = 10_000


class TooManyGuesses(Exception):
    pass


class Logins:
    """A browser shows its password once, for a token. A program shows its own with every request."""

    def __init__(self, users: Mapping[str, SecretStr], clock: Callable[[], float] = time.monotonic) -> None:
        stored = {name: secret.get_secret_value() for name, secret in users.items()}
        self._hashes = {name: word if is_hashed(word) else hashed(word) for name, word in stored.items()}
        self._clock = clock
        self._key = secrets.token_bytes()
        self._active: dict[str, tuple[str, float]] = {}  # by token: the user, and its last use
        self._guesses: deque[tuple[float, str]] = deque(maxlen=4096)
        # A check takes 64 MB and a tenth of a second, so they take turns, apart from the pages' threads.
        self._checker = ThreadPoolExecutor(1, "passwords")

    async def log_in(self, name: str, password: str, address: str) -> str | None:
        """A browser's token; None if the name or the password is wrong."""
        if not await self._is_right(name, password, address):
            return None
        self._remember(token := secrets.token_urlsafe(), name)
        return token

    def log_out(self, token: str) -> None:
        self._active.pop(token, None)

    def user_of(self, token: str) -> str | None:
        name, used_s = self._active.pop(token, ("", 0.0))
        if not name or self._clock() - used_s > IDLE_S:
            return None
        self._remember(token, name)
        return name

    async def admits(self, name: str, password: str, address: str) -> bool:
        """A program that was let in stays in, even if a stranger at its address is guessing."""
        token = hmac.digest(self._key, repr((name, password, address)).encode(), "sha256").hex()
        if self._is_barred(address):
            await asyncio.sleep(PAUSE_S)  # else what is remembered would answer guesses at full speed
        if not self.user_of(token):
            if not await self._is_right(name, password, address):
                return False
            self._remember(token, name)
        return True

    async def _is_right(self, name: str, password: str, address: str) -> bool:
        if self._is_barred(address):
            raise TooManyGuesses
        self._guesses.append(guess := (self._clock(), address))  # before the check: guesses may come at once
        # An unknown name takes as long as a known one.
        hash = self._hashes.get(name) or next(iter(self._hashes.values()))
        right = await asyncio.wrap_future(self._checker.submit(matches, hash, password))
        if not right or name not in self._hashes:
            return False
        if guess in self._guesses:
            self._guesses.remove(guess)
        return True

    def _is_barred(self, address: str) -> bool:
        since_s = self._clock() - GUESSES_S
        return sum(who == address and at_s > since_s for at_s, who in self._guesses) >= MOST_GUESSES

    def _remember(self, token: str, name: str) -> None:
        self._active[token] = name, self._clock()
        if len(self._active) > MOST_LOGINS:
            del self._active[next(iter(self._active))]  # the longest unused
