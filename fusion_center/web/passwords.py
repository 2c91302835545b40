"""Passwords as hub.toml keeps them: hashed with Argon2id, at the cost that argon2-cffi recommends."""

from argon2 import PasswordHasher, extract_parameters
from argon2.exceptions import InvalidHashError, VerificationError

from shared.errors import InputError

SHORTEST_PASSWORD = 12
LONGEST_NAME = 100
_hasher = PasswordHasher()


def is_hashed(stored: str) -> bool:
    return stored.startswith("$argon2")


def hashed(password: str) -> str:
    return _hasher.hash(password)


def matches(hash: str, password: str) -> bool:
    try:
        return _hasher.verify(hash, password)
    except (VerificationError, ValueError):
        return False


def check_login(name: str, password: str) -> None:
    if ":" in name or not 0 < len(name) <= LONGEST_NAME:
        raise InputError(f"nobody can log in as {name!r}: give 1 to {LONGEST_NAME} characters, and no colon")
    if len(password) < SHORTEST_PASSWORD:
        raise InputError(f"{name}'s password is too short: give {SHORTEST_PASSWORD} characters or more")


def check_stored(name: str, stored: str) -> None:
    if is_hashed(stored):
        try:
            extract_parameters(stored)
        except InvalidHashError:
            raise InputError(f"{name}'s hash is damaged: set it again with `lamella password`") from None
    check_login(name, stored)
